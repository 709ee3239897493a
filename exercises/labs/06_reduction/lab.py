"""How lab 6 is judged."""

import functools

import numpy as np
from checker import Call, Input, Output, Random, Sign, Task, Workspace, any_of, faults, gives, normal, rounding, tier0


def reduce(operation: str, random: Random, n: int, data: str = "normal") -> Call:
    x = normal(random, n)
    if data == "negative":
        x = -1 - np.abs(x)
    x[-1] = x.max() + 0.5  # So that the last element matters to a maximum too.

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
TASKS = [
    Task(f"reduce_{operation}", functools.partial(reduce, operation), CASES, [dict(n=16384)], dict(n=1 << 23))
    for operation in ("sum", "max")
]
