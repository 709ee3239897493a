"""How lab 3 is judged."""

import numpy as np
from checker import (
    HUGE,
    PARALLEL,
    PAST_A_FLOAT,
    Call,
    Input,
    Outcome,
    Output,
    Random,
    Sign,
    Task,
    any_of,
    faults,
    normal,
    only_if,
    tier0,
)
from checker.calls import unwritten

FUNCTIONS = ["relu", "tanh"]


def lacks_a_partial_block(outcome: Outcome) -> bool:
    """Whole blocks are right, and the rest is as it was before the call."""
    if outcome.fault:
        return False
    (output,), (got,), (wanted,) = outcome.call.outputs, outcome.results(), outcome.call.expected()
    done = int(np.argmax(output.wrong(got, wanted)))
    untouched = got[done:].tobytes() == output.memory()[done:].tobytes()
    return untouched and any(done == len(got) // block * block for block in (32, 64, 128, 256, 512, 1024))


def computed_only_nan(outcome: Outcome) -> bool:
    return outcome.fault is None and bool((np.isnan(outcome.results()[0]) & ~unwritten(outcome.results()[0])).all())


def computed_some_nan(outcome: Outcome) -> bool:
    return outcome.fault is None and 0 < np.isnan(outcome.results()[0]).mean() < 1


def mistakes(n: int) -> dict[str, Sign]:
    return {
        "no guard": faults("out_of_bounds", f"at byte {4 * n} of"),
        "grid rounded down": any_of(faults("refused_launch", r"grid of \(0,"), lacks_a_partial_block),
    }


def forward(random: Random, f: str, n: int, alpha: float = 1.0, beta: float = 0.0, spread: int = 1) -> Call:
    x, old = np.abs(normal(random, 1)) if n == 1 else spread * normal(random, n), normal(random, n)
    y = Output("y", {"i": n}, before=old if beta else None)
    return Call(
        [FUNCTIONS.index(f), n, alpha, Input("x", x), beta, y],
        lambda: [alpha * tier0.activation(f, x) + beta * old],
        mistakes(n)
        | {
            "old output read when beta is 0": only_if(beta == 0, computed_only_nan),
            "exponential overflows": only_if(f == "tanh" and spread > 1, computed_some_nan),
        },
    )


def backward(random: Random, f: str, n: int) -> Call:
    x, dy = normal(random, n), normal(random, n)
    y = np.tanh(x) if f == "tanh" else np.maximum(x, 0)
    return Call(
        [FUNCTIONS.index(f), n, Input("y", y), Input("dy", dy), Output("dx", {"i": n})],
        lambda: [tier0.activation_backward(f, x, dy)],
        mistakes(n),
    )


CASES = [dict(f=f, n=n) for n in (1, 31, 257, 2500) for f in FUNCTIONS]
BLENDED = [dict(f="tanh", n=300, alpha=0.5, beta=2.0), dict(f="relu", n=300, alpha=-1.5)]
WIDE = [dict(f=f, n=200, spread=100) for f in FUNCTIONS]
LARGE, LONG = [dict(f="relu", n=n) for n in HUGE], [dict(f="relu", n=PAST_A_FLOAT)]
COUNTED, TIMED = [dict(f="relu", n=4096)], dict(f="relu", n=1 << 22)
TASKS = [
    Task(
        "activation_forward", forward, CASES + BLENDED + WIDE, COUNTED, TIMED, large=LARGE, long=LONG, limits=PARALLEL
    ),
    Task("activation_backward", backward, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=PARALLEL),
]
