"""How lab 19 is judged."""

import dataclasses

import numpy as np
from checker import HUGE, PAST_A_FLOAT, Call, Input, Outcome, Output, Random, Task, faults, only_if, require
from checker.hollow import Hollow, hollow
from checker.measures import MEASURES as USUAL
from checker.measures import PARALLEL, Measure, total
from checker.signs import is_rubbish

MAX_BINS = 4096
LONGER = [*(2**bits + 2 ** (bits - 7) + 1 for bits in (27, 28, 29)), 3 * 2**28, 10**9]  # Up to the handout's limit.


def longest_with_most_bins(outcome: Outcome) -> float:
    """There, a thread that clears or merges a histogram by itself stands out."""
    return USUAL["longest_thread"].of(outcome) if outcome.call.outputs[0].shape == (MAX_BINS,) else 0


MEASURES = {
    "global_atomics_per_value": Measure(
        "atomics on global memory, for each value",
        lambda o: total(o, "lanes", "global_atomic") / o.call.buffers[0].memory().size,
        ("global_atomic",),
    ),
    "longest_thread": dataclasses.replace(USUAL["longest_thread"], of=longest_with_most_bins, skims=True),
}


def histogram(random: Random, n: int, bins: int, data: str = "uniform") -> Call:
    require(1 <= bins <= MAX_BINS, f"bins must be from 1 to {MAX_BINS}")
    if data == "zeros":  # These take no memory, however many they are.
        return Call(
            [n, bins, Input("values", Hollow(n, np.int32)), Output("counts", {"bin": bins})],
            lambda: [n * (np.arange(bins) == 0)],
        )
    if data == "varied" and hollow(random):
        # A thread that repeats one atomic lets the others run, so on zeros none gets to the end of a long loop.
        pattern = np.random.default_rng(0).integers(0, bins, 61 << 14, np.int32).tobytes()
        return Call(
            [n, bins, Input("values", Hollow(n, np.int32), pattern=pattern), Output("counts", {"bin": bins})], list
        )
    values = random.integers(0, bins, n, np.int32) if data != "same" else np.full(n, bins - 1, np.int32)

    def is_added_to_rubbish(outcome: Outcome) -> bool:
        return outcome.fault is None and any(is_rubbish(count) for count in outcome.results()[0][:, None])

    def stops_at_a_block(outcome: Outcome) -> bool:
        if outcome.fault:
            return faults("uninitialised_read")(outcome)
        got, wanted = outcome.results()[0], np.bincount(values, minlength=bins)
        return any((got[:size] == wanted[:size]).all() and not got[size:].any() for size in 2 ** np.arange(5, 11))

    return Call(
        [n, bins, Input("values", values), Output("counts", {"bin": bins})],
        lambda: [np.bincount(values, minlength=bins)],
        {
            "counts not cleared": is_added_to_rubbish,
            "cleared in the same kernel": faults("race", "of counts.*atomic by"),
            "plain increment": faults("race", r"(\S+:\d+)\n.* at \1\n"),
            "missing barrier": faults("race", "shared memory.*atomic by"),
            "one bin for each thread": only_if(bins > 32, stops_at_a_block),
        },
    )


def size_to_fill(blocks: int) -> int | None:
    """If the grid does not grow with n, a block's counts do. At this size they pass a float's 24 bits, or else 16."""
    return next((n for bits in (24, 16) for n in LONGER if n > 2**bits * blocks), None)


TASKS = [
    Task(
        "histogram",
        histogram,
        checked=[
            dict(n=1, bins=1),
            dict(n=45, bins=7),
            dict(n=1001, bins=31),
            dict(n=5003, bins=1500),
            dict(n=9001, bins=4096),
            dict(n=70_001, bins=3, data="same"),
        ],
        counted=[dict(n=131_072, bins=16)],
        timed=dict(n=1 << 24, bins=256),
        large=[dict(n=HUGE[0], bins=256), dict(n=HUGE[1], bins=256, data="varied")],
        long=[dict(n=n, bins=3, data="zeros") for n in (PAST_A_FLOAT, *LONGER)],
        needs_long=lambda case, blocks: case["n"] in (PAST_A_FLOAT, size_to_fill(blocks)),
        long_seconds=24,  # Only a grid that nothing shorter fills gets the longest.
        spread=[dict(n=1 << 21, bins=MAX_BINS)],
        limits=PARALLEL | {"longest_thread": 4000},
    )
]
