"""Checks one file: its results under the emulator's checks, then its counts, then on a GPU its time."""

import contextlib
import math
import pathlib
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np

from checker.answer import Answer
from checker.calls import Case, Outcome, Task
from checker.cases import make_call
from checker.child import Child
from checker.course import Course, Lab
from checker.explain import describe_case, explain_line, explain_outcome, first_lines
from checker.gpu import Gpu
from checker.large import LargeCases
from checker.measures import badness
from checker.signs import name_mistake
from checker.skims import overflow
from checker.toolchain import BuildFailure
from checker.unset import Sleuth
from checker.verdict import Finding, Verdict

# These take long, or would only come again.
FATAL = ("crash", "timeout", "endless")

Run = tuple[Case, Outcome]


def words_of(case: Case) -> list[str]:
    return [f"{key}={value}" for key, value in case.items()]


class Judge:
    def __init__(self, course: Course, lab: Lab, answer: Answer, program: pathlib.Path, user: str | None) -> None:
        self.course, self.lab, self.answer = course, lab, answer
        self.checked = Child(course, program, on_gpu=False, user=user)
        self.sleuth = Sleuth(self.checked, answer.source.unset)
        self.large = LargeCases(course, answer, self.checked)
        self.gpu = Gpu(course, lab, answer, user)

    def findings(self, task: Task) -> list[Finding]:
        def not_yet(part: str) -> Finding:
            reason = "it must be within its budget first" if is_right else "it must be correct first"
            return Finding(task.function, part, "skipped", reason)

        found = [self.check_results(task)]
        if task.left_out:
            found.append(Finding(task.function, "correct", "skipped", task.left_out, possible=False))
        may_go_on = is_right = found[0].status == "passed"
        if self.budgets(task):
            found.append(self.count(task) if is_right else not_yet("counted"))
            if task.given and self.course.weights["counted"] > 0:
                found[0].earns, may_go_on = False, found[-1].status == "passed"
        if reason := self.gpu.why_not():
            found.append(Finding(task.function, "gpu", "skipped", reason, possible=False))
        else:
            found += self.on_gpu(task) if may_go_on else [not_yet("gpu")]
        for finding in found:
            finding.details = self.answer.as_known(finding.details)
        return found

    def compare(self, task: Task, part: str, runner: Child | Sleuth) -> Finding:
        calls = [(case, make_call(self.course, task, case)) for case in task.checked]
        failures: list[Run] = []
        printed = ""
        for case, call in sorted(calls, key=lambda pair: pair[1].tensor_bytes()):
            outcome = runner.run(task.function, call)
            outcome.fault = outcome.fault or overflow(outcome)
            if outcome.unset_is_to_blame or not outcome.matches(call.expected()):
                failures.append((case, outcome))
            if outcome.printed and not printed:
                heading = f"{task.function} with {describe_case(case)} printed:"
                printed = "\n".join([heading, *first_lines(outcome.printed)])
            if outcome.fault and outcome.fault.kind in FATAL:
                break
        if failures:
            return self.wrong(task, part, failures)
        printed = printed if part == "correct" else ""
        agree = "1 case agrees" if len(calls) == 1 else f"{len(calls)} cases agree"
        return Finding(task.function, part, "passed", f"{agree} with tier 0", printed=printed)

    def check_results(self, task: Task) -> Finding:
        found = self.compare(task, "correct", self.sleuth)
        if found.status != "passed":
            return found
        if fault := task.judge_text(self.answer.source):
            details = "\n  ".join(
                [
                    f"{task.function} is right here, but may not be on a GPU:",
                    *fault.report.splitlines(),
                    *self.answer.quote(fault.line),
                ]
            )
            return Finding(task.function, "correct", "failed", fault.title, details)
        skims = []
        for case in task.large:
            skims.append(outcome := self.large.skim(task, case))
            if outcome.fault:
                return self.wrong(task, "correct", [(case, outcome)])
        left_out = 0
        for case in (long_cases := self.large.long_cases(task, skims)):
            if (whole := self.large.run_if_quick(task, case)) is None:
                left_out += 1
            elif not whole.has_right_values():
                return self.wrong(task, "correct", [(case, whole)])
        if count := len(skims) + len(long_cases) - left_out:
            found.summary += f", and {count} large case{'s run' if count > 1 else ' runs'}"
        found.summary += f" ({left_out} more would take too long)" * bool(left_out)
        return found

    def wrong(self, task: Task, part: str, failures: Sequence[Run]) -> Finding:
        case, outcome = failures[0]
        if part != "gpu":
            self.sleuth.find_blame(task.function, outcome)
        opening = "Small cases are right, but not" if outcome.is_large else "The smallest case that fails is"
        details = f"{opening} {task.function} with {describe_case(case)}:\n"
        details += explain_outcome(outcome, [] if outcome.fault else outcome.call.expected(), self.answer)
        details += self.large.advice(task, outcome) if part != "gpu" else ""
        what = outcome.fault.title if outcome.fault else "wrong result"
        summary = f"{'uninitialised read' if outcome.unset_is_to_blame else what} with {describe_case(case)}"
        mistake = None if outcome.is_large else name_mistake([outcome for _, outcome in failures])
        has_counts = not outcome.fault and not outcome.is_long
        return Finding(
            task.function, part, "failed", summary, details, mistake, case=words_of(case), has_counts=has_counts
        )

    def budgets(self, task: Task) -> dict[str, float]:
        """A function without counted cases has only those that lab.py gives it."""
        limits = {name: limit for name, limit in self.lab.limits_of(task.function).items() if name != "time_ratio"}
        if not task.counted:
            limits = {name: limits[name] for name in task.limits if f"{task.function}.{name}" in self.lab.limits}
        return limits | {name: limit for name, limit in task.limits.items() if name not in limits}

    def count(self, task: Task) -> Finding:
        budgets, measures = self.budgets(task), self.lab.measures
        runs: list[Run] = []
        for case in task.counted:
            call = make_call(self.course, task, case)
            runs.append((case, outcome := self.sleuth.run(task.function, call, "count")))
            if outcome.unset_is_to_blame or not outcome.matches(call.expected()):
                return self.wrong(task, "counted", runs[-1:])
        if any(measures[name].skims for name in budgets if name in task.limits or name == "busiest_block"):
            for case in task.spread_cases:
                runs.append((case, outcome := self.large.skim(task, case)))
                if outcome.fault:
                    return self.wrong(task, "counted", runs[-1:])

        def runs_for(name: str) -> list[Run]:
            return [run for run in runs if measures[name].skims or not run[1].is_skim]

        measured = {
            name: max((measures[name].of(outcome) for _, outcome in runs_for(name)), default=0) for name in budgets
        }
        summary = ", ".join(f"{name} {figure(measured[name])} (limit {limit:g})" for name, limit in budgets.items())
        finite = {name: value for name, value in measured.items() if math.isfinite(value)}
        for name, limit in budgets.items():
            measure = measures[name]
            if over := [(case, outcome) for case, outcome in runs_for(name) if not measure.of(outcome) <= limit]:
                case, outcome = max(over, key=lambda run: measure.of(run[1]))
                value = "at least " * (outcome.ended_early and name == "launches") + figure(measure.of(outcome))
                details = f"{task.function} is right, but over its budget with {describe_case(case)}:\n"
                details += f"  {name} is {value}, and may be {limit:g}. It is {measure.meaning}."
                if remark := measure.remark(outcome):
                    details += "\n  " + remark
                if line := measure.worst_line(outcome):
                    details += "\n" + explain_line(line, self.answer, measure.blame is badness)
                details += "".join("\n  " + text for text in self.answer.quote(measure.place(outcome)))
                mistake = None if measure.skims else name_mistake([outcome for _, outcome in over])
                return Finding(
                    task.function, "counted", "failed", summary, details, mistake, finite, case=words_of(case)
                )
        return Finding(task.function, "counted", "passed", summary, measured=finite)

    def on_gpu(self, task: Task) -> list[Finding]:
        if failure := self.gpu.failure_to_build(task):
            return [failure]
        right = self.compare(task, "gpu", self.gpu.own)
        right.summary += self.gpu.warning()
        if not task.timed or right.status != "passed":
            return [right]
        return [right, self.gpu.time(task, task.timed, make_call(self.course, task, task.timed))]


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


