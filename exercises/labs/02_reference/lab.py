"""How lab 2 is judged."""

from checker import Call, Input, Outcome, Random, Task, gives, only_if, tier0
from checker.calls import unwritten
from checker.shapes import Convolution


def strides_of(layout: str, C: int, H: int, W: int) -> tuple[int, ...]:
    if layout == "nhwc":
        return (H * W * C, 1, W * C, C)
    row = W + (3 if layout == "gaps" else 0)
    return (C * H * row, H * row, row, 1)


def lacks_last_row_and_column(outcome: Outcome) -> bool:
    if outcome.fault:
        return False
    missing = unwritten(outcome.results()[0])
    return bool(missing[..., -1, :].all() and missing[..., -1].all() and not missing[..., :-1, :-1].any())


def convolve(random: Random, layout: str = "nchw", **sizes: int) -> Call:
    conv = Convolution(**sizes)
    x, w = conv.x(random), conv.w(random)
    x_strides, y_strides = strides_of(layout, conv.C, conv.H, conv.W), strides_of(layout, conv.K, conv.P, conv.Q)
    problem = (conv.N, conv.C, conv.H, conv.W, conv.K, conv.R, conv.S, *conv.steps)
    return Call(
        [problem, Input("x", x, x_strides), x_strides, Input("w", w), conv.y(y_strides), y_strides],
        lambda: [tier0.convolve(x, w, *conv.steps)],
        {
            "filter flipped": gives(lambda: [tier0.convolve(x, w[..., ::-1, ::-1], *conv.steps)]),
            "output size off by one": lacks_last_row_and_column,
            "packed layout assumed": only_if(layout != "nchw", lambda outcome: outcome.fault is None),
        },
    )


TASKS = [
    Task(
        "convolve",
        convolve,
        checked=[
            dict(H=3, W=4, R=2, S=2),
            dict(H=4, W=5, R=3, S=3, pad=1),
            dict(N=2, C=3, K=2, H=7, W=8, R=3, S=2, pad=1, stride=2),
            dict(C=2, K=3, H=9, W=7, R=2, S=3, pad=2, dilation=2),
            dict(N=2, C=3, K=4, H=5, W=6, R=3, S=3, pad=1, layout="nhwc"),
            dict(N=2, C=2, K=3, H=11, W=9, R=3, S=2, stride=3, dilation=2, layout="gaps"),
        ],
    )
]
