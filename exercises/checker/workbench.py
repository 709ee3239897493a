"""A student's answer on one case of their own: `tierdnn lab run`, `debug` and `profile`. Nothing here is marked."""

import ast
import contextlib
import inspect
import os
import pathlib
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from checker import judge
from checker.calls import BadCase, Case, Line, Outcome, Task
from checker.cases import make_call, make_hollow_call
from checker.child import Rubbish, request_for
from checker.course import BadInput, Course, Lab
from checker.explain import describe_case, explain_outcome
from checker.judge import Judge, figure
from checker.skims import overflow
from checker.toolchain import BuildFailure
from checker.verdict import printable

# Beyond these, a case would take minutes under the checks.
MOST_BYTES, MOST_MULTIPLY_ADDS = 16 << 20, 50_000_000
SECONDS = 120
SKIM_NOTE = "This case is too large to run whole. The first, middle and last block of each launch ran, on zeros."
LONG_NOTE = "This case runs whole, but without the checks."
# gdb runs it whenever the program stops, since that may be deep inside the emulator.
SELECT_OWN_FRAME = """python
def select_own_frame(event):
    frame = gdb.newest_frame()
    while frame and not (frame.find_sal().symtab and frame.find_sal().symtab.filename.endswith(".cu")):
        frame = frame.older()
    if frame and frame != gdb.newest_frame():
        frame.select()
        gdb.execute("frame")
gdb.events.stop.connect(select_own_frame)
end
"""


def value_of(key: str, text: str, examples: Sequence[Any]) -> Any:
    """It must be like those of the lab's own cases."""
    for example in examples:
        if str(example).lower() == text.lower():
            return example
    if examples and all(isinstance(example, str | bool) for example in examples):
        choices = dict.fromkeys(map(str, [False, True] if isinstance(examples[0], bool) else examples))
        if text.title() in choices:
            return text.title() == "True"
        raise BadInput(f"{key} is '{text}', but must be one of {', '.join(choices)}")
    with contextlib.suppress(ValueError, SyntaxError):
        value = ast.literal_eval(text)
        is_size = bool(examples) and all(isinstance(example, int) for example in examples)
        if isinstance(value, int if is_size else int | float) and not (is_size and value < 0 <= min(examples)):
            return value
    raise BadInput(f"{key} is '{text}', but must be a number like {examples[-1] if examples else 1}")


def choose_case(lab: Lab, words: Sequence[str]) -> tuple[Task, Case]:
    """From `[FUNCTION] [KEY=VALUE ...]`. What must be given and is not comes from a case of the lab's."""
    tasks = {task.function: task for task in lab.tasks}
    name, *settings = words if words and "=" not in words[0] else [next(iter(tasks)), *words]
    if name not in tasks:
        raise BadInput(f"lab {lab.number} has no function {name}, but {', '.join(tasks)}")
    task = tasks[name]
    known = [*task.checked, *task.counted, *task.large, *task.long, *task.spread_cases]
    usual = (task.counted or task.checked)[0]
    _, *parameters = inspect.signature(task.make_call).parameters.values()
    keys = list(dict.fromkeys(key for case in known for key in case))
    keys += [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD and each.name not in keys]
    case = {}
    for key, is_pair, text in (setting.partition("=") for setting in settings):
        if key not in keys or not is_pair:
            raise BadInput(f"{name} takes {', '.join(keys)}, as in: {describe_case(usual)}")
        case[key] = value_of(key, text, [each[key] for each in known if key in each])
    if not case:
        return task, usual
    return task, case | {
        key: value for key, value in usual.items() if key not in case and all(key in each for each in known)
    }


