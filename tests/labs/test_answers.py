"""Every starter fails, every solution passes, and every known mistake is named. LABS=3,5 chooses some."""

import os
import pathlib
import tempfile
import unittest

from checker import judge
from checker.cases import make_call
from checker.course import DEFAULT_COURSE, read_course
from mutants import mutants_of

COURSE = read_course(DEFAULT_COURSE)
LABS = [COURSE.lab(int(number)) for number in os.environ.get("LABS", "").split(",") if number]
LABS = LABS or [COURSE.lab(number) for number in COURSE.labs]
IS_THOROUGH = bool(os.environ.get("TIERDNN_FULL") or os.environ.get("LABS"))


class Solutions(unittest.TestCase):
    def test_every_solution_passes(self) -> None:
        for lab in LABS:
            self.assertTrue(lab.solution.exists())
            for file in sorted(lab.solution.parent.glob("*.cu" if IS_THOROUGH else lab.solution.name)):
                with self.subTest(lab=lab.number, file=file.name):
                    verdict = judge.check(COURSE, lab, file)
                    self.assertTrue(verdict.passed, verdict.as_text())
                    self.assertEqual(verdict.score, lab.points)
                    self.assertEqual(verdict.skipped, [] if os.environ["TIERDNN_DEVICE"] == "gpu" else ["gpu"])

    def test_five_labs_have_a_second_solution(self) -> None:
        self.assertGreaterEqual(sum(lab.solution.with_name("second.cu").exists() for lab in COURSE.labs.values()), 5)


class WrongAnswers(unittest.TestCase):
    def test_every_starter_compiles_and_fails(self) -> None:
        for lab in LABS:
            with self.subTest(lab=lab.number):
                verdict = judge.check(COURSE, lab, lab.file)
                self.assertEqual((verdict.passed, verdict.score), (False, 0))
                self.assertNotEqual(verdict.findings[0].part, "build", verdict.as_text())
                # Only lab 4 starts from a mistake, on purpose.
                self.assertEqual(verdict.mistakes, ["threadIdx.x on a slow axis"] if lab.number == 4 else [])

    @unittest.skipUnless(IS_THOROUGH, "it takes minutes; ./run.sh test --full runs it")
    def test_every_mutant_fails_under_its_own_name(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for lab in LABS:
                for name, source in mutants_of(lab.solution).items():
                    with self.subTest(lab=lab.number, mutant=name):
                        file = pathlib.Path(folder, lab.file.name)
                        file.write_text(source)
                        verdict = judge.check(COURSE, lab, file)
                        self.assertFalse(verdict.passed)
                        if name.startswith("over budget: "):
                            self.assertIn(f"  {name.split(': ')[1]} is ", verdict.as_text())
                            self.assertEqual(verdict.mistakes, [])
                        else:
                            self.assertEqual(verdict.mistakes, [name], verdict.as_text())


class Material(unittest.TestCase):
    def test_every_lab_is_complete(self) -> None:
        for lab in LABS:
            with self.subTest(lab=lab.number):
                explained = {heading[9:] for heading in lab.notes if heading.startswith("Mistake: ")}
                calls = [make_call(COURSE, task, case) for task in lab.tasks for case in task.checked]
                self.assertEqual({name for call in calls for name in call.mistakes}, explained)
                self.assertLessEqual(explained, set(mutants_of(lab.solution)))
                self.assertEqual(len(lab.hints), 3)
                self.assertIn("Explanation", lab.notes)
                handout = lab.handout.read_text()
                budgets = [f"`{key.split('.')[-1]}`" for key in lab.limits if key != "time_ratio"]
                budgets += [f"`{name}`" for task in lab.tasks for name in task.limits]
                self.assertRegex(handout, r"\*\*Reading\.\*\* [^#]*?\]\(\.\./(?!labs)[\w-]+\.md")
                for words in (lab.title, "**Goal.**", "**Time:**", "**Reading.**", "Predict, then measure", *budgets):
                    self.assertIn(words, handout)
