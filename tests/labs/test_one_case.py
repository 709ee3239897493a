"""`tierdnn lab run`, `debug` and `profile`, and what a lab of an instructor's own can ask for."""

import pathlib
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from unittest import mock

from checker import judge, toolchain
from checker.course import DEFAULT_COURSE, read_course
from checker.source import Source
from mutants import mutate
from running import COMMAND, CommandTest, tierdnn

COURSE = read_course(DEFAULT_COURSE)
ACTIVATION = COURSE.lab(3).solution.read_text()
HISTOGRAM = {
    "interface.cuh": """#pragma once
#include "exercises/lab.cuh"
void histogram(int n, const unsigned char* x, unsigned* bins);
LAB_FUNCTION(histogram);
""",
    "lab.py": """import numpy as np
from checker import Call, Input, Output, Task
def histogram(random, n):
    x = random.integers(0, 256, n)
    return Call([n, Input("x", x), Output("bins", {"b": 256})], lambda: [np.bincount(x, minlength=256)])
TASKS = [Task("histogram", histogram, checked=[dict(n=1), dict(n=3000)], large=[dict(n=2_000_000_000)])]
""",
    "notes.md": "# Histogram\n## Explanation\nIt counts.\n",
    "histogram.cu": """#include "interface.cuh"
__global__ void count(int n, const unsigned char* x, unsigned* bins) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) atomicAdd(&bins[x[i]], 1);
}
void histogram(int n, const unsigned char* x, unsigned* bins) {
  cudaMemset(bins, 0, 256 * sizeof(unsigned));
  count<<<divide_up(n, 256), 256>>>(n, x, bins);
}
""",
}


class OneCase(CommandTest):
    def setUp(self) -> None:
        self.folder = pathlib.Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.file = self.folder / "my answer.cu"

    def offered(self, verb: str, source: str) -> list[str]:
        """The command that a failure of lab 3 offers."""
        self.file.write_text(source)
        text = judge.check(COURSE, COURSE.lab(3), self.file).as_text()
        return [COMMAND, *shlex.split(re.search(rf" (lab {verb} 3 .*)", text)[1])]

    def in_gdb(self, command: list[str], typed: str) -> str:
        result = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=300)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_run_shows_all_that_is_printed(self) -> None:
        self.file.write_text(mutate(ACTIVATION, '- y[i] = result;\n+ y[i] = result; printf("thread %d\\n", i);\n'))
        result = tierdnn("lab", "run", 3, "n=777", "f=tanh", "--file", self.file)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"(?s)thread 0\n.*thread 776\nIt agrees with tier 0.\ny = \[")

    def test_a_case_that_ends_in_a_fault_is_not_offered_for_profiling(self) -> None:
        for edit, has_counts in ("y[0] = result;", False), ("y[i] = result + 1;", True):
            self.file.write_text(mutate(ACTIVATION, f"- y[i] = result;\n+ {edit}\n"))
            text = judge.check(COURSE, COURSE.lab(3), self.file).as_text()
            self.assertIn("Stop in it with gdb", text)
            self.assertEqual("Profile it" in text, has_counts, text)

    def test_a_long_case_runs_whole(self) -> None:
        result = tierdnn("lab", "run", 19, "n=16847217", "bins=3", "data=zeros", "--solution")
        self.assertRegex(result.stdout, r"without the checks.\nIt agrees with tier 0.\ncounts = \[16847217 +0 +0\]")

    def test_profile_counts_each_line(self) -> None:
        result = tierdnn("lab", "profile", 5, "N=1", "C=32", "S=64")
        self.assertRegex(result.stdout, r"global store +64 requests, of 32 lanes and 32 sectors, where 4 would do")
        self.assertIn("sector_ratio 8 ", result.stdout)

    @unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
    def test_gdb_stops_at_the_fault_or_in_the_kernel(self) -> None:
        command = self.offered("debug", mutate(ACTIVATION, "- if (i >= n) return;\n"))
        self.assertRegex(self.in_gdb(command, "print i\nprint threadIdx.x\n"), r"(?s)\$1 = 1\n.*\$2 = 1\n")
        self.assertRegex(
            self.in_gdb([*command, "--start"], "print threadIdx.x\nprint n\n"), r"(?s)\$1 = 0\n.*\$2 = 1\n"
        )

    def test_a_case_that_makes_no_sense_is_refused(self) -> None:
        for case, words in (
            ("3 m=5", "activation_forward takes f, n"),
            ("3 f=gelu", "one of relu, tanh"),
            ("3 n=0", "would be empty"),
            ("3 n=-4", "must be a number"),
            ("3 n=2.5", "must be a number"),
            ("3 n=3000000000", "over 4 GB"),
            ("3 softmax", "no function softmax"),
            ("15 K=12", "multiple of 8"),
            ("9 H=2 R=5 pad=0", "must fit"),
        ):
            self.assert_refused(tierdnn("lab", "run", *case.split()), words)

    def test_outputs_may_be_integers(self) -> None:
        (self.folder / "26_histogram").mkdir()
        for name, text in HISTOGRAM.items():
            (self.folder / "26_histogram" / name).write_text(text)
        section = f"[lab 26]\nfolder = {self.folder}/26_histogram\npoints = 10\n"
        (self.folder / "course.ini").write_text(
            re.sub(r"order =.*", "", DEFAULT_COURSE.read_text().split("[lab 1]")[0]) + section
        )
        course = read_course(self.folder / "course.ini")
        lab = course.lab(26)
        self.assertEqual(judge.check(course, lab, lab.file).score, 10)
        self.file.write_text(mutate(HISTOGRAM["histogram.cu"], "- if (i < n)\n+ if (i < n && i != 2999)\n"))
        self.assertRegex(
            judge.check(course, lab, self.file).as_text(), r"bins\[b=\d+\] is \d+, but tier 0 gives \d+\. Wrong: 1 "
        )

    def test_a_card_that_is_too_old_costs_nothing(self) -> None:
        lab = COURSE.lab(15)
        with (
            mock.patch.dict(toolchain.settings(), nvcc="nvcc"),
            mock.patch("checker.tier0.uses_gpu", return_value=True),
            mock.patch("checker.toolchain.compute_capability", return_value=75),
        ):
            verdict = judge.check(COURSE, lab, lab.solution)
        self.assertEqual((verdict.score, verdict.skipped), (lab.points, ["gpu"]))
        self.assertIn("it needs compute capability 8.0, and this GPU has 7.5", verdict.as_text())


