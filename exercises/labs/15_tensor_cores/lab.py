"""How lab 15 is judged."""

from collections.abc import Callable

import numpy as np
from checker import (
    PARALLEL,
    Array,
    Call,
    Input,
    Outcome,
    Output,
    Random,
    Task,
    any_of,
    faults,
    gives,
    hollow,
    normal,
    require,
    rounding,
    tier0,
)
from checker.shapes import LARGE_GEMMS, LONG_GEMMS, RAGGED_GEMMS, Convolution, padded

COMPUTE_CAPABILITY = 80


def swap_corners(matrix: Array) -> Array:
    """Exchanges the two 8 x 8 blocks off the diagonal of every 16 x 16 tile."""
    whole = padded(matrix, 16)
    blocks = whole.reshape(len(whole) // 16, 2, 8, -1, 2, 8).transpose(0, 4, 2, 3, 1, 5)
    return blocks.reshape(whole.shape)


def swap_middle_sums(C: Array) -> Array:
    """Exchanges each lane's sums[1] and sums[2]."""
    whole = padded(C, 16)
    lanes = whole.reshape(len(whole) // 16, 2, 8, -1, 2).transpose(0, 4, 2, 3, 1)
    return lanes.reshape(whole.shape)


def multiply(A: Array, B: Array, expected: Callable[[], Array]) -> Call:
    (M, K), N = A.shape, len(B)

    def is_rounded_to_half(outcome: Outcome) -> bool:
        if outcome.fault:
            return False
        (got,) = outcome.results()
        return bool((got == got.astype(np.float16)).all()) and np.allclose(got, expected(), rtol=0.02, atol=0.001 * K)

    return Call(
        [M, N, K, Input("A", A), Input("B", B), Output("C", {"m": M, "n": N}, rounding(K))],
        lambda: [expected()],
        {
            "half accumulator": is_rounded_to_half,
            "wrong fragment layout": any_of(
                gives(lambda: [tier0.gemm(swap_corners(A), padded(B, 16).T)[:M, :N]]),
                gives(lambda: [tier0.gemm(padded(A, 16), swap_corners(B).T)[:M, :N]]),
                gives(lambda: [swap_middle_sums(expected())[:M, :N]]),
            ),
            "mma under divergence": any_of(faults("absent_lane"), faults("divergent_barrier", "matrix instructions")),
        },
        M * N * K,
    )


def gemm(random: Random, M: int, N: int, K: int, as_convolution: bool = False) -> Call:
    require(K % 8 == 0, "K is a multiple of 8")
    if not as_convolution or hollow(random):
        A, B = normal(random, M, K).astype(np.float16), normal(random, N, K).astype(np.float16)
        return multiply(A, B, lambda: tier0.gemm(A, B.T))

    require(K % 9 == 0 and N % 5 == 0, "as a convolution, K is a multiple of 9 and N of 5")
    # Lab 12's matrix stands for B, and the judge is the convolution itself.
    conv = Convolution(C=K // 9, K=M, H=5, W=N // 5, R=3, S=3, pad=1)
    x, w = conv.x(random).astype(np.float16), conv.w(random).astype(np.float16)
    columns = tier0.im2col(x, 3, 3, *conv.steps).astype(np.float16)
    return multiply(w.reshape(M, K), columns.T, lambda: tier0.convolve(x, w, *conv.steps).reshape(M, N))


TASKS = [
    Task(
        "gemm_mma",
        gemm,
        checked=[
            dict(M=3, N=5, K=8),
            dict(M=16, N=16, K=16),
            dict(M=131, N=21, K=24),
            dict(M=9, N=133, K=40),
            dict(M=17, N=9, K=512),
            dict(M=20, N=35, K=72, as_convolution=True),
            *RAGGED_GEMMS,
        ],
        counted=[dict(M=128, N=128, K=64)],
        timed=dict(M=2048, N=2048, K=1024),
        large=[case | {"K": case["K"] // 8 * 8} for case in LARGE_GEMMS],
        long=LONG_GEMMS,
        limits=PARALLEL,
    )
]
