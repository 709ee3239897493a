"""How lab 24 is judged."""

from checker import Call, Random, Task
from checker.measures import PARALLEL
from checker.transformer import Heads


def attention(random: Random, heads: int, queries: int, keys: int, causal: bool = False, **scores: int) -> Call:
    data = Heads(random, heads, queries, keys, causal, **scores)
    return Call([heads, queries, keys, causal, *data.inputs, data.y], data.attended, data.signs())


TASKS = [
    Task(
        "attention",
        attention,
        checked=[
            dict(heads=1, queries=1, keys=1),
            dict(heads=1, queries=2, keys=3),
            dict(heads=2, queries=3, keys=3, causal=True),
            dict(heads=3, queries=5, keys=70, causal=True),
            dict(heads=2, queries=35, keys=9),
            dict(heads=1, queries=131, keys=140, causal=True),
            dict(heads=1, queries=3, keys=70, spread=60),
            dict(heads=1, queries=3, keys=37, offset=300),
            dict(heads=1, queries=3, keys=37, causal=True, offset=-300),
            dict(heads=1, queries=1, keys=1100),
        ],
        counted=[dict(heads=1, queries=128, keys=128)],
        timed=dict(heads=12, queries=1024, keys=1024),
        large=[dict(heads=1, queries=2, keys=100_000), dict(heads=2, queries=3_000_000, keys=3)],
        long=[
            dict(heads=259, queries=2, keys=2),
            dict(heads=1, queries=2, keys=100_000, causal=True),
            dict(heads=1, queries=66_000, keys=1),
        ],
        limits=PARALLEL,
    )
]
