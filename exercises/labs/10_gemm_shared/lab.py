"""How lab 10 is judged."""

import numpy as np
from checker import (
    PARALLEL,
    Call,
    Input,
    Output,
    Random,
    Sign,
    Task,
    any_of,
    faults,
    gives,
    normal,
    only_if,
    rounding,
    tier0,
)
from checker.shapes import LARGE_GEMMS, LONG_GEMMS, RAGGED_GEMMS, read_with_stride
from checker.signs import Sometimes, races_in_shared


def gemm(random: Random, M: int, N: int, K: int) -> Call:
    A, B = normal(random, M, K), normal(random, K, N)

    def with_stale_tile(side: int) -> Sign:
        """The last tile's unfilled part still holds the one before."""
        again = np.arange(K, K + -K % side) - side
        return only_if(K > side, gives(lambda: [tier0.gemm(A, B) + A[:, again] @ B[again]]))

    is_ragged = M % 32 != 0 or N % 32 != 0 or K % 32 != 0
    return Call(
        [M, N, K, Input("A", A), Input("B", B), Output("C", {"m": M, "n": N}, rounding(K))],
        lambda: [tier0.gemm(A, B)],
        {
            "first barrier missing": races_in_shared(after_a_barrier=False),
            "second barrier missing": races_in_shared(after_a_barrier=True),
            "stale edge tile": only_if(
                is_ragged, any_of(faults("uninitialised_read"), *map(with_stale_tile, (16, 32)))
            ),
            "leading dimensions swapped": Sometimes(
                any_of(
                    gives(lambda: [tier0.gemm(read_with_stride(A, M), B)]),
                    gives(lambda: [tier0.gemm(read_with_stride(A, N), B)]),
                    gives(lambda: [tier0.gemm(A, read_with_stride(B, K))]),
                    gives(lambda: [tier0.gemm(A, read_with_stride(B, M))]),
                ),
                lambda _: max(M, N, K) < 16,  # Only then is it no missing guard of a short cut.
            ),
        },
        M * N * K,
    )


SIZES = [(1, 1, 1), (3, 7, 5), (17, 17, 17), (32, 32, 64), (37, 19, 71), (5, 67, 13)]
TASKS = [
    Task(
        "gemm_shared",
        gemm,
        checked=[dict(M=M, N=N, K=K) for M, N, K in SIZES] + RAGGED_GEMMS,
        counted=[dict(M=64, N=64, K=32)],
        timed=dict(M=1024, N=1024, K=1024),
        large=LARGE_GEMMS,
        long=LONG_GEMMS,
        limits=PARALLEL,
        given=True,
    )
]
