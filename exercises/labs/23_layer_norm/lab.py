"""How lab 23 is judged."""

import numpy as np
from checker import Array, Call, Input, Outcome, Output, Random, Task, gives, normal, rounding, transformer
from checker.hollow import hollow
from checker.measures import PARALLEL
from checker.signs import is_rubbish
from checker.transformer import EPSILON, Rows


def forward(random: Random, rows: int, columns: int, offset: int = 0) -> Call:
    data = Rows(random, rows, columns, offset)
    saved = [Output(name, {"row": rows}, data.tolerance) for name in ("mean", "inverse_std")]

    def with_std(std: Array) -> list[Array]:
        mean = data.x.mean(1, dtype=float)
        return [(data.x - mean[:, None]) / std[:, None] * data.weight + data.bias, mean, 1 / std]

    def variance() -> Array:
        return np.asarray(data.x.var(1, dtype=float))

    return Call(
        [rows, columns, EPSILON, *data.inputs, data.y, *saved],
        data.normalised,
        {
            "cancellation in the variance": data.cancels,
            "unbiased variance": gives(lambda: with_std(np.sqrt(variance() * columns / max(columns - 1, 1) + EPSILON))),
            "epsilon outside the root": gives(lambda: with_std(np.sqrt(variance()) + EPSILON)),
        },
    )


def backward(random: Random, rows: int, columns: int, offset: int = 0) -> Call:
    data, dy = Rows(random, rows, columns, offset), normal(random, rows, columns)
    x, weight = data.x, data.weight
    if hollow(random):
        mean = inverse_std = normal(random, rows)
    else:
        mean, inverse_std = (saved.astype(np.float32) for saved in data.normalised()[1:])
    inputs = {"x": x, "dy": dy, "weight": weight, "mean": mean, "inverse_std": inverse_std}
    outputs = [Output("dx", {"row": rows, "column": columns}, 1e-4)]
    outputs += [Output(name, {"column": columns}, rounding(rows)) for name in ("dweight", "dbias")]

    def expected() -> list[Array]:
        return transformer.layer_norm_backward(*inputs.values())

    def weight_outside() -> list[Array]:
        dx, *sums = transformer.layer_norm_backward(x, dy, np.ones(columns), mean, inverse_std)
        return [dx * weight, *sums]

    def adds_to_rubbish(outcome: Outcome) -> bool:
        if outcome.fault or outputs[0].wrong(outcome.results()[0], expected()[0]).any():
            return False
        return any(is_rubbish(sums[-1:]) for sums in outcome.results()[1:])

    return Call(
        [rows, columns, *(Input(name, values) for name, values in inputs.items()), *outputs],
        expected,
        {
            "statistics taken as constants": gives(lambda: [inverse_std[:, None] * weight * dy, *expected()[1:]]),
            "weight outside the sums": gives(weight_outside),
            "sums not cleared": adds_to_rubbish,
        },
    )


SHAPES = [(2, 3), (3, 1), (9, 33), (301, 5), (3, 1100), (1, 16384)]
CASES = [*(dict(rows=rows, columns=columns) for rows, columns in SHAPES), dict(rows=4, columns=150, offset=10_000)]
TIMED, LARGE = dict(rows=8192, columns=768), [dict(rows=3_000_000, columns=64)]
LONG = [dict(rows=1027, columns=16383), dict(rows=66_000, columns=2)]
LIMITS = PARALLEL | {"longest_thread": 1200}
TASKS = [
    Task(
        "layer_norm_forward", forward, CASES, [dict(rows=64, columns=512)], TIMED, large=LARGE, long=LONG, limits=LIMITS
    ),
    Task(
        "layer_norm_backward",
        backward,
        CASES,
        [dict(rows=512, columns=256)],
        TIMED,
        large=LARGE,
        long=LONG,
        limits=LIMITS,
    ),
]
