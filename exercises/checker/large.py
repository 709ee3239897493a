"""What only large inputs bring out. Every answer is skimmed. One that has something narrow gets two more tests.

Its *twin* is a copy with wider types. If both are right on small cases, but the blocks of a skim go to different elements,
then an index has outgrown its type. And the *long* cases run whole, without the checks, so that their values are compared.
"""

import contextlib
import functools
import textwrap
from collections.abc import Callable, Collection, Iterator

import numpy as np

from checker.answer import Answer
from checker.calls import Case, Fault, Footprint, Outcome, Task
from checker.cases import make_call, make_hollow_call
from checker.child import Child
from checker.course import Course
from checker.narrow import Narrow
from checker.skims import one_short, overflow, shortfall
from checker.toolchain import BuildFailure

LONG_MEMORY_FACTOR = 3
# Long sums round more, and what is looked for here is far beyond that.
LONG_TOLERANCE_FACTOR = 10
SUSPECTS_SHOWN = 5
SIGNS_IN_A_SKIM = ("index_too_narrow", "out_of_bounds", "refused_launch", "grid_too_small", "race", "crash", "on_host")

Differ = Callable[[Footprint, Footprint], bool]


def differ_at_all(own: Footprint, twin: Footprint) -> bool:
    return own != twin


def differ_in_shape(own: Footprint, twin: Footprint) -> bool:
    """A block's share of the work may round either way, but an index that rounds leaves holes, or strays."""
    return own.runs != twin.runs or not 7 / 8 < own.bytes / twin.bytes < 8 / 7


def falls_behind(own: Footprint, twin: Footprint) -> bool:
    """For blocks that were cut short, and have got only about equally far."""
    return own.bytes < 0.6 * twin.bytes


def strayed_in(own: Outcome, twin: Outcome, differ: Differ) -> Footprint | None:
    """One of the twin's that the answer lacks. Allocations have no names, so any of that name may be its like."""
    for wanted in twin.footprints:
        if wanted.launch > min(len(own.launches), len(twin.launches)):
            break
        likes = [each for each in own.footprints if each.use == wanted.use]
        if any(run.launches[wanted.launch - 1].cut_short for run in (own, twin)):
            if likes and all(falls_behind(each, wanted) for each in likes):
                return wanted
        elif all(differ(each, wanted) for each in likes):
            return wanted
    return None


