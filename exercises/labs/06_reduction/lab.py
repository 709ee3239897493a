"""How lab 6 is judged."""

import functools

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
    Workspace,
    any_of,
    faults,
    gives,
    hollow,
    normal,
    rounding,
    tier0,
)
from checker.measures import Measure


def longest_join(outcome: Outcome) -> float:
    joins = [launch for launch in outcome.launches[1:] if launch.blocks == 1]
    return max((launch.longest_thread for launch in joins), default=0)


MEASURES = {
    "longest_join": Measure(
        "the loads and stores that one thread makes in turn, to join the blocks' results",
        longest_join,
        skims=True,
        place=lambda outcome: outcome.launches[-1].longest_thread_is_at,
    )
}


def reduce(operation: str, random: Random, n: int, data: str = "normal", peak: str = "last") -> Call:
    x = normal(random, n)
    if data == "negative":
        x = -1 - np.abs(x)
    if data == "lowest":
        x = np.float32(-1e37) * (1 + np.abs(x))
    elif not hollow(random):  # So that the element there matters to a maximum too.
        x[{"first": 0, "middle": n * 5 // 11, "last": -1}[peak]] = x.max() + 0.5

    def of_whole(block: int) -> Sign:
        return gives(lambda: [x[: n // block * block].sum(dtype=float, keepdims=True)])

    mistakes = {"warp lockstep assumed": faults("race", "shared memory.*__syncwarp")}
    if operation == "sum":
        mistakes["tail dropped"] = any_of(*(of_whole(2**power) for power in range(1, 13)))
    else:
        mistakes["maximum starts at 0"] = gives(lambda: [np.maximum(tier0.reduce("max", x), 0)])
    result = Output("result", {"i": 1}, rounding(n) if operation == "sum" else 0)
    return Call([n, Input("x", x), Workspace("partials", 1024), result], lambda: [tier0.reduce(operation, x)], mistakes)


CASES = [dict(n=n) for n in (1, 31, 257, 1024, 5003, 300_001)] + [dict(n=n, data="negative") for n in (5, 777)]
PEAKS = [dict(n=777, data="lowest"), dict(n=5003, peak="middle")]
# A grid of 1,024 blocks of 256 gives both ends to its early blocks, so only the middle tests the later partials.
PEAKS += [dict(n=300_001, peak=peak) for peak in ("first", "middle")]
TASKS = [
    Task(
        f"reduce_{operation}",
        functools.partial(reduce, operation),
        checked=cases,
        counted=[dict(n=16384)],
        timed=dict(n=1 << 23),
        large=[dict(n=n) for n in HUGE],
        long=[dict(n=PAST_A_FLOAT + 1)],  # The last index is odd.
        limits=PARALLEL | {"longest_thread": 128, "longest_join": 128},
    )
    for operation, cases in (("sum", CASES), ("max", CASES + PEAKS))
]
