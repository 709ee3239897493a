"""Grading submissions: a folder of them into CSV and JUnit XML, or one as Gradescope's autograder."""

import collections
import csv
import json
import os
import pathlib
import sys
import time
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from checker import judge
from checker.course import BadInput, Course, Lab
from checker.output import replace_text, writing
from checker.verdict import Verdict, printable

Grades = dict[str, list[Verdict]]


def grade_one(course: Course, lab: Lab, submission: pathlib.Path, user: str | None = None) -> Verdict:
    """The file may lie at any depth. Links are not followed, since they could lead to a model answer."""
    name = lab.file.name
    found = [pathlib.Path(folder, name) for folder, _, files in os.walk(submission) if name in files]
    found = [file for file in found if file.is_file() and not file.is_symlink()]
    if len(found) == 1:
        return judge.check(course, lab, found[0].resolve(), user)
    summary = "it was not submitted" if not found else f"it was submitted {len(found)} times"
    return judge.not_built(course, lab, submission / name, summary, f"Exactly one file must be named {name}.")


def write_csv(file: pathlib.Path, rows: Iterable[Sequence[str | float]]) -> None:
    def cell(value: str | float) -> str:
        if not isinstance(value, str):
            return f"{value:g}"
        text = printable(value)  # A spreadsheet would run some texts as formulas.
        return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text

    with writing(file), file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(map(cell, row) for row in rows)


def grade_rows(grades: Grades) -> Iterable[Sequence[str | float]]:
    yield "student", "lab", "score", "points", "passed", "skipped", "mistakes", "first_failure"
    for student, verdicts in grades.items():
        for verdict in verdicts:
            failure = verdict.first_failure
            yield (
                *(student, verdict.lab.number, verdict.score, verdict.lab.points, "yes" if verdict.passed else "no"),
                *("; ".join(verdict.skipped), "; ".join(verdict.mistakes)),
                f"{failure.function}: {failure.summary}" if failure else "",
            )


def count_mistakes(grades: Grades) -> list[tuple[int, str, int]]:
    verdicts = [verdict for own in grades.values() for verdict in own]
    counts = collections.Counter((verdict.lab.number, name) for verdict in verdicts for name in verdict.mistakes)
    return [(lab, name, count) for (lab, name), count in counts.most_common()]


def junit(grades: Grades) -> ElementTree.ElementTree:
    root = ElementTree.Element("testsuites")
    for student, verdicts in grades.items():
        suite = ElementTree.SubElement(root, "testsuite", name=printable(student))
        for verdict in verdicts:
            for finding in verdict.findings:
                group, name = f"{printable(student)}.lab{verdict.lab.number}", f"{finding.function} {finding.part}"
                case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
                if finding.status != "passed":
                    tag = "failure" if finding.status == "failed" else "skipped"
                    element = ElementTree.SubElement(case, tag, message=printable(finding.summary))
                    element.text = printable(finding.details)
                    if finding.mistake:
                        element.set("type", finding.mistake)
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            suite.set(attribute, str(len(suite.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return ElementTree.ElementTree(root)


def write_reports(grades: Grades, out: pathlib.Path) -> None:
    out.mkdir(exist_ok=True)
    write_csv(out / "grades.csv", grade_rows(grades))
    write_csv(out / "mistakes.csv", [("lab", "mistake", "students"), *count_mistakes(grades)])
    with writing(out / "junit.xml") as file:
        junit(grades).write(file, encoding="utf-8", xml_declaration=True)
    for lab, name, count in count_mistakes(grades):
        print(f"lab {lab}, {name}: {count} of {len(grades)} students")
    print(f"Wrote grades.csv, mistakes.csv and junit.xml in {out}")


def time_to_go(seconds: float) -> str:
    if seconds < 10:
        return ""
    return f" (about {seconds:.0f} s to go)" if seconds < 90 else f" (about {seconds / 60:.0f} minutes to go)"


def grade_folder(course: Course, labs: Sequence[Lab], folder: pathlib.Path, out: pathlib.Path) -> None:
    students = sorted(path for path in folder.glob("*") if path.is_dir() and not path.is_symlink())
    students = [path for path in students if path.resolve() != out.resolve()]
    if not students:
        raise BadInput(f"{folder} must hold a folder for each student")
    out.mkdir(parents=True, exist_ok=True)
    grades: Grades = {}
    start = time.monotonic()
    try:
        for student in students:
            grades[student.name] = verdicts = [grade_one(course, lab, student) for lab in labs]
            score, points = sum(verdict.score for verdict in verdicts), sum(lab.points for lab in labs)
            seconds_left = (time.monotonic() - start) / len(grades) * (len(students) - len(grades))
            print(f"{printable(student.name)}: {score:g} of {points:g}{time_to_go(seconds_left)}", flush=True)
    except KeyboardInterrupt:
        print(f"Stopped after {len(grades)} of {len(students)} students")
        write_reports(grades, out / "partial")  # So that they never pass for a whole class's, nor replace those.
        raise
    write_reports(grades, out)


def gradescope(course: Course, labs: Sequence[Lab], root: pathlib.Path) -> None:
    """Rewrites results.json before each lab, so that being stopped costs only the labs that were not reached."""
    tests = [
        {"name": f"Lab {lab.number}: {lab.title}", "number": str(lab.number), "max_score": lab.points}
        | {
            "score": 0,
            "status": "failed",
            "output": "The autograder was stopped before this lab.",
            "output_format": "text",
        }
        for lab in labs
    ]

    def save() -> None:
        replace_text(root / "results/results.json", json.dumps({"tests": tests}, indent=2))

    for lab, test in zip(labs, tests):
        save()
        verdict = grade_one(course, lab, root / "submission", "nobody" if os.geteuid() == 0 else None)
        verdict.file = lab.file  # Where the student has it.
        test |= {"score": verdict.score, "status": "passed" if verdict.passed else "failed"}
        test["output"] = verdict.as_text()
        print(f"lab {lab.number}: {verdict.score:g} of {lab.points:g}", file=sys.stderr)
    save()
