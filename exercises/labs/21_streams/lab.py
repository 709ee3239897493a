"""How lab 21 is judged. exercises/runner/work_graph.cpp follows the dependencies."""

import numpy as np
from checker import Array, Call, Outcome, Output, Random, Sign, Task, faults, normal, programs, tier0
from checker.measures import PARALLEL, Measure
from checker.programs import tally
from checker.signs import is_rubbish

REFUSED_CALLS = programs.REFUSED_CALLS
NEEDLESS_WAIT = (
    "Something waits for more than it must. An upload need wait only for the kernel that last read its buffer, so with "
    "one buffer the two take turns. The same holds for a kernel and a download, and for work that shares a stream."
)
MEASURES = {
    "pipeline_time": Measure(
        "the film's time on the model of a GPU: 3 if nothing overlaps, and nearly 1 if all does",
        lambda o: tally(o, "pipeline_time"),
        remark=lambda o: "" if why_serial(o) else NEEDLESS_WAIT,
    ),
    "frames_on_device": Measure(
        "the most device memory that was held at once, in frames",
        lambda o: tally(o, "device_bytes") / (4 * o.call.outputs[0].sizes["i"]),
    ),
    "leaks": programs.measure("leaks", "allocations, pins, streams and events that were not given back"),
}


def why_serial(outcome: Outcome) -> str:
    """The first that applies, since mending it comes first. The tallies are shares of all copies and kernels."""
    if tally(outcome, "pipeline_time") < 1.5:
        return ""
    causes = {
        "default stream": tally(outcome, "in_default_stream") > 0.2 and tally(outcome, "in_blocking_stream") > 0.5,
        "one stream": tally(outcome, "streams") == 1,
        "pageable memory": tally(outcome, "pageable") > 0.2,
        "host waits in the loop": tally(outcome, "finds_device_idle") > 0.2,
    }
    return next((name for name, applies in causes.items() if applies), "")


def is_serial_by(cause: str) -> Sign:
    return lambda outcome: why_serial(outcome) == cause


def smooth(random: Random, frames: int, n: int) -> Call:
    x = normal(random, frames, n)

    def expected() -> list[Array]:
        y = [np.zeros(n)]
        for frame in x:
            y.append(tier0.add(0.25 * frame, 0.75 * np.roll(y[-1], -1)))
        return [np.array(y[1:])]

    causes = ("pageable memory", "default stream", "one stream", "host waits in the loop")
    return Call(
        programs.arguments(x.size, x, Output("y", {"t": frames, "i": n}), frames, n),
        expected,
        {
            "data not waited for": faults("on_host", r"missing wait: \w+ reads"),
            "buffer reused too early": faults("on_host", r"missing wait: [\w ]+ writes .* may still be reading"),
            "first frame's past not cleared": lambda o: not o.fault and is_rubbish(o.results()[0][0]),
            **{cause: is_serial_by(cause) for cause in causes},
        },
    )


TASKS = [
    Task(
        "smooth",
        smooth,
        checked=[dict(frames=t, n=n) for t, n in ((1, 1), (2, 5), (7, 300), (13, 1301), (261, 33), (2, 270_001))],
        counted=[dict(frames=24, n=2048)],
        large=[dict(frames=270, n=1920 * 1080)],
        long=[dict(frames=10, n=1_900_001), dict(frames=66_000, n=2)],
        spread=[dict(frames=2, n=1920 * 1080)],
        limits={"busiest_block": PARALLEL["busiest_block"]},
        is_program=True,
    )
]
