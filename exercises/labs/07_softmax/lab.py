"""How lab 7 is judged."""

import numpy as np
from checker import Call, Input, Outcome, Output, Random, Task, gives, normal, rounding, tier0


def forward(random: Random, rows: int, columns: int, logarithm: bool = False, offset: int = 0) -> Call:
    x = 2 * normal(random, rows, columns) + np.float32(offset)
    # Subtracting max + log(sum) is a fair way to the logarithm, and rounds as numbers of the maximum's size do.
    tolerance = 1e-5 + 2e-7 * abs(offset) if logarithm else 1e-7

    def overflows(outcome: Outcome) -> bool:
        return offset != 0 and outcome.fault is None and not np.isfinite(outcome.results()[0]).any()

    def sums_are_too_large(outcome: Outcome) -> bool:
        """No result is too large or 0, and they are too small by various factors."""
        if outcome.fault:
            return False
        factors = (np.exp(outcome.results()[0]) if logarithm else outcome.results()[0]) / tier0.softmax(x)
        return bool(0 < factors.min() < 0.999 * factors.max() and factors.max() < 1.01)

    return Call(
        [rows, columns, logarithm, Input("x", x), Output("y", {"row": rows, "column": columns}, tolerance)],
        lambda: [tier0.softmax(x, logarithm)],
        {
            "maximum not subtracted": overflows,
            "sum not rescaled": sums_are_too_large,
            "wrong axis": gives(lambda: [tier0.softmax(x.T, logarithm).T]),
        },
    )


def backward(random: Random, rows: int, columns: int, logarithm: bool = False) -> Call:
    y = tier0.softmax(normal(random, rows, columns), logarithm).astype(np.float32)
    dy = normal(random, rows, columns)
    dx = Output("dx", {"row": rows, "column": columns}, rounding(1))
    return Call(
        [rows, columns, logarithm, Input("y", y), Input("dy", dy), dx],
        lambda: [tier0.softmax_backward(y, dy, logarithm)],
        {"wrong axis": gives(lambda: [tier0.softmax_backward(y.T, dy.T, logarithm).T])},
    )


SHAPES = [(2, 3), (3, 1), (9, 33), (3, 1100)]
CASES = [dict(rows=rows, columns=columns, logarithm=log) for rows, columns in SHAPES for log in (False, True)]
FAR = [dict(rows=4, columns=45, logarithm=log, offset=offset) for offset in (10_000, -10_000) for log in (False, True)]
COUNTED, TIMED = [dict(rows=8, columns=512)], dict(rows=4096, columns=1024)
TASKS = [
    Task("softmax_forward", forward, CASES + FAR, COUNTED, TIMED),
    Task("softmax_backward", backward, CASES, COUNTED, TIMED),
]
