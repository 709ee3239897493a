"""What a check found, and how it is shown."""

import dataclasses
import os
import pathlib
import re
import shlex
import sys
from typing import Any

from checker.course import DEFAULT_COURSE, PARTS, Course, Lab

JSON_FORMAT = 1
LABELS = {"passed": "[pass]", "failed": "[FAIL]", "skipped": "[skipped]"}
COLOURS = {"passed": 32, "failed": 31, "skipped": 33}


def printable(text: str) -> str:
    """Students' names and messages, without what a terminal would obey or XML cannot hold."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def shown(path: pathlib.Path) -> str:
    here = pathlib.Path.cwd()
    return str(path.relative_to(here) if here in path.parents else path)


def command() -> str:
    """As the user typed it."""
    return shlex.quote(os.environ.get("TIERDNN_LAB_COMMAND", "tierdnn")) + " lab"


@dataclasses.dataclass
class Finding:
    """One part of the check, on one function."""

    function: str
    part: str
    status: str  # passed, failed or skipped
    summary: str
    details: str = ""
    mistake: str | None = None
    measured: dict[str, float] = dataclasses.field(default_factory=dict)
    possible: bool = True  # A part that cannot be run here is left out of the score, and earns nothing.
    earns: bool = True  # A part that the starter passes is left out of the score too, but must still be passed.
    case: list[str] = dataclasses.field(default_factory=list)  # That failed, as `tierdnn lab run` takes it.
    has_counts: bool = True  # Whether that case can be profiled. A fault ends it before anything is counted.
    printed: str = ""  # By the smallest case that printed anything, if all passed.


@dataclasses.dataclass
class Verdict:
    course: Course
    lab: Lab
    file: pathlib.Path
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.status == "passed" for finding in self.findings if finding.possible)

    @property
    def first_failure(self) -> Finding | None:
        return next((finding for finding in self.findings if finding.status == "failed"), None)

    @property
    def mistakes(self) -> list[str]:
        return list(dict.fromkeys(finding.mistake for finding in self.findings if finding.mistake))

    @property
    def skipped(self) -> list[str]:
        return list(dict.fromkeys(finding.part for finding in self.findings if finding.status == "skipped"))

    @property
    def score(self) -> float:
        """Each part's weight is shared evenly among the lab's functions."""
        earned = possible = 0.0
        for part in PARTS:
            if passes := [f.status == "passed" for f in self.findings if f.part == part and f.possible and f.earns]:
                earned += self.course.weights[part] * sum(passes) / len(passes)
                possible += self.course.weights[part]
        return round(self.lab.points * earned / possible, 2) if possible else 0

    def repeat_command(self, verb: str = "check", *case: str) -> str:
        words = [verb, str(self.lab.number), *case]
        if self.file != self.lab.file:
            words += ["--solution"] if self.file == self.lab.solution else ["--file", shown(self.file)]
        if self.course.file != DEFAULT_COURSE:
            words += ["--course", shown(self.course.file)]
        return f"{command()} {shlex.join(words)}"

    def ways_to_look(self, failure: Finding) -> list[str]:
        if not failure.case:
            return []
        purposes = {"run": "Run this case, or other sizes", "debug": "Stop in it with gdb", "profile": "Profile it"}
        return [
            printable(f"{purpose + ':':31}{self.repeat_command(verb, failure.function, *failure.case)}")
            for verb, purpose in purposes.items()
            if failure.has_counts or verb != "profile"
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "format": JSON_FORMAT,
            "lab": self.lab.number,
            "title": self.lab.title,
            "file": str(self.file),
            "seed": self.course.seed,
            "passed": self.passed,
            "score": self.score,
            "points": self.lab.points,
            "mistakes": self.mistakes,
            "skipped": self.skipped,
            "findings": [dataclasses.asdict(finding) for finding in self.findings],
            "repeat": self.repeat_command(),
        }

    def as_text(self, for_terminal: bool = False) -> str:
        coloured = for_terminal and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        width = max(len(finding.function) for finding in self.findings)
        lines = [printable(f"Lab {self.lab.number}: {self.lab.title} ({shown(self.file)})"), ""]
        for finding in self.findings:
            label = LABELS[finding.status].ljust(9)
            label = f"\x1b[{COLOURS[finding.status]}m{label}\x1b[0m" if coloured else label
            lines.append(f"{label}  {finding.function:{width}}  {finding.part:7}  {printable(finding.summary)}")
        points = f"{self.score:g} of {self.lab.points:g} points" if self.lab.points else "practice, without points"
        for finding in self.findings:
            lines += ["", printable(finding.printed)] * bool(finding.printed)
        if failure := self.first_failure:
            lines += ["", printable(failure.details)]
            if failure.mistake:
                lines += ["", f"Known mistake: {failure.mistake}.", self.lab.notes[f"Mistake: {failure.mistake}"]]
            if ways := self.ways_to_look(failure):
                lines += ["", *ways]
            lines += ["", f"FAILED: {points}. To repeat it: {printable(self.repeat_command())}"]
        else:
            lines += ["", self.lab.notes["Explanation"], "", f"PASSED: {points}."]
            if self.skipped:
                lines[-1] += " What was skipped has not been checked."
        return "\n".join(lines)
