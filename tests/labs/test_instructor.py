"""Course files, grading a class, and the autograder."""

import contextlib
import json
import os
import pathlib
import signal
import subprocess
import sys
import time
import unittest
import zipfile
from unittest import mock
from xml.etree import ElementTree

from checker.course import DEFAULT_COURSE, BadInput, read_course
from checker.ledger import Ledger
from checker.workers import Job
from classroom import BIAS, COURSE, ENDLESS, FORMULA, WRONG_BIAS, Classroom, in_launcher
from running import COMMAND, tierdnn

RELEASED = pathlib.Path(__file__).resolve().with_name("released")  # As version 0.1.0 shipped and wrote them.


def processes_in(folder: pathlib.Path) -> list[str]:
    """The students' programs that run there."""
    found = []
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found += [process.name] * os.readlink(process / "exe").startswith(str(folder))
    return found


class CourseFiles(Classroom):
    def test_any_encoding_gives_the_same_course(self) -> None:
        text = DEFAULT_COURSE.read_text().replace("\n", "\r\n")
        for encoding in "utf-8", "utf-8-sig", "utf-16":
            course = read_course(self.submit("course.ini", text.encode(encoding)))
            self.assertEqual(vars(course) | {"file": DEFAULT_COURSE}, vars(COURSE))
        self.succeed("init", self.folder / "own", "--course", self.folder / "course.ini")

    def test_what_is_unknown_is_named_with_its_line_and_the_nearest_known(self) -> None:
        text = (RELEASED / "course.ini").read_text()
        for old, new, nearest in (
            ("seed =", "Sede =", "seed"),
            ("counted =", "count =", "counted"),
            ("points = 0", "pionts = 0", "points"),
            ("elective =", "optional_elective =", "elective"),
            ("leaks =", "leak =", "leaks"),
            ("softmax_forward.traffic", "softmax_forwards.traffic", "softmax_forward.traffic"),
            ("[weights]", "[weight]", "weights"),
            ("[course]", "[Course]", "course"),
            ("[lab 3]", "[Lab3]", "lab 3"),
        ):
            line = text[: text.index(old)].count("\n") + 1
            word = new.split()[0].strip("[]")
            with self.assertRaisesRegex(BadInput, rf"(?i)line {line}: .*{word}.* nearest known one is .{nearest}.$"):
                read_course(self.submit("course.ini", text.replace(old, new, 1)))

    def test_the_released_versions_course_and_progress_open_whole(self) -> None:
        course = read_course(RELEASED / "course.ini")
        self.assertEqual((course.seed, course.seconds, course.megabytes), (408, 10, 700))
        self.assertEqual(
            (list(course.labs), course.weights), ([*range(1, 18)], {"correct": 50, "counted": 25, "gpu": 10})
        )
        self.assertEqual(course.lab(7).limits["softmax_forward.traffic"], 1.6)
        self.assertTrue(course.lab(17).elective)

        self.succeed("init", own := self.folder / "own", "--course", course.file)
        self.submit("own/04_bias/bias.cu", (RELEASED / "bias.cu.txt").read_bytes())
        self.submit("own/.progress/04_bias.json", (RELEASED / "04_bias.json").read_bytes())

        def lab(*arguments: str) -> str:
            return subprocess.run(
                [COMMAND, "lab", *arguments], cwd=own, capture_output=True, text=True, check=True
            ).stdout

        row = json.loads(lab("list", "--json"))["labs"][3]
        self.assertEqual((row["status"], row["score"], row["skipped"]), ("passed", 10, ["gpu"]))
        self.assertIn("Hint 2 of 3", lab("hint", "4"))


