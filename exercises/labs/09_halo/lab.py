"""How lab 9 is judged."""

from checker import PARALLEL, Call, Input, Random, Task, faults, gives, only_if, races_in_shared, require, tier0
from checker.shapes import Convolution
from checker.signs import Sometimes

# The first thread to miss a corner is in a corner itself: first along both axes, or along neither.
IN_A_CORNER = r"thread \((0,0|[1-9]\d*,[1-9]\d*),0\)"


def convolve(random: Random, **sizes: int) -> Call:
    conv = Convolution(**sizes)
    x, w = conv.x(random), conv.w(random)
    tiles_leave_the_image = conv.pad > 0 or conv.P % 32 != 0 or conv.Q % 32 != 0
    return Call(
        [conv.struct, Input("x", x), Input("w", w), conv.y()],
        lambda: [tier0.convolve(x, w, *conv.steps)],
        {
            "filter flipped": gives(lambda: [tier0.convolve(x, w[..., ::-1, ::-1], *conv.steps)]),
            "halo corners not loaded": only_if(conv.R > 1 and conv.S > 1, faults("uninitialised_read", IN_A_CORNER)),
            "padding not zeroed": Sometimes(
                only_if(tiles_leave_the_image, faults("uninitialised_read")),
                once=lambda _: conv.R == conv.S,  # Otherwise the halo may only have the wrong shape.
            ),
            "no barrier between channels": only_if(conv.C > 1, races_in_shared(after_a_barrier=True)),
        },
        conv.multiply_adds,
    )


def convolve_tiled(random: Random, **sizes: int) -> Call:
    conv = Convolution(**sizes)
    require(
        conv.stride == conv.dilation == 1 and max(conv.R, conv.S) <= 5,
        "its stride and dilation are 1, and its filter is at most 5x5",
    )
    return convolve(random, **sizes)


CASES = [
    dict(H=3, W=4, R=1, S=1, pad=1),
    dict(H=4, W=5, R=3, S=3),
    dict(C=2, H=5, W=4, R=3, S=3, pad=1),
    dict(H=34, W=34, R=3, S=3),
    dict(N=2, C=2, K=3, H=7, W=19, R=2, S=3, pad=1),
    dict(C=3, H=18, W=35, R=5, S=5, pad=2),
    dict(C=18, H=5, W=6, R=5, S=4, pad=1),
]
STRIDED = [dict(N=2, C=3, K=2, H=11, W=9, R=3, S=2, pad=2, stride=2, dilation=3)]
TIMED = dict(N=8, C=32, K=32, H=64, W=64, R=3, S=3, pad=1)
LARGE = [dict(N=2, K=2, H=9001, W=15001, R=3, S=3, pad=1), dict(C=2048, K=512, H=7, W=7, R=5, S=5, pad=2)]
LONG = [dict(C=2050, H=3, W=3, R=3, S=3, pad=1), dict(N=2, K=2, H=301, W=303, R=3, S=3, pad=1)]
LONG += [dict(N=259, H=2, W=2, R=1, S=1), dict(K=259, H=2, W=2, R=1, S=1)]
TASKS = [
    Task(
        "conv_direct",
        convolve,
        CASES + STRIDED,
        timed=TIMED,
        large=LARGE,
        long=[*LONG, dict(H=4101, W=4111, R=1, S=1)],
        limits=PARALLEL,
    ),
    Task(
        "conv_tiled",
        convolve_tiled,
        CASES,
        [dict(C=3, K=2, H=32, W=32, R=3, S=3, pad=1)],
        TIMED,
        large=LARGE,
        long=LONG,
        limits=PARALLEL,
    ),
]
