"""How lab 18 is judged. exercises/runner/program_on_emulator.cpp makes the calls fail, and does the counting."""

import re

import numpy as np
from checker import HUGE, PAST_A_FLOAT, Array, Call, Outcome, Output, Random, Task, normal, programs, tier0
from checker.signs import Sign, any_of, faults, gives, is_rubbish, only_if

REFUSED_CALLS = programs.REFUSED_CALLS
MEASURES = {
    "missed_errors": programs.measure("missed_errors", "failures whose error was not returned"),
    "leaks": programs.measure("leaks", "allocations that were not given back, over all runs"),
}
A = 1.5


def remarks(name: str, pattern: str) -> Sign:
    return lambda outcome: re.match(pattern, programs.remark(outcome, name)) is not None


def ends_the_program(outcome: Outcome) -> bool:
    return not outcome.unset_is_to_blame and any_of(faults("crash", "status|Abort"), faults("exception"))(outcome)


def saxpy(random: Random, n: int, with_errors: bool = False) -> Call:
    x, y = normal(random, max(n, 1)), normal(random, max(n, 1))  # No array of the checker's is empty.
    output = Output("y", {"i": len(y)}, before=y)

    def up_to(count: int) -> list[Array]:
        return [np.where(np.arange(len(y)) < count, tier0.add(A * x, y), y)]

    def copies_a_quarter(outcome: Outcome) -> bool:
        """Going up, that leaves rubbish in the rest. Coming down, it leaves the rest as it was."""
        if outcome.fault:
            return False
        got, rest = outcome.results()[0], slice(n // 4 + 1, None)
        starts_right = not output.wrong(got, up_to(n)[0])[: n // 4].any()
        return starts_right and (is_rubbish(got[rest]) or bool((got[rest] == y[rest]).all()))

    no_blocks = faults("refused_launch", r"\(0, ?1, ?1\)")
    whole_blocks = (gives(lambda size=size: up_to(n // size * size)) for size in (32, 64, 128, 256, 512, 1024))
    leaves_the_rest_alone = any_of(no_blocks, *whole_blocks)
    is_past_the_end = faults("out_of_bounds", rf"\({4 * n} bytes")
    return Call(
        programs.arguments(n, x, output, n, A, with_errors=with_errors),
        lambda: up_to(n),
        {
            "host pointer in a kernel": faults("out_of_bounds", "a host pointer"),
            "device pointer on the host": faults("on_host", "device memory used on the host"),
            "elements for bytes": any_of(
                faults("out_of_bounds", rf"\({n} bytes"), faults("on_host", rf"\({n} bytes"), copies_a_quarter
            ),
            "wrong direction": faults("on_host", "wrong direction"),
            "no guard": is_past_the_end,
            "blocks rounded down": only_if(n > 0, leaves_the_rest_alone),
            "launch of no blocks": only_if(n == 0, no_blocks),
            "block too large": only_if(n > 1024, faults("refused_launch")),
            "input not uploaded": lambda outcome: not outcome.fault and is_rubbish(outcome.results()[0]),
            "result not copied back": gives(lambda: [y]),
            "launch not checked": remarks("missed_errors", "When the launch .* returns cudaSuccess"),
            "call not checked": remarks("missed_errors", "When (?!the launch)"),
            "ends the program": only_if(with_errors, ends_the_program),
            "leak after an error": remarks("leaks", "When"),
        },
    )


TASKS = [
    Task(
        "saxpy",
        saxpy,
        checked=[dict(n=n) for n in (0, 1, 1000, 2048, 1_100_003)],
        counted=[dict(n=65536), dict(n=1024, with_errors=True)],
        large=[dict(n=n) for n in HUGE],
        long=[dict(n=PAST_A_FLOAT)],
        is_program=True,
    )
]
