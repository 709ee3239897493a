"""Checks one file: its results under the emulator's checks, then its counts, then on a GPU its time."""

import concurrent.futures
import contextlib
import functools
import math
import pathlib
import tempfile
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from checker import tier0, toolchain
from checker.calls import Call, Case, Outcome, Task
from checker.child import Child
from checker.course import Course, Lab
from checker.explain import describe_case, explain_line, explain_outcome
from checker.measures import badness
from checker.signs import name_mistake
from checker.toolchain import BuildFailure
from checker.verdict import Finding, Verdict

# These take long, or would only come again.
FATAL = ("crash", "timeout", "endless")


def make_call(course: Course, task: Task, case: Case) -> Call:
    """The same seed, function and case always give the same inputs."""
    name = f"{task.function} {describe_case(case)}"
    return task.make_call(np.random.default_rng([course.seed, zlib.crc32(name.encode())]), **case)


class Judge:
    def __init__(self, course: Course, lab: Lab, file: pathlib.Path, work: pathlib.Path, user: str | None) -> None:
        self.course, self.lab, self.file, self.work = course, lab, file, work
        self.checked = Child(course, toolchain.build_checked(course, lab, file, work), on_gpu=False, user=user)
        self.gpu = Child(course, work / "gpu", on_gpu=True, user=user)
        self.model = self.gpu if file == lab.solution else Child(course, work / "model", on_gpu=True, user=user)

    def findings(self, task: Task) -> list[Finding]:
        found = [self.compare(task, "correct", self.checked)]
        if task.left_out:
            found.append(Finding(task.function, "correct", "skipped", task.left_out, possible=False))
        is_right = found[0].status == "passed"
        not_yet = "it must be correct first"
        if task.counted and self.budgets(task):
            found.append(self.count(task) if is_right else Finding(task.function, "counted", "skipped", not_yet))
        if reason := self.why_no_gpu():
            return [*found, Finding(task.function, "gpu", "skipped", reason, possible=False)]
        return [*found, *(self.on_gpu(task) if is_right else [Finding(task.function, "gpu", "skipped", not_yet)])]

    def compare(self, task: Task, part: str, child: Child) -> Finding:
        calls = [(case, make_call(self.course, task, case)) for case in task.checked]
        failures: list[tuple[Case, Outcome]] = []
        for case, call in sorted(calls, key=lambda pair: pair[1].tensor_bytes()):
            outcome = child.run(task.function, call)
            if not outcome.matches(call.expected()):
                failures.append((case, outcome))
            if outcome.fault and outcome.fault.kind in FATAL:
                break
        if not failures:
            return Finding(task.function, part, "passed", f"{len(calls)} cases agree with tier 0")
        return self.wrong(task, part, failures)

    def wrong(self, task: Task, part: str, failures: Sequence[tuple[Case, Outcome]]) -> Finding:
        case, outcome = failures[0]
        details = f"The smallest case that fails is {task.function} with {describe_case(case)}:\n"
        details += explain_outcome(outcome, outcome.call.expected(), self.file)
        summary = outcome.fault.kind.replace("_", " ") if outcome.fault else "wrong result"
        mistake = name_mistake([outcome for _, outcome in failures])
        return Finding(task.function, part, "failed", f"{summary} with {describe_case(case)}", details, mistake)

    def budgets(self, task: Task) -> dict[str, float]:
        return {name: limit for name, limit in self.lab.limits_of(task.function).items() if name != "time_ratio"}

    def count(self, task: Task) -> Finding:
        budgets, measures = self.budgets(task), self.lab.measures
        runs: list[tuple[Case, Outcome]] = []
        for case in task.counted:
            call = make_call(self.course, task, case)
            runs.append((case, self.checked.run(task.function, call, "count")))
            if not runs[-1][1].matches(call.expected()):
                return self.wrong(task, "counted", runs[-1:])

        measured = {name: max(measures[name].of(outcome) for _, outcome in runs) for name in budgets}
        summary = ", ".join(f"{name} {measured[name]:.3g} (limit {limit:g})" for name, limit in budgets.items())
        finite = {name: value for name, value in measured.items() if math.isfinite(value)}
        for name, limit in budgets.items():
            measure = measures[name]
            if over := [(case, outcome) for case, outcome in runs if not measure.of(outcome) <= limit]:
                case, outcome = max(over, key=lambda run: measure.of(run[1]))
                details = f"{task.function} is right, but over its budget with {describe_case(case)}:\n"
                details += f"  {name} is {measure.of(outcome):.3g}, and may be {limit:g}. It is {measure.meaning}."
                if line := measure.worst_line(outcome):
                    details += "\n" + explain_line(line, self.file, measure.blame is badness)
                mistake = name_mistake([outcome for _, outcome in over])
                return Finding(task.function, "counted", "failed", summary, details, mistake, finite)
        return Finding(task.function, "counted", "passed", summary, measured=finite)

    def why_no_gpu(self) -> str:
        if self.course.weights["gpu"] == 0:
            return "this course does not use one"
        return "" if toolchain.settings()["nvcc"] and tier0.uses_gpu() else "no GPU is in use"

    @functools.cached_property
    def gpu_build(self) -> str | BuildFailure:
        """Builds the student's file and the model answer side by side. Gives nvcc's warning on the former."""
        with concurrent.futures.ThreadPoolExecutor() as pool:
            own = pool.submit(toolchain.build_for_gpu, self.lab, self.file, self.gpu.program)
            if self.model is not self.gpu and self.lab.solution.exists() and any(task.timed for task in self.lab.tasks):
                toolchain.build_for_gpu(self.lab, self.lab.solution, self.model.program)
            try:
                return own.result()
            except BuildFailure as failure:
                return failure

    def on_gpu(self, task: Task) -> list[Finding]:
        if isinstance(self.gpu_build, BuildFailure):
            return [Finding(task.function, "gpu", "failed", "nvcc refuses it", str(self.gpu_build))]
        right = self.compare(task, "gpu", self.gpu)
        right.summary += self.gpu_build
        return [right, self.time(task, task.timed)] if task.timed and right.status == "passed" else [right]

    def time(self, task: Task, case: Case, tries: int = 3) -> Finding:
        call = make_call(self.course, task, case)
        own = self.gpu.run(task.function, call, "time")
        heading = f"{task.function} with {describe_case(case)}, on the GPU:\n"
        if own.fault:
            return Finding(task.function, "gpu", "failed", "it fails", heading + explain_outcome(own, [], self.file))
        took = f"{1e6 * own.seconds:.1f} us"
        limit = self.lab.limits_of(task.function).get("time_ratio")
        if not self.lab.solution.exists() or limit is None:
            reason = "the course sets no time_ratio" if limit is None else "this edition has no model answer to race"
            return Finding(task.function, "gpu", "skipped", f"{took}, but {reason}", possible=False)
        model = self.model.run(task.function, call, "time")
        if model.fault:
            reason = f"{took}, but the model answer cannot run here: {model.fault.report}"
            return Finding(task.function, "gpu", "skipped", reason, possible=False)
        if not own.matches(model.results()):  # Tier 0 would take minutes at this size.
            details = heading + explain_outcome(own, model.results(), self.file, "the model answer")
            return Finding(task.function, "gpu", "failed", "wrong result at the timed size", details)
        ratio = own.seconds / model.seconds
        if ratio > limit and tries > 1:  # Another program may have had the GPU for a moment.
            return self.time(task, case, tries - 1)
        summary = f"{took}, which is {ratio:.2f} times the model answer's (limit {limit:g})"
        status, details = ("passed", "") if ratio <= limit else ("failed", f"{heading}  It takes {summary}.")
        measured = {"seconds": own.seconds, "time_ratio": ratio}
        return Finding(task.function, "gpu", status, summary, details, measured=measured)


