"""How lab 4 is judged."""

import numpy as np
from checker import PARALLEL, Array, Call, Input, Outcome, Output, Random, Sign, Task, any_of, gives, normal, tier0
from checker.measures import distance_between_lanes, waste

LAYOUTS = ["nchw", "nhwc"]


def elements_between_lanes(outcome: Outcome) -> int:
    worst = max(outcome.profile.of("global_store"), key=waste, default=None)
    return distance_between_lanes(worst) // 4 if worst else 0


def add_bias(random: Random, layout: str, N: int, C: int, H: int, W: int) -> Call:
    sizes = {axis: {"n": N, "c": C, "h": H, "w": W}[axis] for axis in layout}
    bias, y = normal(random, C), normal(random, *sizes.values())
    slow_strides = [stride // y.itemsize for stride in y.strides[:-1]]

    def expected() -> list[Array]:
        return [tier0.add(bias.reshape([C if axis == "c" else 1 for axis in layout]), y)]

    def changing_every(elements: int) -> Sign:
        return gives(lambda: [y.ravel() + bias[np.arange(y.size) // elements % C]])

    return Call(
        [LAYOUTS.index(layout), (N, C, H, W), Input("bias", bias), Output("y", sizes, before=y)],
        expected,
        {
            "bias on the wrong axis": any_of(
                *map(changing_every, {1, W, H * W, C} - {H * W if layout == "nchw" else 1})
            ),
            "threadIdx.x on a slow axis": lambda outcome: elements_between_lanes(outcome) in slow_strides,
            "a contiguous chunk per thread": lambda outcome: 1 < elements_between_lanes(outcome) < min(slow_strides),
        },
    )


SHAPES = [dict(N=1, C=2, H=1, W=3), dict(N=2, C=3, H=5, W=7), dict(N=3, C=37, H=2, W=9), dict(N=1, C=5, H=17, W=35)]
SHAPES += [dict(N=1, C=4, H=3, W=3), dict(N=1, C=3, H=2, W=2)]  # Vectors suit one layout each.
LARGE = [dict(N=290, C=2050, H=31, W=33), dict(N=2, C=3, H=4001, W=6001), dict(N=3, C=11, H=251, W=4051)]  # 2^25 + 1.
LONG = [dict(N=257, C=259, H=1, W=2), dict(N=1, C=17, H=261, W=4051)]
TASKS = [
    Task(
        "add_bias",
        add_bias,
        checked=[dict(layout=layout, **shape) for shape in SHAPES for layout in LAYOUTS],
        counted=[dict(layout=layout, N=1, C=96, H=8, W=40) for layout in LAYOUTS],
        timed=dict(layout="nhwc", N=16, C=96, H=56, W=56),
        large=[dict(layout=layout, **shape) for shape in LARGE for layout in LAYOUTS],
        long=[dict(layout=layout, **shape) for shape in LONG for layout in LAYOUTS],
        limits=PARALLEL,
        given=True,
    )
]
