"""The course file, and the labs that it names."""

import configparser
import functools
import math
import pathlib
import re
import runpy
from dataclasses import dataclass
from typing import Any

from checker.calls import Task
from checker.measures import MEASURES, Measure

EXERCISES = pathlib.Path(__file__).resolve().parents[1]
PROJECT = EXERCISES.parent
DEFAULT_COURSE = EXERCISES / "course.ini"
WORKSPACE_MARKER = ".tierdnn-labs.json"
PARTS = ("correct", "counted", "gpu")


class BadInput(Exception):
    """The command cannot run. It is no verdict on a student's code."""


@dataclass
class Lab:
    number: int
    folder: pathlib.Path
    points: float  # 0 for practice.
    elective: bool
    limits: dict[str, float]  # By `measure` or by `function.measure`.
    workspace: pathlib.Path | None = None  # The student's own folder, if they have one.

    @property
    def starter(self) -> pathlib.Path:
        return self.folder / (self.folder.name.split("_", 1)[-1] + ".cu")

    @property
    def file(self) -> pathlib.Path:
        """What the student edits."""
        return self.workspace / self.folder.name / self.starter.name if self.workspace else self.starter

    @property
    def solution(self) -> pathlib.Path:
        return self.folder.parents[1] / "solutions" / self.folder.name / "solution.cu"

    @property
    def own_handout(self) -> pathlib.Path:
        return PROJECT / "docs/labs" / (self.folder.name.replace("_", "-") + ".md")

    @property
    def handout(self) -> pathlib.Path:
        return self.file.with_name("README.md") if self.workspace else self.own_handout

    @functools.cached_property
    def notes(self) -> dict[str, str]:
        """The text under each heading of notes.md. The first heading is the lab's title."""
        pieces = re.split(r"^#+ (.*)\n", (self.folder / "notes.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
        return {heading: text.strip() for heading, text in zip(pieces[1::2], pieces[2::2])}

    @property
    def title(self) -> str:
        return next(iter(self.notes))

    @property
    def hints(self) -> list[str]:
        return [text for heading, text in self.notes.items() if heading.startswith("Hint ")]

    @functools.cached_property
    def definitions(self) -> dict[str, Any]:
        return runpy.run_path(str(self.folder / "lab.py"))

    @property
    def tasks(self) -> list[Task]:
        return list(self.definitions["TASKS"])

    @property
    def calls_library(self) -> bool:
        """Whether that is the exercise. In all other labs it fails the check."""
        return bool(self.definitions.get("CALLS_LIBRARY"))

    @property
    def measures(self) -> dict[str, Measure]:
        return {**MEASURES, **self.definitions.get("MEASURES", {})}

    def limits_of(self, function: str) -> dict[str, float]:
        own = {key.split(".")[1]: limit for key, limit in self.limits.items() if key.startswith(function + ".")}
        return {key: limit for key, limit in self.limits.items() if "." not in key} | own

    def validate(self) -> None:
        """A misspelt limit must not let everyone pass."""
        functions = [task.function for task in self.tasks]
        measures = [*self.measures, "time_ratio"]
        for key in self.limits:
            function, _, measure = key.rpartition(".")
            if function and function not in functions:
                raise BadInput(f"lab {self.number} limits '{key}', but its functions are {', '.join(functions)}")
            if measure not in measures:
                raise BadInput(f"lab {self.number} limits '{key}', but the measures are {', '.join(measures)}")


@dataclass
class Course:
    file: pathlib.Path
    seed: int
    seconds: float  # For one call.
    megabytes: int
    weights: dict[str, float]
    labs: dict[int, Lab]

    def lab(self, number: int) -> Lab:
        if number not in self.labs:
            raise BadInput(f"there is no lab {number}; the labs are {', '.join(map(str, self.labs))}")
        self.labs[number].validate()
        return self.labs[number]


def number_in(section: configparser.SectionProxy, key: str, least: float = 0) -> float:
    try:
        if least <= (value := float(section[key])) < math.inf:
            return value
    except KeyError:
        raise ValueError(f"[{section.name}] lacks '{key}'") from None
    except ValueError:
        pass
    raise ValueError(f"'{key}' in [{section.name}] is '{section[key]}', but must be a number of at least {least:g}")


def find_workspace() -> pathlib.Path | None:
    here = pathlib.Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / WORKSPACE_MARKER).exists()), None)


def read_lab(section: configparser.SectionProxy, workspace: pathlib.Path | None) -> Lab:
    if not re.fullmatch(r"lab [1-9]\d*", section.name):
        raise ValueError(f"[{section.name}] is neither [course], [weights] nor like [lab 3]")
    folder = EXERCISES / section.get("folder", "")
    for name in ("lab.py", "notes.md", "interface.cuh"):
        if not (folder / name).is_file():
            raise ValueError(f"the folder of [{section.name}], {folder}, has no {name}")
    limits = {key: number_in(section, key) for key in section if key not in ("folder", "points", "elective")}
    elective = section.getboolean("elective", False)
    return Lab(int(section.name[4:]), folder.resolve(), number_in(section, "points"), elective, limits, workspace)


def read_course(file: pathlib.Path, workspace: pathlib.Path | None = None) -> Course:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
    try:
        parser.read_string(file.read_text(encoding="utf-8"), str(file))
        if (version := parser.get("course", "format")) != "1":
            raise ValueError(f"it has format {version}, and this version reads format 1")
        if not parser.has_section("weights") or set(parser["weights"]) != set(PARTS):
            raise ValueError(f"[weights] must give exactly these: {', '.join(PARTS)}")
        weights = {part: number_in(parser["weights"], part, 1 if part == "correct" else 0) for part in PARTS}
        labs = [read_lab(parser[name], workspace) for name in parser.sections() if name not in ("course", "weights")]
        settings = parser["course"]
        return Course(
            file,
            seed=int(number_in(settings, "seed")),
            seconds=number_in(settings, "seconds", 0.1),
            megabytes=int(number_in(settings, "megabytes", 400)),
            weights=weights,
            labs={lab.number: lab for lab in sorted(labs, key=lambda lab: lab.number)},
        )
    except (OSError, ValueError, configparser.Error) as error:
        raise BadInput(f"the course file {file} cannot be used: {error}") from None
