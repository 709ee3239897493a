"""How lab 13 is judged."""

import numpy as np
from checker import PARALLEL, Array, Call, Input, Output, Random, Task, any_of, gives, rounding, tier0
from checker.shapes import Convolution


def backward_data(random: Random, **sizes: int) -> Call:
    conv = Convolution(**sizes)
    w, dy = conv.w(random), conv.dy(random)
    dx = Output("dx", {"n": conv.N, "c": conv.C, "h": conv.H, "v": conv.W}, rounding(conv.K * conv.R * conv.S))

    def gradient(weights: Array) -> list[Array]:
        return [tier0.convolve_backward_data(weights, dy, dx.shape, *conv.steps)]

    def with_any_quotient(least: int) -> list[Array]:
        """Takes p = (h + pad - r * dilation) / stride whatever the remainder, for dividends from `least` up."""

        def chosen(inputs: int, taps: int, outputs: int) -> Array:
            h, r, p = np.indices((inputs, taps, outputs))
            dividend = h + conv.pad - r * conv.dilation
            return np.asarray((dividend >= least) & (np.maximum(dividend, 0) // conv.stride == p))

        down, across = chosen(conv.H, conv.R, conv.P), chosen(conv.W, conv.S, conv.Q)
        return [np.einsum("kcrs,nkpq,hrp,vsq->nchv", w, dy, down, across, optimize=True, dtype=float)]

    return Call(
        [conv.struct, Input("w", w), Input("dy", dy), dx],
        lambda: gradient(w),
        {
            "stride divisibility ignored": any_of(
                gives(lambda: with_any_quotient(0)), gives(lambda: with_any_quotient(1 - conv.stride))
            ),
            "channel roles swapped": gives(lambda: gradient(w.reshape(conv.C, conv.K, conv.R, conv.S).swapaxes(0, 1))),
        },
    )


def backward_filter(random: Random, **sizes: int) -> Call:
    conv = Convolution(**sizes)
    x, dy = conv.x(random), conv.dy(random)
    dw = Output("dw", {"k": conv.K, "c": conv.C, "r": conv.R, "s": conv.S}, rounding(conv.N * conv.P * conv.Q))

    def gradient(images: slice = slice(None)) -> Array:
        return tier0.convolve_backward_filter(x[images], dy[images], dw.shape, *conv.steps)

    return Call(
        [conv.struct, Input("x", x), Input("dy", dy), dw],
        lambda: [gradient()],
        {
            "batch not summed": any_of(gives(lambda: [gradient(slice(1))]), gives(lambda: [gradient(slice(-1, None))])),
            "channel roles swapped": gives(lambda: [gradient().swapaxes(0, 1)]),
        },
    )


CASES = [
    dict(H=3, W=4, R=2, S=2),
    dict(H=5, W=6, R=3, S=3, pad=1, stride=2),
    dict(N=2, C=2, K=3, H=4, W=5, R=2, S=3, pad=1),
    dict(N=3, C=3, K=2, H=12, W=9, R=3, S=2, pad=2, stride=3, dilation=2),
    dict(N=2, C=2, K=2, H=19, W=21, R=1, S=1),
]
COUNTED = [dict(N=4, C=2, K=4, H=16, W=16, R=3, S=3, pad=1)]
TIMED = dict(N=16, C=32, K=32, H=32, W=32, R=3, S=3, pad=1)
LARGE = [dict(N=256, C=3, K=16, H=224, W=224, R=3, S=3, pad=1), dict(N=8, C=2048, K=512, H=7, W=7, R=3, S=3, pad=1)]
LONG = [dict(C=259, K=257, H=1, W=2, R=1, S=1), dict(N=300, C=2, H=15, W=17, R=2, S=2)]
LONG += [dict(N=5, H=1841, W=1843, R=1, S=1)]
LIMITS = PARALLEL | {"longest_thread": 700}
TASKS = [
    Task("conv_backward_data", backward_data, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=LIMITS),
    Task("conv_backward_filter", backward_filter, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=LIMITS),
]
