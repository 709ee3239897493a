"""A lab and some CUDA programs as ARM64 code. The labs' checker, and the tier 0 that it judges by, are the host's."""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
BUILD = PROJECT / "build/arm64"
COMPILER = HERE / "g++.sh"

READS_DEVICE_MEMORY = """int main() {
  int* x;
  cudaMalloc(&x, 4);
  return *x;
}
"""


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


class Arm64(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def run_program(self, source):
        program = self.folder / "program"
        driver = BUILD / "lib/tierdnn/cuda/bin/tierdnn-cc"
        built = run("qemu-aarch64", driver, "-ccbin", COMPILER, source, "-o", program)
        self.assertEqual(built.returncode, 0, built.stdout)
        return run(program)

    def check_lab(self, number, answer):
        tools = json.loads((BUILD / "labs/toolchain.json").read_text())
        tools |= {"compiler": str(COMPILER), "library": str(PROJECT / "build/lib/libtierdnn.so")}
        tools |= {"precompiled": [], "use_precompiled": ["-include", shutil.copy(BUILD / "labs/lab.cuh", self.folder)]}
        tools["rewrite"].insert(0, shutil.which("qemu-aarch64"))
        (self.folder / "toolchain.json").write_text(json.dumps(tools))
        file = self.folder / "answer.cu"
        file.write_text(answer)
        environment = os.environ | {"TIERDNN_LAB_BUILD": str(self.folder), "PYTHONPATH": str(PROJECT / "exercises")}
        return run(sys.executable, PROJECT / "exercises/checker", "check", number, "--file", file, env=environment)

    def test_right_programs_pass(self):
        for name in "programs/wmma", "thrust":
            with self.subTest(name):
                result = self.run_program(PROJECT / f"tests/cuda/{name}.cu")
                self.assertEqual((result.returncode, result.stdout), (0, ""))

    def test_a_mistake_of_the_host_is_reported_by_line(self):
        source = self.folder / "wrong.cu"
        source.write_text(READS_DEVICE_MEMORY)
        result = self.run_program(source)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"(?s)device memory used on the host.*wrong\.cu:4")

    def test_a_lab_passes_and_its_race_is_found(self):
        answer = (PROJECT / "exercises/solutions/05_transpose/solution.cu").read_text()
        result = self.check_lab("5", answer)
        self.assertEqual(result.returncode, 0, result.stdout)
        result = self.check_lab("5", answer.replace("__syncthreads();", ""))
        self.assertEqual(result.returncode, 1, result.stdout)
        self.assertRegex(result.stdout, r"(?s)race on byte.*answer\.cu:\d+")


if __name__ == "__main__":
    unittest.main()
