"""How lab 7 is judged."""

import numpy as np
from checker import (
    PARALLEL,
    Call,
    Input,
    Outcome,
    Output,
    Random,
    Task,
    gives,
    hollow,
    normal,
    only_if,
    rounding,
    tier0,
)
from checker.calls import unwritten
from checker.signs import Sometimes


def forward(random: Random, rows: int, columns: int, logarithm: bool = False, offset: int = 0, spread: int = 2) -> Call:
    x = spread * normal(random, rows, columns) + np.float32(offset)
    # Subtracting max + log(sum) is a fair way to the logarithm, and rounds as numbers of the maximum's size do.
    tolerance = 1e-5 + 2e-7 * (abs(offset) + spread) if logarithm else 1e-7

    def overflows(outcome: Outcome) -> bool:
        if outcome.fault:
            return False
        is_finite = np.isfinite(outcome.results()[0])
        return not is_finite.any() if offset else spread > 50 and not is_finite.all()

    def all_nan(outcome: Outcome) -> bool:
        return outcome.fault is None and bool((np.isnan(outcome.results()[0]) & ~unwritten(outcome.results()[0])).all())

    def least_are_infinite(outcome: Outcome) -> bool:
        return outcome.fault is None and 0 < np.isneginf(outcome.results()[0]).mean() < 1

    def sums_are_too_large(outcome: Outcome) -> bool:
        """No result is too large or 0, and they are too small by various factors."""
        if outcome.fault:
            return False
        factors = (np.exp(outcome.results()[0]) if logarithm else outcome.results()[0]) / tier0.softmax(x)
        factors = factors[tier0.softmax(x) > 1e-30]
        return bool(0 < factors.min() < 0.999 * factors.max() and factors.max() < 1.01)

    return Call(
        [rows, columns, logarithm, Input("x", x), Output("y", {"row": rows, "column": columns}, tolerance)],
        lambda: [tier0.softmax(x, logarithm)],
        {
            "maximum not subtracted": Sometimes(overflows, once=lambda _: offset > 0),
            "maximum starts at 0": only_if(offset < 0, overflows),
            "maximum starts at -INFINITY": Sometimes(all_nan, once=lambda _: offset == 0 and spread < 50),
            "logarithm of the softmax": only_if(logarithm and spread > 50, least_are_infinite),
            "sum not rescaled": sums_are_too_large,
            "wrong axis": gives(lambda: [tier0.softmax(x.T, logarithm).T]),
        },
    )


def backward(random: Random, rows: int, columns: int, logarithm: bool = False) -> Call:
    x = normal(random, rows, columns)
    y = x if hollow(random) else tier0.softmax(x, logarithm).astype(np.float32)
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
WIDE = [dict(rows=4, columns=70, logarithm=log, spread=100) for log in (False, True)]
LARGE = [dict(rows=600_001, columns=1000), dict(rows=2, columns=1_000_000)]
LONG = [dict(rows=18, columns=999_999), dict(rows=66_000, columns=2)]
LIMITS = PARALLEL | {"longest_thread": 400}
COUNTED, TIMED = [dict(rows=8, columns=512)], dict(rows=4096, columns=1024)
TASKS = [
    Task("softmax_forward", forward, CASES + FAR + WIDE, COUNTED, TIMED, large=LARGE, long=LONG, limits=LIMITS),
    Task("softmax_backward", backward, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=LIMITS),
]
