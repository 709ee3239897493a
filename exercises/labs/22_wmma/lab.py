"""How lab 22 is judged."""

import numpy as np
from checker import Array, Call, Input, Outcome, Output, Random, Task, any_of, faults, gives, normal, rounding, tier0
from checker.alignment import unaligned_tile
from checker.measures import PARALLEL
from checker.shapes import LARGE_GEMMS, LONG_GEMMS, RAGGED_GEMMS, padded
from checker.signs import Sometimes, is_rubbish

COMPUTE_CAPABILITY = 70


def with_blocks_transposed(matrix: Array) -> Array:
    whole = padded(matrix, 16)
    return whole.reshape(len(whole) // 16, 16, -1, 16).transpose(0, 3, 2, 1).reshape(whole.shape)


def gemm(random: Random, M: int, N: int, K: int) -> Call:
    A, B = normal(random, M, K).astype(np.float16), normal(random, K, N).astype(np.float16)

    def is_rounded_to_half(outcome: Outcome) -> bool:
        if outcome.fault:
            return False
        (got,) = outcome.results()
        return bool((got == got.astype(np.float16)).all()) and np.allclose(got, tier0.gemm(A, B), 0.02, 0.001 * K)

    # A matrix that is used where it lies may happen to be aligned, and is then read past its edge.
    is_misaligned = faults("misused_instruction", "WMMA needs")
    # After a whole step, a tile that is not padded holds stale numbers instead.
    is_unset = faults("uninitialised_read", "shared memory")
    return Call(
        [M, N, K, Input("A", A), Input("B", B), Output("C", {"m": M, "n": N}, rounding(K))],
        lambda: [tier0.gemm(A, B)],
        {
            "wrong layout": any_of(
                gives(lambda: [tier0.gemm(with_blocks_transposed(A), padded(B, 16))[:M, :N]]),
                gives(lambda: [tier0.gemm(padded(A, 16), with_blocks_transposed(B))[:M, :N]]),
                gives(lambda: [with_blocks_transposed(tier0.gemm(A, B))[:M, :N]]),
            ),
            "half accumulator": is_rounded_to_half,
            "sums not cleared": lambda o: not o.fault and is_rubbish(o.results()[0]),
            "tile not padded": Sometimes(any_of(is_unset, lambda o: K % 32 != 0 and not o.fault), is_unset),
            "misaligned matrix": Sometimes(
                any_of(is_misaligned, faults("out_of_bounds", "global memory")), is_misaligned
            ),
            "WMMA under divergence": any_of(faults("absent_lane"), faults("divergent_barrier")),
            "missing barrier": faults("race", "shared memory"),
        },
        M * N * K,
    )


SHAPES = [(3, 5, 7), (16, 16, 16), (131, 21, 33), (9, 133, 70), (17, 9, 515)]
TASKS = [
    Task(
        "gemm_wmma",
        gemm,
        checked=[dict(M=M, N=N, K=K) for M, N, K in SHAPES] + RAGGED_GEMMS,
        counted=[dict(M=128, N=128, K=64)],
        timed=dict(M=2048, N=2048, K=1024),
        large=LARGE_GEMMS,
        long=LONG_GEMMS,
        judge_text=unaligned_tile,
        limits=PARALLEL,
    )
]
