"""Whole CUDA programs, built by `tierdnn cc`: right ones pass in silence, and each mistake is named at its line."""

import os
import pathlib
import re
import subprocess
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent
COMPILER = os.environ["TIERDNN_CC"]

REPORTS = {
    "overrun": r"fill: out-of-bounds 4-byte write at byte 256 of the allocation at mistakes.cu:\d+",
    "host_pointer": "a host pointer",
    "host_variable": "the host's variable host_table",
    "kernel_after_free": r"which was freed at mistakes.cu:\d+",
    "counter": "count: race on byte 0",
    "counter_variable": "race on byte 0 of device_counter",
    "lockstep": r"race on byte \d+ of cells",
    "not_cooperative": "only if cudaLaunchCooperativeKernel",
    "between_grid_barriers": "shift: race on",
    "assertion": "Assertion `value == 1` failed",
    "unchecked_launch": r"cudaErrorInvalidConfiguration, and no cudaGetLastError\(\) asked",
    "shared_sum": "32768 bytes of static shared memory and 32768 of dynamic",
    "dereference": "device memory used on the host: the host reads byte 12",
    "host_memcpy": "device memory used on the host",
    "read_variable": "the host reads byte 0 of device_counter",
    "direction": "wrong direction",
    "long_copy": "cudaMemcpy writes 256 bytes from byte 4",
    "crash": "Segmentation fault",
    "no_wait": "missing wait: the host reads byte 36",
    "no_wait_for_copy": "cudaMemcpyAsync at .* may still be writing",
    "other_stream": "missing wait: cudaMemcpy reads",
    "host_after_free": "use after free: the host reads",
    "copy_after_free": "use after free: cudaMemset",
    "double_free": "double free",
}


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)


class Built(unittest.TestCase):
    @classmethod
    def build(cls, *arguments):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        program = pathlib.Path(folder.name) / "program"
        result = run(COMPILER, *arguments, "-o", program)
        assert result.returncode == 0, result.stderr
        return program


class RightPrograms(Built):
    def test_each_passes_checked_and_unchecked_without_a_report(self):
        sources = sorted((HERE / "programs").glob("*.cu"))
        self.assertTrue(sources)
        for source in sources:
            for options in [], ["--unchecked"]:
                with self.subTest(program=source.name, options=options):
                    result = run(self.build(source, *options), *options)
                    self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
                    self.assertNotIn("tierdnn: error", result.stderr)


class Mistakes(Built):
    @classmethod
    def setUpClass(cls):
        cls.program = cls.build(HERE / "mistakes.cu")

    def test_without_one_nothing_is_said(self):
        result = run(self.program, "none")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "cudaSuccess cudaSuccess\n", ""))

    def test_each_is_named_at_its_line_and_fails_the_program(self):
        for mistake, report in REPORTS.items():
            with self.subTest(mistake):
                result = run(self.program, mistake)
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr, report)
                self.assertRegex(result.stderr, re.compile(rf"^  mistakes.cu:\d+ \| .*// .*\b{mistake}\b", re.M))

    def test_a_crashed_kernel_leaves_an_error_that_sticks(self):
        self.assertEqual(run(self.program, "overrun").stdout, "cudaErrorIllegalAddress cudaErrorIllegalAddress\n")
        self.assertEqual(run(self.program, "assertion").stdout, "cudaErrorAssert cudaErrorAssert\n")

    def test_a_leak_is_only_a_warning(self):
        result = run(self.program, "leak")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"^tierdnn: warning: 256 bytes were never freed.* mistakes.cu:\d+\n$")