class LargeCases:
    def __init__(self, course: Course, answer: Answer, checked: Child) -> None:
        self.course, self.answer, self.checked = course, answer, checked
        self.children: list[Child] = []
        self.seconds_spent = 0.0

    def stop(self) -> None:
        for child in self.children:
            child.stop()

    @functools.cached_property
    def narrow(self) -> Narrow:
        return Narrow(self.answer)

    def child_for(self, answer: Answer, is_checked: bool) -> Child:
        program = answer.build(self.course) if is_checked else answer.build_unchecked(self.course)
        self.children.append(child := Child(self.course, program, on_gpu=False, user=self.checked.user))
        if not is_checked:
            child.megabytes *= LONG_MEMORY_FACTOR
        return child

    def make_twins(self, lines: Collection[int], is_checked: bool) -> Iterator[tuple[Child, Differ]]:
        texts = self.narrow.with_ints(lines), self.narrow.with_doubles(lines)
        for text, differ in zip(texts, (differ_at_all, differ_in_shape if self.narrow.divides else differ_at_all)):
            if text:
                with contextlib.suppress(BuildFailure):  # The wider type does not fit in everywhere.
                    yield self.child_for(self.answer.variant(text), is_checked), differ

    @functools.cached_property
    def twins(self) -> list[tuple[Child, Differ]]:
        return list(self.make_twins(self.narrow.suspects, is_checked=True))

    @functools.cached_property
    def unchecked(self) -> Child:
        return self.child_for(self.answer, is_checked=False)

    @staticmethod
    def skim_in(child: Child, task: Task, case: Case, mode: str) -> Outcome:
        outcome = child.run(task.function, make_hollow_call(task, case), mode)
        outcome.is_skim = True
        if task.is_program:
            child.stop()  # Its allocations may be left, and are huge.
            # Its host arrays are not there, and it has little memory. Only a full stack is surely its own fault.
            if (fault := outcome.fault) and fault.kind in ("crash", "timeout") and "stack is full" not in fault.report:
                outcome.fault, outcome.ended_early = None, True
        return outcome

    def skim(self, task: Task, case: Case) -> Outcome:
        outcome = self.skim_in(self.checked, task, case, "skim")
        outcome.fault = outcome.fault or overflow(outcome) or shortfall(outcome) or one_short(outcome)
        outcome.fault = outcome.fault or task.judge_skim(outcome)
        if not outcome.fault and case in task.large:
            outcome.fault = self.unlike_its_twin(task, case)
        return outcome

    def unlike_its_twin(self, task: Task, case: Case) -> Fault | None:
        own = self.skim_in(self.checked, task, case, "trace") if self.twins else None

        def stray_from(twin: Child, differ: Differ) -> Footprint | None:
            wide = self.skim_in(twin, task, case, "trace")
            return strayed_in(own, wide, differ) if own and not own.fault and not wide.fault else None

        def is_at_fault(line: int) -> bool:
            return any(stray_from(*twin) for twin in self.make_twins([line], is_checked=True))

        for twin, differ in self.twins:
            if (stray := stray_from(twin, differ)) and self.is_right_when_small(twin, task):
                name = stray.buffer or "device memory"
                report = f"An index has outgrown its type: with a wider one, blocks go to other elements of {name}."
                line = next(filter(is_at_fault, list(self.narrow.suspects)[:SUSPECTS_SHOWN]), 0)
                return Fault("index_too_narrow", report, "", line)
        return None

    def is_right_when_small(self, twin: Child, task: Task) -> bool:
        """Otherwise the answer wraps a number around on purpose."""
        calls = (make_call(self.course, task, case) for case in (*task.checked, *task.counted))
        return all(twin.run(task.function, call).has_right_values() for call in calls)

    def long_cases(self, task: Task, skims: list[Outcome]) -> list[Case]:
        """Ints alone need none, since the skims find those that overflow."""
        blocks = max((launch.blocks for skim in skims for launch in skim.launches), default=0)
        cases = [case for case in task.long if task.needs_long(case, blocks)]
        return cases if cases and self.narrow.suspects else []

    def run_long(self, task: Task, case: Case) -> Outcome:
        call = make_call(self.course, task, case)
        for output in call.outputs:
            output.tolerance *= LONG_TOLERANCE_FACTOR
        outcome = self.unchecked.run(task.function, call)
        outcome.is_long = True
        return outcome

    def run_if_quick(self, task: Task, case: Case) -> Outcome | None:
        """None if there is no time for it, which says nothing against the answer."""
        if (seconds_left := task.long_seconds - self.seconds_spent) < 1:
            return None
        self.unchecked.seconds = seconds_left
        outcome = self.run_long(task, case)
        self.seconds_spent += outcome.processor_seconds
        if not outcome.fault or outcome.fault.kind != "timeout":
            return outcome
        for twin, _ in self.make_twins(self.narrow.suspects, is_checked=False):
            twin.seconds = self.unchecked.seconds / 3
            if twin.run(task.function, outcome.call).has_right_values():
                outcome.fault = Fault("endless", "It does not end, although it does with wider types.")
                return outcome
        return None

    def may_be_too_narrow(self, task: Task, failure: Outcome) -> bool:
        if failure.is_skim:
            return failure.fault is not None and failure.fault.kind in SIGNS_IN_A_SKIM
        if failure.fault and failure.fault.kind == "timeout" and not failure.is_long:
            return False  # The twin might take as long again.
        if failure.is_long or any(twin.run(task.function, failure.call).has_right_values() for twin, _ in self.twins):
            return True
        # Ints that are large enough to tell a narrow type from a wide one.
        return not failure.fault and any(
            got.dtype.kind in "iu" and np.abs(wanted).max() > 2**15
            for got, wanted in zip(failure.results(), failure.call.expected())
        )

    def advice(self, task: Task, failure: Outcome) -> str:
        """Lines to add to the report of a case that has failed."""
        fault, suspects = failure.fault, self.narrow.suspects
        if not suspects or not self.may_be_too_narrow(task, failure):
            return ""
        if fault and fault.kind == "index_too_narrow" and fault.line:
            lines, shown = [], [fault.line]
        else:
            lines, shown = ["Look for a number that is too large for its type here:"], [*suspects][:SUSPECTS_SHOWN]
            lines += ["  " + text for line in sorted(shown) for text in self.answer.quote(line)]
        lines += [*dict.fromkeys(suspects[line] for line in shown), "Keep indices and counts in ints."]
        return "\n" + textwrap.indent("\n".join(lines), "  ")
