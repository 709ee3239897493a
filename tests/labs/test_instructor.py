"""Grading, the student edition and the autograder."""

import csv
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
import zipfile
from xml.etree import ElementTree

from checker.course import DEFAULT_COURSE, read_course
from mutants import mutants_of, mutate
from running import COMMAND, CommandTest, tierdnn

COURSE = read_course(DEFAULT_COURSE)
BIAS = COURSE.lab(4).solution.read_text()
FORMULA = '=HYPERLINK("x") <b>&\x01'


def in_launcher(code: str) -> str:
    return "#include <cstdio>\n#include <vector>\n" + mutate(
        BIAS, f"- const int elements =\n+ {code} const int elements =\n"
    )


class Instructor(CommandTest):
    def setUp(self) -> None:
        self.folder = pathlib.Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.folder.chmod(0o755)

    def submit(self, path: str, source: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(source)

    def succeed(self, *arguments: object) -> None:
        result = tierdnn("lab", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_ctrl_c_keeps_the_students_so_far_apart_from_earlier_grades(self) -> None:
        self.submit("in/a/nothing.txt", "")
        self.submit("in/b/bias.cu", in_launcher("for (volatile bool go = true; go;) continue;"))
        self.submit("out/grades.csv", "earlier")
        line = [COMMAND, "lab", "grade", self.folder / "in", "--lab", "4", "--out", self.folder / "out"]

        def hearing_ctrl_c() -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, preexec_fn=hearing_ctrl_c) as process:
            self.assertIn("a: 0 of 10", process.stdout.readline())
            process.send_signal(signal.SIGINT)
            self.assertIn("Stopped after 1 of 2 students", process.stdout.read())
        self.assertEqual(process.returncode, 130)
        self.assertRegex((self.folder / "out/partial/grades.csv").read_text(), r"\na,4,0,.*\n$")
        self.assertEqual((self.folder / "out/grades.csv").read_text(), "earlier")

    def test_files_that_cannot_be_written_are_named(self) -> None:
        self.submit("in/a/nothing.txt", "")
        for name in "grades.csv", "junit.xml", "autograder.zip":
            file = self.folder / name
            file.symlink_to("/dev/full")
            grade = ["grade", self.folder / "in", "--lab", 4, "--out", self.folder]
            result = tierdnn("lab", *(["autograder", file] if name.endswith(".zip") else grade))
            self.assertEqual(result.returncode, 2)
            self.assertIn(f"{file} cannot be written: No space left on device", result.stderr)
            file.unlink()

    def test_a_broken_submission_costs_only_its_lab(self) -> None:
        submissions = {
            "right": (BIAS, ""),
            FORMULA: (mutants_of(COURSE.lab(4).solution)["bias on the wrong axis"], "wrong result"),
            "syntax": ('#error "<i>\x1b[2J"', "does not build"),
            "crash": (in_launcher('std::puts("</failure>"); __builtin_trap();'), "crash"),
            "exit": (in_launcher("std::exit(0);"), "crash"),
            "memory": (in_launcher("std::vector<char> all(1 << 30);"), "exception"),
            "loop": (in_launcher("for (volatile bool go = true; go;) continue;"), "timeout"),
        }
        for student, (source, _) in submissions.items():
            self.submit(f"in/{student}/deep/bias.cu", source)
        self.submit("in/loop/reference.cu", COURSE.lab(2).solution.read_text())
        self.submit("course.ini", DEFAULT_COURSE.read_text().replace("seconds = 10", "seconds = 1"))
        out, course = self.folder / "out", self.folder / "course.ini"
        self.succeed("grade", self.folder / "in", "--lab", 4, "--lab", 2, "--out", out, "--course", course)

        with (out / "grades.csv").open(newline="") as stream:
            rows = {(row["student"], row["lab"]): row for row in csv.DictReader(stream)}
        for student, (_, failure) in submissions.items():
            row = rows[("'" + FORMULA[:-1] + "\ufffd" if student == FORMULA else student), "4"]
            self.assertEqual((row["score"], row["passed"]), ("0", "no") if failure else ("10", "yes"), student)
            self.assertIn(failure, row["first_failure"])
        self.assertEqual(rows["loop", "2"]["passed"], "yes")
        self.assertIn("not submitted", rows["right", "2"]["first_failure"])
        self.assertIn("4,bias on the wrong axis,1", (out / "mistakes.csv").read_text())

        suites = {suite.get("name"): suite for suite in ElementTree.parse(out / "junit.xml").getroot()}
        self.assertIn(FORMULA[:-1] + "\ufffd", suites)
        self.assertIn("</failure>", suites["crash"].findtext(".//failure", ""))
        self.assertEqual([suites["right"].get(key) for key in ("tests", "failures", "skipped")], ["4", "1", "1"])

    def test_the_student_edition_holds_no_answers(self) -> None:
        edition = self.folder / "edition"
        self.succeed("export", edition)
        starters = {f"exercises/labs/{lab.folder.name}/{lab.file.name}" for lab in COURSE.labs.values()}
        for file in (path for path in edition.rglob("*") if path.is_file()):
            name = str(file.relative_to(edition))
            self.assertNotRegex(name, "solution|mutants")
            if name not in starters and not name.startswith(
                ("simt/", "docs/labs", "docs/cuda.md", "examples/vecadd.cu")
            ):
                self.assertFalse(b"__global__ void" in file.read_bytes(), name)
            for quoted in re.findall(r"```\{listing\} (\S+)", file.read_text()) if file.suffix == ".md" else []:
                self.assertTrue((edition / quoted).exists(), quoted)

        # Its checker and labs work by themselves. The test below builds its library too.
        command = [sys.executable, edition / "exercises/checker", "check", "4"]
        environment = os.environ | {"PYTHONPATH": str(edition / "exercises")}
        result = subprocess.run([*command, "--solution"], env=environment, capture_output=True, text=True, check=False)
        self.assert_refused(result, "no model answers")
        self.assert_refused(tierdnn("lab", "export", edition), "not an empty folder")

    def unpack_autograder(self) -> pathlib.Path:
        self.succeed("autograder", self.folder / "autograder.zip", "--lab", 4, "--lab", 3)
        with zipfile.ZipFile(self.folder / "autograder.zip") as archive:
            for script in ("setup.sh", "run_autograder"):
                self.assertEqual(archive.getinfo(script).external_attr >> 16 & 0o111, 0o111)
            self.assertEqual([name for name in archive.namelist() if "solution" in name], [])
            archive.extractall(self.folder / "source")
        self.submit("submission/bias.cu", BIAS)
        return self.folder / "source"

    def assert_graded(self) -> None:
        tests = json.loads((self.folder / "results/results.json").read_text())["tests"]
        scores = [(test["number"], test["score"], test["status"], test["output_format"]) for test in tests]
        self.assertEqual(scores, [("4", 10, "passed", "text"), ("3", 0, "failed", "text")], tests)

    def test_the_autograder_writes_what_gradescope_reads(self) -> None:
        self.succeed("gradescope", *(self.unpack_autograder() / "labs.txt").read_text().split(), self.folder)
        self.assert_graded()

    @unittest.skipUnless(os.environ.get("TIERDNN_FULL"), "it builds the library again; ./run.sh test --full runs it")
    def test_the_autograder_builds_and_runs_by_itself(self) -> None:
        source = self.unpack_autograder()
        self.submit("bin/apt-get", "#!/bin/sh\n")  # A test installs nothing.
        (self.folder / "bin/apt-get").chmod(0o755)
        path = f"{self.folder / 'bin'}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        for script in ("setup.sh", "run_autograder"):
            subprocess.run(["bash", source / script], env={"AUTOGRADER": str(self.folder), "PATH": path}, check=True)
        self.assert_graded()