def is_too_large(task: Task, case: Case) -> bool:
    """It also refuses a case that makes no sense."""
    if case in (*task.checked, *task.counted):
        return False
    try:
        call = make_hollow_call(task, case)
    except TypeError:  # This lab's arrays cannot be hollow.
        return False
    except (BadCase, ValueError, ZeroDivisionError) as error:
        raise BadInput(f"{task.function} cannot take {describe_case(case)}: {error}") from None
    if any(buffer.bytes() <= 0 for buffer in call.buffers):
        raise BadInput(f"{task.function} cannot take {describe_case(case)}: a tensor would be empty")
    if case not in task.large and any(buffer.bytes() > 4e9 for buffer in call.buffers):
        raise BadInput(f"{task.function} cannot take {describe_case(case)}: a tensor would have over 4 GB")
    is_skimmed = case in task.large or (case in task.spread_cases and bool(task.limits))
    return is_skimmed or call.tensor_bytes() > MOST_BYTES or call.multiply_adds > MOST_MULTIPLY_ADDS


class Bench:
    def __init__(self, its_judge: Judge, task: Task, case: Case, is_skim: bool, is_long: bool) -> None:
        self.judge, self.task, self.case = its_judge, task, case
        self.is_skim, self.is_long = is_skim and not is_long, is_long
        its_judge.checked.seconds, its_judge.checked.most_printed = SECONDS, -1

    def say(self, text: str) -> None:
        print(printable(self.judge.answer.as_known(text)), flush=True)

    def call(self, mode: str) -> tuple[Outcome, bool]:
        """Says what it printed, and whether it is right."""
        function = self.task.function
        self.say(
            f"{function} with {describe_case(self.case)}"
            + f"\n{SKIM_NOTE}" * self.is_skim
            + f"\n{LONG_NOTE}" * self.is_long
        )
        if self.is_long:
            self.judge.large.unchecked.most_printed = -1
            outcome = self.judge.large.run_long(self.task, self.case)
        elif self.is_skim:
            outcome = self.judge.large.skim(self.task, self.case)
        else:
            outcome = self.judge.sleuth.run(function, make_call(self.judge.course, self.task, self.case), mode)
        outcome.fault = outcome.fault or overflow(outcome)
        if outcome.printed:
            self.say(outcome.printed.removesuffix("\n"))
        outcome.printed = ""
        wanted = [] if self.is_skim else outcome.call.expected()
        if not outcome.fault and not outcome.unset_is_to_blame and (self.is_skim or outcome.matches(wanted)):
            self.say("The checks found nothing." if self.is_skim else "It agrees with tier 0.")
            return outcome, True
        self.judge.sleuth.find_blame(function, outcome)
        advice = self.judge.large.advice(self.task, outcome)
        self.say("It fails:\n" + explain_outcome(outcome, wanted, self.judge.answer) + advice)
        return outcome, False

    def run(self) -> bool:
        outcome, is_right = self.call("check")
        if not outcome.fault and not self.is_skim:
            for output, got, wanted in zip(outcome.call.outputs, outcome.results(), outcome.call.expected()):
                rows = {output.name: got} | ({} if is_right else {"tier 0": np.reshape(wanted, output.shape)})
                for name, values in rows.items():
                    self.say(f"{name} = " + np.array2string(values, 120, 5, threshold=64, prefix=f"{name} = "))
        return is_right

    def profile(self) -> bool:
        outcome, is_right = self.call("count")
        if outcome.fault:
            return False
        for line in dict.fromkeys(launch.line for launch in outcome.launches):
            own = [launch for launch in outcome.launches if launch.line == line]
            self.say("\n".join(["", *self.judge.answer.quote(line)]))
            self.say(f"  launches {len(own)}, blocks {sum(launch.blocks for launch in own):,}")
        for number in sorted({line.number for line in outcome.profile.lines}):
            events = [describe_line(line) for line in outcome.profile.lines if line.number == number]
            self.say("\n".join(["", *self.judge.answer.quote(number), *events]))
        self.say("")
        for name, limit in self.judge.budgets(self.task).items():
            measure = self.judge.lab.measures[name]
            if measure.skims if self.is_skim else name != "busiest_block":
                self.say(
                    f"{name} {figure(measure.of(outcome))} (limit {limit:g}, on the check's case): {measure.meaning}"
                )
        return is_right

    def debug(self, at_start: bool) -> bool:
        outcome, _ = self.call("check")
        answer = self.judge.answer
        request, script = answer.work / "request", answer.work / "commands"
        request.write_bytes(
            b"".join(request_for(self.task.function, outcome.call, "skim" if self.is_skim else "check", Rubbish()))
        )
        where, stops = self.stops(outcome, at_start)
        settings = ["confirm off", "print thread-events off", "print frame-arguments scalars", "breakpoint pending off"]
        settings.append("print elements 32")  # Or a shared tile would hide the other locals.
        script.write_text("\n".join([*(f"set {each}" for each in settings), *stops, SELECT_OWN_FRAME, "run", ""]))
        self.say(
            f"\ngdb stops {where}. Try `info locals`, `print threadIdx`, `next`, `break LINE if threadIdx.x == 5`, `continue` and `quit`.\n"
        )
        command = [
            "gdb",
            "-quiet",
            "-x",
            str(script),
            "--args",
            str(self.judge.checked.program),
            "--replay",
            str(request),
        ]
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for gdb.
        return subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=False).returncode == 0

    def stops(self, outcome: Outcome, at_start: bool) -> tuple[str, list[str]]:
        if outcome.unset_is_to_blame and outcome.unset_reads[0].line and not at_start:
            return "at each first read of something uninitialised", ["break simt::checked::Rubbish::note_read"]
        if (
            outcome.fault
            and outcome.fault.kind not in ("grid_too_small", "index_too_narrow", "int_overflow", "timeout")
            and not at_start
        ):
            return "at the fault", ["tbreak simt::checked::Checker::fault", "tcatch throw"]
        source = self.judge.answer.source
        kernels = dict.fromkeys(function.name for function in source.functions if function.side == "kernel")
        if not kernels:
            return f"in {self.task.function}", [f"tbreak {self.task.function}"]
        firsts = [source.tokens[function.body[1]].line for function in source.functions if function.side == "kernel"]
        return "in the first thread of each kernel", [f"tbreak {self.judge.answer.copy.name}:{line}" for line in firsts]


