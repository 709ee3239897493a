"""How lab 16 is judged. The mask must be tier 0's, so it has the right rate and cannot depend on the grid."""

import bisect

import numpy as np
from checker import (
    HUGE,
    PARALLEL,
    PAST_A_FLOAT,
    Array,
    Call,
    Input,
    Outcome,
    Output,
    Random,
    Task,
    gives,
    hollow,
    normal,
    require,
    tier0,
)


class Mask(Output):
    """Bits, eight to a byte. Those past the last element may be anything."""

    def memory(self) -> Array:
        return np.full((self.shape[0] + 7) // 8, 0xA5, np.uint8)

    def bytes(self) -> int:
        return (self.shape[0] + 7) // 8

    def values(self, memory: Array) -> Array:
        return np.unpackbits(memory, count=self.shape[0], bitorder="little").astype(np.float32)


def repeats_itself(outcome: Outcome) -> bool:
    if outcome.fault or np.isnan(outcome.results()[0]).any():
        return False
    kept = outcome.results()[1]
    periods = [2**power for power in range(3, 14) if 2**power + 64 <= len(kept)]
    return 0 < kept.mean() < 1 and any((kept[period:] == kept[:-period]).all() for period in periods)


def require_rate(rate: float) -> None:
    require(0 <= rate < 1 and rate * 65536 % 1 == 0, "the rate is below 1, and rate * 65536 is a whole number")


def forward(random: Random, n: int, rate: float, tie: bool = False) -> Call:
    require_rate(rate)
    x, seed = normal(random, n), int(random.integers(1 << 31))
    if tie and not hollow(random):  # The highest rate that keeps the first element equals its 16 bits.
        rate = (
            bisect.bisect(range(65536), 0, key=lambda bits: 1 - tier0.dropout(x, bits / 65536, seed)[1][0]) - 1
        ) / 65536

    def unscaled() -> list[Array]:
        _, kept = tier0.dropout(x, rate, seed)
        return [x * kept, kept]

    return Call(
        [(n, rate, seed), Input("x", x), Output("y", {"i": n}), Mask("mask", {"i": n}, tolerance=0)],
        lambda: tier0.dropout(x, rate, seed),
        {"same stream in every thread": repeats_itself, "no 1 / (1 - rate)": gives(unscaled)},
    )


def backward(random: Random, n: int, rate: float) -> Call:
    dy, seed = normal(random, n), int(random.integers(1, 1 << 31))
    require_rate(rate)
    dx, kept = (dy, dy) if hollow(random) else tier0.dropout(dy, rate, seed - 1)
    mask = (
        random.integers(0, 1, (n + 7) // 8, dtype=np.uint8) if hollow(random) else np.packbits(kept, bitorder="little")
    )
    return Call(
        [(n, rate, seed), Input("dy", dy), Input("mask", mask), Output("dx", {"i": n})],
        lambda: [dx],
        {
            "new mask in backward": gives(lambda: tier0.dropout(dy, rate, seed)[:1]),
            "no 1 / (1 - rate)": gives(lambda: [dy * kept]),
        },
    )


CASES = [
    dict(n=1, rate=0.0),
    dict(n=7, rate=0.5),
    dict(n=101, rate=0.5),
    dict(n=259, rate=0.75),
    dict(n=9001, rate=16511 / 65536),  # All 16 bits count.
]
LARGE, LONG = [dict(n=n, rate=0.25) for n in HUGE], [dict(n=PAST_A_FLOAT, rate=0.25)]
COUNTED, TIMED = [dict(n=8192, rate=0.25)], dict(n=1 << 22, rate=0.25)
TASKS = [
    Task(
        "dropout_forward",
        forward,
        [*CASES, dict(n=9, rate=0.5, tie=True)],
        COUNTED,
        TIMED,
        large=LARGE,
        long=LONG,
        limits=PARALLEL,
    ),
    Task("dropout_backward", backward, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=PARALLEL),
]
