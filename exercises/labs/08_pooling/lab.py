"""How lab 8 is judged."""

import numpy as np
from checker import (
    PARALLEL,
    Array,
    Call,
    Input,
    Output,
    Random,
    Task,
    faults,
    gives,
    normal,
    only_if,
    require,
    rounding,
    tier0,
)

MODES = ["max", "mean"]


class Pooling:
    def __init__(
        self,
        random: Random,
        mode: str,
        planes: int,
        H: int,
        W: int,
        window: int,
        pad: int,
        stride: int,
        scale: float = 0,
    ) -> None:
        self.mode, self.pad, self.steps = mode, pad, (window, pad, stride)
        require(
            0 <= pad < window <= min(H, W) + 2 * pad and stride > 0,
            "the window must fit, and be wider than the padding",
        )
        P, Q = (tier0.output_size(size, *self.steps) for size in (H, W))
        self.struct = (MODES.index(mode), planes, H, W, P, Q, *self.steps)
        self.x = np.rint(2 * normal(random, 1, planes, H, W)) - 2  # Mostly negative, with many ties.
        if scale:
            self.x = (self.x - 20) * np.float32(scale)
        self.dy = normal(random, 1, planes, P, Q)
        self.y = Output("y", {"plane": planes, "p": P, "q": Q}, rounding(window**2))
        self.dx = Output("dx", {"plane": planes, "h": H, "w": W}, rounding(window**2))

    def with_zeros_around(self) -> Array:
        window, pad, stride = self.steps
        return tier0.pool("max", np.pad(self.x, [(0, 0), (0, 0), (pad, pad), (pad, pad)]), window, 0, stride)


def forward(random: Random, mode: str, **sizes: int) -> Call:
    pool = Pooling(random, mode, **sizes)
    return Call(
        [pool.struct, Input("x", pool.x), pool.y],
        lambda: [tier0.pool(mode, pool.x, *pool.steps)],
        {
            "padding wins the maximum": only_if(mode == "max", gives(lambda: [pool.with_zeros_around()])),
            "wrong divisor": gives(lambda: [tier0.pool("mean_padded", pool.x, *pool.steps)]),
        },
    )


def backward(random: Random, mode: str, **sizes: int) -> Call:
    pool = Pooling(random, mode, **sizes)
    return Call(
        [pool.struct, Input("x", pool.x), Input("dy", pool.dy), pool.dx],
        lambda: [tier0.pool_backward(mode, pool.x, pool.dy, *pool.steps)],
        {
            "racy +=": faults("race", "of dx"),
            "wrong divisor": gives(lambda: [tier0.pool_backward("mean_padded", pool.x, pool.dy, *pool.steps)]),
        },
    )


SHAPES = [
    dict(planes=1, H=2, W=4, window=2, pad=0, stride=2),
    dict(planes=1, H=3, W=4, window=3, pad=1, stride=1),
    dict(planes=3, H=9, W=12, window=3, pad=1, stride=2),
    dict(planes=5, H=13, W=8, window=2, pad=0, stride=3),
    dict(planes=2, H=19, W=35, window=4, pad=2, stride=2),
]
CASES = [dict(mode=mode, **shape) for shape in SHAPES for mode in MODES]
CASES += [dict(mode="max", **SHAPES[2], scale=1e35)]
LARGE = [
    dict(mode="max", planes=planes, H=side, W=side, window=3, pad=1, stride=2)
    for planes, side in ((200_000, 55), (3, 9001))
]
LONG = [dict(mode=mode, planes=1, H=20, W=21, window=17, pad=1, stride=1) for mode in MODES]
LONG += [
    dict(mode="max", planes=planes, H=side, W=side, window=2, pad=0, stride=2)
    for planes, side in ((70_001, 2), (1, 4121))
]
COUNTED = [dict(mode=mode, planes=2, H=32, W=64, window=3, pad=1, stride=2) for mode in MODES]
TIMED = dict(mode="max", planes=512, H=56, W=56, window=3, pad=1, stride=2)
LIMITS = PARALLEL | {"longest_thread": 400}
TASKS = [
    Task("pool_forward", forward, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=LIMITS),
    Task("pool_backward", backward, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=LIMITS),
]
