"""How lab 14 is judged."""

import numpy as np
from checker import (
    PARALLEL,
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
    rounding,
    tier0,
)

EPSILON, FACTOR = 0.125, 0.25  # Larger than is usual, so that a mistake with either shows.


def forward(random: Random, N: int, C: int, S: int, offset: int = 0, uneven: bool = False, drift: int = 0) -> Call:
    require(N * S > 1, "a channel needs two elements, for its running variance")
    x = normal(random, N, C, S) + normal(random, 1, C, 1) + np.float32(offset)
    scale, bias, running = normal(random, C), normal(random, C), [normal(random, C), 1 + normal(random, C) ** 2]
    tolerance = 1e-4 + 5e-6 * offset  # A float near the offset is itself that coarse, within a factor of 50.
    if uneven and not hollow(random):  # However the threads share a channel out, their groups have different means.
        x += sum(np.arange(S) >> bit & 1 for bit in range(10))
        tolerance += 1e-3
    if drift and not hollow(random):  # A running mean that forgets the first images is then far off.
        x += drift * np.arange(N, dtype=np.float32)[:, None, None]
    outputs = [
        Output("y", {"n": N, "c": C, "s": S}, tolerance),
        Output("running_mean", {"c": C}, tolerance, before=running[0]),
        Output("running_variance", {"c": C}, tolerance, before=running[1]),
        Output("saved_mean", {"c": C}, tolerance),
        Output("saved_inverse_std", {"c": C}, tolerance),
    ]

    def expected() -> list[Array]:
        return tier0.batch_norm(x, scale, bias, running, FACTOR, EPSILON)

    def biased() -> list[Array]:
        y, mean, _, *saved = expected()
        return [y, mean, (1 - FACTOR) * running[1] + FACTOR * x.var((0, 2), dtype=float), *saved]

    def epsilon_outside() -> list[Array]:
        _, *statistics, mean, _ = expected()
        inverse_std = 1 / (x.std((0, 2), dtype=float) + EPSILON)
        return [(x - mean[:, None]) * (scale * inverse_std)[:, None] + bias[:, None], *statistics, mean, inverse_std]

    def cancels(outcome: Outcome) -> bool:
        """Far from 0 alone, and although the mean is right."""
        return offset > 0 and not outcome.fault and not outputs[3].wrong(outcome.results()[3], expected()[3]).any()

    return Call(
        [(N, C, S, EPSILON, FACTOR), Input("x", x), Input("scale", scale), Input("bias", bias), *outputs],
        expected,
        {
            "cancellation in the variance": cancels,
            "biased running variance": gives(biased),
            "epsilon outside the root": gives(epsilon_outside),
        },
    )


def backward(random: Random, N: int, C: int, S: int, offset: int = 0) -> Call:
    x = normal(random, N, C, S) + normal(random, 1, C, 1) + np.float32(offset)
    dy, scale = normal(random, N, C, S), normal(random, C)
    mean, variance = (scale, scale) if hollow(random) else (x.mean((0, 2), dtype=float), x.var((0, 2), dtype=float))
    mean, inverse_std = mean.astype(np.float32), (1 / np.sqrt(variance + EPSILON)).astype(np.float32)
    inputs = {"x": x, "dy": dy, "scale": scale, "saved_mean": mean, "saved_inverse_std": inverse_std}
    outputs = [Output("dx", {"n": N, "c": C, "s": S}, 1e-4 + 5e-6 * offset)]
    outputs += [Output(name, {"c": C}, rounding(N * S)) for name in ("dscale", "dbias")]
    return Call(
        [(N, C, S, EPSILON, FACTOR), *(Input(name, values) for name, values in inputs.items()), *outputs],
        lambda: tier0.batch_norm_backward(*inputs.values()),
    )


CASES = [dict(N=1, C=1, S=3), dict(N=2, C=3, S=5), dict(N=37, C=2, S=1), dict(N=3, C=5, S=401)]
CASES += [dict(N=4, C=3, S=150, offset=10_000)]
UNEVEN = [dict(N=1, C=1, S=200_003, uneven=True)]  # The product of two counts is too much for an int.
LARGE = [dict(N=290, C=2050, S=1023), dict(N=2, C=3, S=4_000_000)]
LONG = [dict(N=2, C=2050, S=3), dict(N=70_001, C=1, S=1), dict(N=1, C=1, S=70_001)]
LONGEST = dict(N=5, C=1, S=3_400_001, drift=1)  # Each of 256 threads counts past 65,535.
LIMITS = PARALLEL | {"longest_thread": 800}
COUNTED, TIMED = [dict(N=4, C=4, S=512)], dict(N=16, C=256, S=784)
TASKS = [
    Task(
        "batch_norm_forward", forward, CASES + UNEVEN, COUNTED, TIMED, large=LARGE, long=[*LONG, LONGEST], limits=LIMITS
    ),
    Task("batch_norm_backward", backward, CASES, COUNTED, TIMED, large=LARGE, long=LONG, limits=LIMITS),
]
