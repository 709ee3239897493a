"""`tierdnn run FILE.cu` and `tierdnn cc`, as a user meets them."""

import json
import os
import pathlib
import shutil
import tempfile
import unittest

from test_programs import COMPILER, HERE, run

TIERDNN = os.environ["TIERDNN"]
EXAMPLES = HERE.parent.parent / "examples"

RACY = """#include <cstdio>
__global__ void count(int* n) { ++*n; }
int main(int argc, char** argv) {
  int* n;
  cudaMallocManaged(&n, sizeof(int));
  count<<<1, 64>>>(n);
  cudaDeviceSynchronize();
  printf("%d %s\\n", *n, argv[argc - 1]);
  cudaFree(n);
  return 3;
}
"""


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(suffix=" with a space")
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return name

    def tierdnn(self, *arguments):
        return run(TIERDNN, *arguments, cwd=self.folder)

    def test_a_right_program_prints_its_own_output_and_nothing_else(self):
        result = self.tierdnn("run", EXAMPLES / "vecadd.cu")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "c[999] = 2997\n", ""))

    def test_it_is_checked_unless_told_otherwise(self):
        file = self.write("my count.cu", "\ufeff" + RACY.replace("\n", "\r\n"))
        checked = self.tierdnn("run", file)
        self.assertEqual((checked.returncode, checked.stdout), (1, ""))
        self.assertIn("my count.cu:2 | __global__ void count(int* n) { ++*n; }\n", checked.stderr)
        unchecked = self.tierdnn("run", "--unchecked", file, "--", "--profile")
        self.assertEqual((unchecked.returncode, unchecked.stdout), (3, "64 --profile\n"))

    def test_the_profile_counts_sectors(self):
        result = self.tierdnn("run", "--profile", "--json", EXAMPLES / "vecadd.cu")
        (kernel,) = json.loads(result.stdout)["kernels"]
        self.assertEqual((kernel["kernel"], kernel["threads"], kernel["bytes_moved"]), ("add", 1024, 3 * 4000))

    def test_a_compiler_error_names_the_users_line(self):
        self.write("kernels.h", "\n\ntemplate <class T> __global__ void k(T* x) { *x = missing; }\n")
        result = self.tierdnn("run", self.write("a.cu", '#include "kernels.h"\nint main() { k<<<1, 1>>>((int*)0); }'))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"kernels.h:3:\d+: error: .*missing")

    def test_what_stays_out_gets_one_line(self):
        result = self.tierdnn("run", self.write("a.cu", '\n__global__ void k() { asm("exit;"); }\nint main() {}'))
        self.assertRegex(result.stderr, r"\Aa.cu:2: error: the emulator cannot run inline PTX.*\n\Z")

    def test_a_makefiles_steps_work_from_a_toolkit_that_was_moved(self):
        shutil.copytree(pathlib.Path(COMPILER).parent.parent, self.folder / "toolkit")
        self.write("k.cu", '__global__ void k(int* x) { *x = VALUE; }\nextern "C" void go(int* x) { k<<<1, 1>>>(x); }')
        self.write(
            "main.c",
            "#include <cuda_runtime.h>\nvoid go(int*);\nint main(void) { void* x; int y; cudaMalloc(&x, 4); go(x);\n"
            "cudaMemcpy(&y, x, 4, cudaMemcpyDeviceToHost); cudaFree(x); return y; }",
        )
        for step in (
            "-arch=sm_80 -gencode arch=compute_80,code=sm_80 -O3 -g -std=c++14 -Xcompiler -Wall,-Werror -DVALUE=7 -c k.cu",
            "-MMD -c main.c -o first.o",
            "first.o k.o -L/usr/local/cuda/lib64 -lcudart -lcublas -lm -o program",
        ):
            result = run(self.folder / "toolkit/bin/tierdnn-cc", *step.split(), cwd=self.folder)
            self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(run(self.folder / "program").returncode, 7)
        self.assertTrue((self.folder / "first.d").read_text().startswith("first.o: main.c"))

    def test_cudnn_works_on_the_runtimes_memory(self):
        result = self.tierdnn("run", HERE / "with_cudnn.cu")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertIn("activation_forward", result.stderr)
        captured = self.tierdnn("run", HERE / "with_cudnn.cu", "--", "capture")
        self.assertIn("cannot capture a stream that a cuDNN handle uses", captured.stderr)

    def test_bad_command_lines_name_their_cause_and_write_nothing(self):
        file = self.write("a.cu", RACY)
        for arguments, cause in (
            (["run", "absent.cu"], "absent.cu is not a file"),
            (["run", "--profile", "--unchecked", file], "excludes"),
            (["run", "--profile", "--device", "gpu", file], "--profile counts on the emulator"),
            (["cc"], "it needs a file"),
            (["cc", "--frobnicate", file], "--frobnicate is no option"),
            (["cc", file, "-o"], "-o needs a value"),
            (["cc", file, "-o", file], "would overwrite a.cu"),
            (["cc", "-ptx", file], "only nvcc"),
        ):
            with self.subTest(arguments):
                result = self.tierdnn(*arguments)
                self.assertEqual(result.returncode, 2)
                self.assertIn(cause, result.stderr)
                self.assertEqual([(path.name, path.read_text()) for path in self.folder.iterdir()], [(file, RACY)])
