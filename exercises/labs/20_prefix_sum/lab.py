"""How lab 20 is judged."""

import dataclasses
import functools

import numpy as np
from checker import (
    Array,
    Call,
    Input,
    Outcome,
    Output,
    Random,
    Task,
    Workspace,
    any_of,
    faults,
    gives,
    only_if,
)
from checker.calls import Fault, Launch
from checker.measures import MEASURES as USUAL
from checker.measures import PARALLEL, SHARED, WARP_SIZE, Measure, idle_lanes, share, total

ON_CHIP = (*SHARED, "shared_atomic", "exchange")


def alone(launch: Launch) -> int:
    """Only a skim tells a block's accesses."""
    return launch.longest_thread if launch.accesses and 2 * launch.longest_thread > max(launch.accesses) else 0


def busiest_block_of_tiles(outcome: Outcome) -> float:
    """One block may loop over the totals of many tiles. A skim cuts that short, but it is little of the work."""
    has_tiles = any(launch.blocks >= 64 for launch in outcome.launches)
    kept = [launch for launch in outcome.launches if not (has_tiles and launch.blocks == 1 and launch.cut_short)]
    return USUAL["busiest_block"].of(dataclasses.replace(outcome, launches=kept))


MEASURES = {
    "steps_per_element": Measure(
        "shuffles and accesses to shared memory, for each element",
        lambda o: total(o, "lanes", *ON_CHIP) / o.call.buffers[0].memory().size,
        ON_CHIP,
    ),
    "idle_lanes_on_chip": Measure(
        "the share of lanes that sit out their warp's shuffles and accesses to shared memory",
        lambda o: share(sum(map(idle_lanes, o.profile.of(*ON_CHIP))), WARP_SIZE * total(o, "requests", *ON_CHIP)),
        ON_CHIP,
        idle_lanes,
    ),
    "busiest_block": dataclasses.replace(USUAL["busiest_block"], of=busiest_block_of_tiles),
    "lone_thread": Measure(
        "the loads and stores of a thread that does most of its block's work by itself",
        lambda o: max(map(alone, o.launches), default=0),
        skims=True,
        place=lambda o: max(o.launches, key=alone).longest_thread_is_at,
    ),
}
TILES = [2**power for power in range(5, 14)]


def totals_left_out(outcome: Outcome) -> Fault | None:
    """Each block of a launch leaves a total. If smaller launches scan those, they must at least load them."""
    for place, tiles in enumerate(outcome.launches):
        later = [each for each in outcome.launches[place:] if each.blocks < tiles.blocks / 4 and each.most_loaded > 64]
        loaded = sum(each.most_loaded * each.blocks for each in later) // 4
        if later and loaded < tiles.blocks / 2 and not any(each.cut_short for each in later):
            report = f"There are {tiles.blocks:,} tiles, but only about {loaded:,} of their totals are scanned."
            return Fault("grid_too_small", report + " That step must work for any number.", "", later[0].line)
    return None


def prefix_sum(random: Random, n: int, data: str = "small") -> Call:
    x = random.integers(-800, 1001, n, np.int32)  # The longest sums pass 2^24, where a float would round them.
    if data == "huge":  # The sums swing as far as they can, while that of any run of neighbours still fits an int.
        x = np.diff(random.integers(-(2**30), 2**30, n + 1, np.int32))

    def sums() -> Array:
        return np.cumsum(x) - x

    def within_tiles(tile: int, with_the_one_before: bool) -> list[Array]:
        start = np.maximum(np.arange(n) // tile - with_the_one_before, 0) * tile
        return [sums() - sums()[start]]

    def is_right_in_16_bits(outcome: Outcome) -> bool:
        return outcome.fault is None and not ((outcome.results()[0] - sums()) % 2**16).any()

    def is_right_for_many_tiles(outcome: Outcome) -> bool:
        if outcome.fault:
            return outcome.fault.kind in ("refused_launch", "out_of_bounds")
        first_wrong = int(np.argmax(outcome.results()[0] != sums()))
        return first_wrong >= 16384 and first_wrong.bit_count() == 1 and not is_right_in_16_bits(outcome)

    return Call(
        [n, Input("x", x), Workspace("workspace", n // 8 + 4096), Output("y", {"i": n})],
        lambda: [sums()],
        {
            "inclusive scan": gives(lambda: [np.cumsum(x)]),
            "offsets not added": any_of(*(gives(functools.partial(within_tiles, tile, False)) for tile in TILES)),
            "totals not scanned": any_of(*(gives(functools.partial(within_tiles, tile, True)) for tile in TILES)),
            "too many tiles for one block": only_if(n > 16384, is_right_for_many_tiles),
            "sum kept in a short": only_if(n > 32, is_right_in_16_bits),  # Fewer numbers cannot overflow one.
            "shuffle under divergence": faults("absent_lane"),
            "missing barrier": faults("race", "shared memory"),
        },
    )


CASES = [dict(n=n) for n in (1, 7, 100, 1024, 2051, 9002, 1_050_003)]  # Tiles of 1,024 need three levels.
CASES += [dict(n=20_011, data="huge")]
TASKS = [
    Task(
        "prefix_sum",
        prefix_sum,
        checked=CASES,
        counted=[dict(n=32768)],
        timed=dict(n=1 << 24),
        large=[dict(n=2**28 + 1), dict(n=3 * 2**28 - 1)],
        long=[dict(n=2**23 + 70_001)],  # More tiles of 256 than a short can count.
        judge_skim=totals_left_out,
        limits=PARALLEL | {"launches": 16, "lone_thread": 1000},
    )
]
