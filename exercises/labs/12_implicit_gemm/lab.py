"""How lab 12 is judged."""

from collections.abc import Callable

import numpy as np
from checker import PARALLEL, Array, Call, Input, Output, Random, Sign, Task, gives, only_if, tier0
from checker.shapes import Convolution


def mistakes(conv: Convolution, x: Array, finish: Callable[[Array], Array]) -> dict[str, Sign]:
    """`finish` turns a wrong matrix into what the function would then give."""
    rows = conv.C * conv.R * conv.S

    def unroll(images: Array) -> Array:
        return tier0.im2col(images, conv.R, conv.S, *conv.steps)

    def channels_last() -> Array:
        return unroll(x).reshape(conv.C, conv.R * conv.S, -1).swapaxes(0, 1).reshape(rows, -1)

    def wrapped() -> Array:
        c, r, s, n, p, q = np.indices((conv.C, conv.R, conv.S, conv.N, conv.P, conv.Q))
        h, v = (out * conv.stride - conv.pad + tap * conv.dilation for out, tap in ((p, r), (q, s)))
        is_read = (h >= 0) & (h < conv.H)
        offsets = is_read * (((n * conv.C + c) * conv.H + h) * conv.W + v)
        if (offsets < 0).any():
            raise IndexError
        return np.asarray(is_read * x.ravel()[offsets]).reshape(rows, -1)

    return {
        "rows not in the filter's order": gives(lambda: [finish(channels_last())]),
        "padding wraps to the next row": only_if(conv.pad > 0, gives(lambda: [finish(wrapped())])),
        "batch offset lost": gives(lambda: [finish(unroll(x[:1].repeat(conv.N, 0)))]),
    }


def im2col(random: Random, **sizes: int) -> Call:
    conv = Convolution(**sizes)
    x = conv.x(random)
    columns = Output("columns", {"row": conv.C * conv.R * conv.S, "column": conv.N * conv.P * conv.Q}, tolerance=0)
    return Call(
        [conv.struct, Input("x", x), columns],
        lambda: [tier0.im2col(x, conv.R, conv.S, *conv.steps)],
        mistakes(conv, x, lambda matrix: matrix),
    )


def convolve(random: Random, **sizes: int) -> Call:
    conv = Convolution(**sizes)
    x, w = conv.x(random), conv.w(random)

    def multiply(matrix: Array) -> Array:
        return tier0.gemm(w.reshape(conv.K, -1), matrix).reshape(conv.K, conv.N, -1).swapaxes(0, 1)

    return Call(
        [conv.struct, Input("x", x), Input("w", w), conv.y()],
        lambda: [tier0.convolve(x, w, *conv.steps)],
        mistakes(conv, x, multiply),
        conv.multiply_adds,
    )


CASES = [
    dict(H=3, W=4, R=2, S=2),
    dict(N=2, C=2, K=2, H=3, W=4, R=2, S=2),
    dict(C=2, K=3, H=4, W=5, R=3, S=3, pad=1),
    dict(N=3, C=7, K=5, H=9, W=8, R=3, S=2, pad=2, stride=3, dilation=2),
    dict(C=3, K=67, H=4, W=6, R=1, S=1),
]
COUNTED, TIMED = dict(C=7, K=64, H=8, W=8, R=3, S=3, pad=1), dict(N=16, C=64, K=64, H=28, W=28, R=3, S=3, pad=1)
LARGE = [dict(N=256, C=3, K=16, H=224, W=224, R=3, S=3, pad=1), dict(N=8, C=2048, K=512, H=14, W=14, R=3, S=3, pad=1)]
LONG = [dict(N=2, H=271, W=270, R=2, S=2), dict(N=257, C=259, K=261, H=1, W=2, R=1, S=1)]
MANY_COLUMNS, MANY_ROWS = dict(N=2, H=1455, W=1453, R=2, S=2), dict(C=2050, K=2, H=3, W=3, R=3, S=3, pad=1)
TASKS = [
    Task("im2col", im2col, CASES, timed=TIMED, large=LARGE, long=[*LONG, MANY_COLUMNS], limits=PARALLEL),
    Task(
        "conv_implicit_gemm", convolve, CASES, [COUNTED], TIMED, large=LARGE, long=[*LONG, MANY_ROWS], limits=PARALLEL
    ),
]