def not_built(course: Course, lab: Lab, file: pathlib.Path, summary: str, details: str) -> Verdict:
    return Verdict(course, lab, file, [Finding(lab.file.name, "build", "failed", summary, details)])


@contextlib.contextmanager
def judging(
    course: Course, lab: Lab, file: pathlib.Path, user: str | None = None, for_debugger: bool = False
) -> Iterator[Judge]:
    """`user` is the account for the student's program, if not our own."""
    with tempfile.TemporaryDirectory(prefix="tierdnn-lab-") as work, np.errstate(all="ignore"):
        if user:
            pathlib.Path(work).chmod(0o755)
        answer = Answer(lab, file, pathlib.Path(work))
        judge = Judge(course, lab, answer, answer.build(course, for_debugger), user)
        try:
            yield judge
        finally:
            for child in (judge.checked, judge.large, judge.gpu.own, judge.gpu.model):
                child.stop()


def gives_right_results(course: Course, lab: Lab, file: pathlib.Path) -> bool:
    with judging(course, lab, file) as judge:
        return all(judge.compare(task, "correct", judge.sleuth).status == "passed" for task in lab.tasks)


def check(course: Course, lab: Lab, file: pathlib.Path, user: str | None = None) -> Verdict:
    try:
        with judging(course, lab, file, user) as judge:
            return Verdict(course, lab, file, [finding for task in lab.tasks for finding in judge.findings(task)])
    except BuildFailure as failure:
        return not_built(course, lab, file, "it does not build", str(failure))