class Reading(unittest.TestCase):
    def test_variables_without_a_value_are_found(self) -> None:
        for code, names in (
            ("float a, b = 0, *c, d[2][N];", "a, c, d"),
            ("const unsigned long* __restrict__ p; ns::Pair<A, B<2>> q;", "p, q"),
            ("__align__(16) float t[4]; if (x) { int i; } for (int j; j < n; ++j) {}", "t, i, j"),
            ("auto f = [&] { float in; }; float a[2] = {x * y, z}, b;", "b, in"),
            ("struct Local { float member; }; return a * b; delete p; using T = int; goto end;", ""),
            ("static int a; __shared__ float b[4]; extern float c; float f(); a < b; std::cin >> x;", ""),
            ('/* int a; */ puts("; int b;"); float c = g<x, y, z>(1);', ""),
        ):
            found = ", ".join(Source(f"__global__ void k() {{ {code} }}").unset.values())
            self.assertEqual(sorted(found.split(", ")), sorted(names.split(", ")), code)

    def test_each_function_has_its_side(self) -> None:
        source = Source("""#define BOTH __host__ __device__
            #define MAKE(name) __device__ void name() {}
            MAKE(made)
            void a() {}
            namespace { template <class T = int> __global__ void __launch_bounds__(32) b(T x = 1) {} }
            struct S { __device__ S() : x{1}, y(2) {} BOTH int operator<(S) const {} __device__ void c(); int x, y; };
            void S::c() {}
            constexpr int d() { return 1; }
            int table[] = {1, 2};""")
        sides = [(function.name, function.side) for function in source.functions]
        self.assertEqual(
            sides, [("a", "host"), ("b", "kernel"), ("S", "device"), ("operator", "both"), ("c", ""), ("d", "")]
        )

    def test_brackets_that_do_not_pair_up_are_left_to_the_compiler(self) -> None:
        for text in "void f() { int a;", "} void f() { int a; }", "/* open", '"open':
            self.assertEqual(Source(text).marked(), text)