def describe_line(line: Line) -> str:
    text = f"  {line.event.replace('_', ' '):14}{line.requests:10,.0f} requests"
    if line.event != "barrier":
        text += f", of {line.lanes / line.requests:.3g} lanes"
    if line.ideal:
        unit = "sectors" if line.event.startswith("global") else "passes"
        text += f" and {line.transactions / line.requests:.3g} {unit}, where {line.ideal / line.requests:.3g} would do"
    return text


@contextlib.contextmanager
def opened(course: Course, lab: Lab, file: pathlib.Path, words: Sequence[str], verb: str) -> Iterator[Bench]:
    if verb == "debug" and not shutil.which("gdb"):
        raise BadInput("gdb is not installed; on Debian or Ubuntu, `sudo apt install gdb` does that")
    task, case = choose_case(lab, words)
    is_skim = is_too_large(task, case)
    with judge.judging(course, lab, file, for_debugger=verb == "debug") as its_judge:
        yield Bench(its_judge, task, case, is_skim, is_long=verb == "run" and case in task.long)


def try_case(course: Course, lab: Lab, file: pathlib.Path, words: Sequence[str], verb: str, at_start: bool) -> bool:
    """Returns whether it is right, or for `debug` whether gdb could run."""
    try:
        with opened(course, lab, file, words, verb) as bench:
            return bench.debug(at_start) if verb == "debug" else bench.run() if verb == "run" else bench.profile()
    except BuildFailure as failure:
        print(printable(f"It does not build:\n{failure}"))
        return False
    except BadCase as error:
        raise BadInput(f"that case cannot be used: {error}") from None