def not_built(course: Course, lab: Lab, file: pathlib.Path, summary: str, details: str) -> Verdict:
    return Verdict(course, lab, file, [Finding(lab.file.name, "build", "failed", summary, details)])


@contextlib.contextmanager
def judging(course: Course, lab: Lab, file: pathlib.Path, user: str | None = None) -> Iterator[Judge]:
    """`user` is the account for the student's program, if not our own."""
    with tempfile.TemporaryDirectory(prefix="tierdnn-lab-") as work, np.errstate(all="ignore"):
        if user:
            pathlib.Path(work).chmod(0o755)
        judge = Judge(course, lab, file, pathlib.Path(work), user)
        try:
            yield judge
        finally:
            for child in (judge.checked, judge.gpu, judge.model):
                child.stop()


def gives_right_results(course: Course, lab: Lab, file: pathlib.Path) -> bool:
    with judging(course, lab, file) as judge:
        return all(judge.compare(task, "correct", judge.checked).status == "passed" for task in lab.tasks)


def check(course: Course, lab: Lab, file: pathlib.Path, user: str | None = None) -> Verdict:
    try:
        with judging(course, lab, file, user) as judge:
            return Verdict(course, lab, file, [finding for task in lab.tasks for finding in judge.findings(task)])
    except BuildFailure as failure:
        return not_built(course, lab, file, "it does not build", str(failure))
