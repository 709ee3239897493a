"""How lab 17 is judged."""

import itertools

import numpy as np
from checker import Array, Call, Input, Output, Random, Sign, Task, Workspace, any_of, faults, gives, normal, tier0
from checker.measures import Measure

MEASURES = {
    "launches_per_step": Measure(
        "kernel launches for each step", lambda outcome: outcome.profile.launches / outcome.call.outputs[0].sizes["t"]
    )
}


def lstm(random: Random, T: int, N: int, inputs: int, H: int, spread: int = 1) -> Call:
    x, h0, c0 = normal(random, T, N, inputs), normal(random, N, H), normal(random, N, H)
    W, R = (normal(random, 4 * H, size) / np.float32(size**0.5) for size in (inputs, H))
    bias_W, bias_R = normal(random, 4 * H), normal(random, 4 * H)
    if spread > 1:  # Every other unit is driven far into the flat parts of its gates.
        bias_W[::2], c0[:, ::2] = spread * bias_W[::2], spread * c0[:, ::2]
    tensors = {"x": x, "W": W, "R": R, "bias_W": bias_W, "bias_R": bias_R, "h0": h0, "c0": c0}
    outputs = [Output("y", {"t": T, "n": N, "j": H}, 1e-4), Output("c", {"n": N, "j": H}, 1e-4)]

    def run(*matrices: Array) -> list[Array]:
        return tier0.lstm(x, matrices, h0, c0)

    def in_order(order: tuple[int, ...]) -> Sign:
        rows = np.arange(4 * H).reshape(4, H)[list(order)].ravel()
        return gives(lambda: run(W[rows], R[rows], bias_W[rows], bias_R[rows]))

    return Call(
        [
            (T, N, inputs, H),
            *(Input(name, values) for name, values in tensors.items()),
            Workspace("gates", T * N * 4 * H),
            *outputs,
        ],
        lambda: run(W, R, bias_W, bias_R),
        {
            "gate order": any_of(*map(in_order, itertools.permutations(range(4)))),
            "second bias dropped": any_of(
                gives(lambda: run(W, R, bias_W, 0 * bias_R)), gives(lambda: run(W, R, 0 * bias_W, bias_R))
            ),
            "exponential overflows": lambda outcome: (
                spread > 1 and not outcome.fault and bool(np.isnan(outcome.results()[0]).any())
            ),
            "h overwritten while it is read": faults("race", "global memory.*read by"),
        },
    )


TASKS = [
    Task(
        "lstm_forward",
        lstm,
        checked=[
            dict(T=1, N=1, inputs=2, H=3),
            dict(T=3, N=2, inputs=5, H=3),
            dict(T=20, N=2, inputs=3, H=7),
            dict(T=2, N=3, inputs=9, H=35),
            dict(T=2, N=2, inputs=3, H=25, spread=200),
        ],
        counted=[dict(T=20, N=1, inputs=32, H=32)],
        timed=dict(T=50, N=32, inputs=256, H=256),
        large=[dict(T=2, N=3, inputs=8, H=2050), dict(T=20, N=5000, inputs=2, H=4)],
        long=[dict(T=300, N=1, inputs=300, H=3), dict(T=2, N=5000, inputs=2, H=15), dict(T=1, N=1, inputs=2, H=2060)],
        limits={"busiest_block": 0.3},
    )
]
