"""How lab 5 is judged."""

from checker import PARALLEL, Call, Input, Outcome, Output, Random, Task, faults, normal, races_in_shared, tier0


def serialises_a_warp(outcome: Outcome) -> bool:
    return any(line.transactions >= 16 * line.ideal for line in outcome.profile.of("shared_load", "shared_store"))


def nchw_to_nhwc(random: Random, N: int, C: int, S: int) -> Call:
    x = normal(random, N, C, 1, S)
    return Call(
        [N, C, S, Input("x", x), Output("y", {"n": N, "s": S, "c": C}, tolerance=0)],
        lambda: [tier0.to_nhwc(x)],
        {
            "missing barrier": races_in_shared(after_a_barrier=False),
            "unpadded tile": serialises_a_warp,
            "return before a barrier": faults("return_before_barrier"),
        },
    )


SIZES = [(1, 2, 3), (1, 32, 32), (3, 33, 31), (2, 7, 100), (1, 64, 17), (1, 17, 64)]
TASKS = [
    Task(
        "nchw_to_nhwc",
        nchw_to_nhwc,
        checked=[dict(N=N, C=C, S=S) for N, C, S in SIZES],
        counted=[dict(N=1, C=64, S=128)],
        timed=dict(N=16, C=128, S=3136),
        large=[dict(N=24, C=3, S=3840 * 2160), dict(N=6000, C=2050, S=49)],
        long=[dict(N=257, C=259, S=2), dict(N=1, C=3, S=70_001), dict(N=1, C=127, S=135_001)],
        limits=PARALLEL,
        given=True,
    )
]
