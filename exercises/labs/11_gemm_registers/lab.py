"""How lab 11 is judged."""

from checker import PARALLEL, Call, Input, Output, Random, Sign, Task, any_of, faults, gives, normal, rounding, tier0
from checker.shapes import LARGE_GEMMS, LONG_GEMMS, RAGGED_GEMMS
from checker.signs import races_in_shared


def gemm(random: Random, M: int, N: int, K: int, gap: int = 0) -> Call:
    A, B = normal(random, M, K), normal(random, K, N)
    lda, ldb, ldc = K + gap, N + gap, N + 2 * gap
    C = Output("C", {"m": M, "n": N}, rounding(K), strides=(ldc, 1))

    def last_step_only(depth: int) -> Sign:
        first = (K - 1) // depth * depth
        return gives(lambda: [tier0.gemm(A[:, first:], B[first:])])

    return Call(
        [(M, N, K, lda, ldb, ldc), Input("A", A, (lda, 1)), Input("B", B, (ldb, 1)), C],
        lambda: [tier0.gemm(A, B)],
        {
            "misaligned vector load": faults("misaligned", "of [AB] "),
            "accumulator reset per tile": any_of(*map(last_step_only, (4, 8, 16, 32))),
            "second barrier missing": races_in_shared(after_a_barrier=True),
        },
        M * N * K,
    )


TASKS = [
    Task(
        "gemm_registers",
        gemm,
        checked=[
            dict(M=1, N=1, K=1),
            dict(M=3, N=7, K=5),
            dict(M=8, N=8, K=8, gap=1),
            dict(M=9, N=6, K=38, gap=2),
            dict(M=64, N=64, K=48),
            dict(M=131, N=13, K=19),
            dict(M=5, N=133, K=17, gap=3),
            *RAGGED_GEMMS,
        ],
        counted=[dict(M=128, N=128, K=16)],
        timed=dict(M=2048, N=2048, K=1024),
        large=LARGE_GEMMS,
        long=LONG_GEMMS,
        limits=PARALLEL,
    )
]