class Instructor(Classroom):
    def wait_until(self, condition) -> None:
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_grading_resumes_after_ctrl_c_or_a_kill_and_checks_only_what_changed(self) -> None:
        self.submit("in/a/bias.cu", BIAS)
        self.submit("in/b/bias.cu", ENDLESS)
        self.submit("out/grades.csv", "earlier")
        (work := self.folder / "work").mkdir()
        course = self.submit("course.ini", DEFAULT_COURSE.read_text().replace("seconds = 10", "seconds = 300"))
        grade = ["grade", self.folder / "in", "--lab", "4", "--out", self.folder / "out", "--course", course]

        for stop, before, status in (signal.SIGKILL, 0, -9), (signal.SIGINT, 1, 130):
            with subprocess.Popen(
                [COMMAND, "lab", *grade],
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"TMPDIR": str(work)},
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                self.assertIn(f"{before} checked before", process.stdout.readline())
                self.assertIn("[1/2] a: 10 of 10", process.stdout.readline())
                self.wait_until(lambda: processes_in(work))
                os.killpg(process.pid, stop)
                said = process.stdout.read()
            self.assertEqual(process.returncode, status)
            self.wait_until(lambda: not processes_in(work) and not any(work.iterdir()))
        self.assertIn("Stopped after 1 of 2 students", said)
        self.assertEqual([(row["student"], row["score"]) for row in self.table("partial/grades.csv")], [("a", "10")])
        self.assertEqual((self.folder / "out/grades.csv").read_text(), "earlier")

        self.submit("in/b/bias.cu", "#error")
        self.assertIn("1 checked before, and 1 to check", self.succeed(*grade))
        self.assertIn("2 checked before, and 0 to check", self.succeed(*grade))
        course.write_text(course.read_text().replace("04_bias\npoints = 10", "04_bias\npoints = 4"))
        self.assertIn("0 checked before", self.succeed(*grade))
        self.assertEqual([row["score"] for row in self.table("grades.csv")], ["4", "0"])

    def test_a_result_is_forgotten_if_the_checker_changes_or_its_record_is_damaged(self) -> None:
        job = Job(COURSE.lab(4), BIAS)

        def ledger() -> Ledger:
            with mock.patch("checker.ledger.EXERCISES", self.folder):
                return Ledger(self.folder / "ledger", COURSE, [job.lab], on_gpu=False)

        self.submit("checker/judge.py", "old")
        ledger().note(job, {"score": 10})
        self.assertEqual(ledger().recall(job), {"score": 10})
        self.submit("checker/judge.py", "new")
        self.assertIsNone(ledger().recall(job))
        ledger().file_of(job).write_text('{"format": 1, "res')
        self.assertIsNone(ledger().recall(job))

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
            FORMULA: (WRONG_BIAS, "wrong result"),
            "syntax": ('#error "<i>\x1b[2J"', "does not build"),
            "crash": (in_launcher('std::puts("</failure>"); __builtin_trap();'), "crash"),
            "exit": (in_launcher("std::exit(0);"), "crash"),
            "memory": (in_launcher("std::vector<char> all(1 << 30);"), "exception"),
            "loop": (ENDLESS, "timeout"),
        }
        for student, (source, _) in submissions.items():
            self.submit(f"in/{student}/deep/bias.cu", source)
        self.submit("in/loop/reference.cu", COURSE.lab(2).solution.read_text())
        self.submit("course.ini", DEFAULT_COURSE.read_text().replace("seconds = 10", "seconds = 1"))
        out, course = self.folder / "out", self.folder / "course.ini"
        self.succeed("grade", self.folder / "in", "--lab", 4, "--lab", 2, "--out", out, "--course", course)

        rows = {(row["student"], row["lab"]): row for row in self.table("grades.csv")}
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


class Autograder(Classroom):
    def results(self) -> list[dict]:
        return json.loads((self.folder / "results/results.json").read_text())["tests"]

    def test_an_answer_scores_the_same_in_place_in_a_class_and_on_gradescope(self) -> None:
        """This one has a part of the points."""
        lab = COURSE.lab(3)
        answer = lab.solution.read_text().replace("1 - output * output", "1 - output").replace("\n", "\r\n")
        self.succeed("init", own := self.folder / "own")
        for place in "own/03_activation", "in/a", "submission":
            self.submit(f"{place}/activation.cu", answer.encode("utf-8-sig"))
        in_place = subprocess.run([COMMAND, "lab", "check", "3", "--json"], cwd=own, capture_output=True, check=False)
        score = json.loads(in_place.stdout)["score"]
        self.assertTrue(0 < score < lab.points)
        self.succeed("grade", self.folder / "in", "--lab", 3, "--out", self.folder / "out")
        self.succeed("gradescope", "--lab", 3, self.folder)
        self.assertEqual((float(self.table("grades.csv")[0]["score"]), self.results()[0]["score"]), (score, score))

    def test_it_stops_by_the_clock_with_what_it_has(self) -> None:
        self.submit("submission/bias.cu", ENDLESS)
        self.submit("submission/transpose.cu", COURSE.lab(5).solution.read_text())
        course = self.submit("course.ini", DEFAULT_COURSE.read_text().replace("seconds = 10", "seconds = 3000"))
        self.succeed("gradescope", "--lab=4", "--lab=5", "--lab=3", "--minutes=0.06", "--course", course, self.folder)
        for test, words in zip(self.results(), ["still being checked", "not reached", "not submitted"], strict=True):
            self.assertIn(words, test["output"])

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
        tests = self.results()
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

        # Its library is the student edition's, so the command can show that edition's explanations here.
        build = source / "tierdnn/build"
        subprocess.run(["cmake", "--build", build, "--target", "tierdnn_command"], check=True)
        for verb, status in ("compare", 0), ("profile", 2):
            line = [build / "bin/tierdnn", verb, "softmax x=2,3,1,1"]
            result = subprocess.run(line, capture_output=True, text=True, check=False)
            self.assertIn("the student edition has tier 0 only", result.stdout + result.stderr)
            self.assertEqual(result.returncode, status)
