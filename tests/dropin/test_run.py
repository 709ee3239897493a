"""`tierdnn run`, on a program that is linked against another libcudnn.so.9 and finds it by its own path."""

import json
import os
import pathlib
import resource
import shutil
import signal
import subprocess
import sys
import unittest

from programs import BUILD, SOURCE, lasting_folder, output_of

CC, TIERDNN = os.environ["CC"], BUILD / "bin/tierdnn"
DECOY = "".join(
    f"int cudnn{name}(void) {{ return 4000; }}"
    for name in ["Create", "CreateTensorDescriptor", "CreateOpTensorDescriptor", "SetTensor4dDescriptor"]
    + ["SetOpTensorDescriptor", "OpTensor", "CreateTensorTransformDescriptor"]
)


def run(*arguments, **variables):
    line = [TIERDNN, "run", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | variables, check=False)


class RunTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = folder = lasting_folder(cls.addClassCleanup)
        cls.user = folder / "user"
        naming = "-Wl,-soname,libcudnn.so.9,--default-symver"
        output_of(CC, "-x", "c", "-", "-shared", naming, "-o", folder / "libcudnn.so.9", input=DECOY)
        linking = [folder / "libcudnn.so.9", f"-Wl,--disable-new-dtags,-rpath,{folder}"]
        output_of(CC, SOURCE / "tests/dropin/user.c", "-I", SOURCE / "api/include", "-o", cls.user, *linking)

    def test_the_program_runs_on_tierdnn_and_keeps_its_output(self):
        self.assertEqual(subprocess.run([self.user, "1", "9"], check=False).returncode, 10)
        result = run("--tier", 1, "--trace", "--", self.user, 3, 9)
        self.assertEqual((result.returncode, result.stdout), (0, "3\n"))
        self.assertEqual(result.stderr.count("| tier 1 emulated | naive |"), 3)
        self.assertRegex(result.stderr, r"\n +3 .* 100.0% +1 +emulated +naive +binary\n")
        self.assertIn("Emulated times say nothing", result.stderr)

    def test_every_call_of_every_process_is_counted_once(self):
        result = run("--tier", 0, "--json", "--", "sh", "-c", '"$0" 1000 9 fork; "$0" 11 4', self.user)
        report = json.loads(result.stdout)
        self.assertEqual([(row["calls"], row["rung"]) for row in report["rungs"]], [(1011, "reference")])
        output_of(TIERDNN, "compare", report["problems"][0]["problem"])

    def test_verifying(self):
        clean = run("--tier", 1, "--verify", "--", self.user, 2, 9)
        self.assertEqual(clean.returncode, 0)
        self.assertIn("Verified: no call differs", clean.stderr)
        faulty = run("--tier", 1, "--verify", "--", self.user, 2, -9)
        self.assertEqual(faulty.returncode, 1)
        self.assertRegex(faulty.stderr, r"1 +nan +binary .* is the first NaN")

    def test_verifying_once(self):
        result = run("--tier", 1, "--verify=once", "--", self.user, 2, 9)
        self.assertEqual(result.returncode, 0)
        self.assertIn("Verified: no problem's first call differs", result.stderr)
        self.assertEqual(run("--verify=once", "--", self.user, 2, -9).returncode, 1)

    def test_counts_that_cannot_be_written_fail_the_command(self):
        def with_no_room():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))

        line = [TIERDNN, "run", "--", "sh", "-c", '"$0" 1 9; true', self.user]
        result = subprocess.run(line, capture_output=True, text=True, preexec_fn=with_no_room, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn("holds the counts of the calls, cannot be written", result.stderr)

    def test_an_unsupported_call_is_listed_with_advice_and_the_status_is_the_programs(self):
        result = run("--", self.user, 1, 9, "fold")
        self.assertEqual(result.returncode, 12)
        self.assertIn("cudnnCreateTensorTransformDescriptor: TierDNN has no folding; convolve", result.stderr)

    def test_a_crash_still_ends_with_the_table(self):
        result = run("--", self.user, 4, 9, "abort")
        self.assertEqual(result.returncode, 128 + signal.SIGABRT)
        self.assertRegex(result.stderr, r"(?s)binary.*ended by a signal")

    def test_a_request_to_stop_reaches_the_program(self):
        line = [TIERDNN, "run", "--", "sh", "-c", "echo; exec sleep 30"]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            process.stdout.readline()
            process.terminate()
            self.assertEqual(process.wait(), 128 + signal.SIGTERM)

    def test_the_arguments_and_the_environment(self):
        result = run("--", "sh", "-c", 'echo "$TORCH_CUDNN_V8_API_DISABLED" "$@"', "sh", "--tier", "[a,b]", "", "$x y")
        self.assertEqual(result.stdout, " --tier [a,b]  $x y\n")
        self.assertIn("TierDNN ran no operation", result.stderr)

    def test_it_says_why_nothing_ran(self):
        older = self.folder / "libcudnn.so.8"
        shutil.copy(self.folder / "libcudnn.so.9", older)
        for code, words in [
            ("pass", "The program made no handle."),
            (f"C.CDLL('{older}')", f"loaded {older}, and TierDNN stands in only for cuDNN 9"),
            ("C.CDLL('libcudnn.so.9').cudnnCreate(C.byref(C.c_void_p()))", "made a handle, so it reached TierDNN"),
        ]:
            self.assertIn(words, run("--", sys.executable, "-c", f"import ctypes as C; {code}").stderr)
        self.assertIn("No kernel ran, since every call was on tier 0", run("--tier", 0, "--", self.user, 1, 9).stderr)

    def run_graphs(self, *options):
        """The script opens the decoy by its path, as JAX and cudnn-frontend do, and runs two graphs twice each."""
        script = [sys.executable, SOURCE / "tests/conformance/graphs.py", self.folder / "libcudnn.so.9"]
        result = run("--tier", 2, "--json", *options, "--", *script, "jax attention.*window", "--jobs", 1)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def test_a_library_opened_by_path_is_ours_and_its_graphs_are_drawn(self):
        report = self.run_graphs("--verify", "--graphs", self.folder / "new/graphs")
        self.assertEqual([(row["calls"], row["steps"]) for row in report["graphs"]], [(2, 1), (2, 1)])
        for row in report["graphs"]:
            self.assertTrue(row["file"].endswith(".svg" if shutil.which("dot") else ".dot"))
            self.assertIn(f"ward: {row['rung']}", pathlib.Path(row["file"]).read_text())

    def test_verifying_expects_the_infinities_of_a_masked_row(self):
        script = [sys.executable, SOURCE / "tests/conformance/graphs.py", self.folder / "libcudnn.so.9"]
        for tier in 1, 2:
            result = run("--tier", tier, "--verify", "--", *script, "jax attention.*padding", "--jobs", 1)
            self.assertIn("Verified: no call differs", result.stderr)

    def test_against_cudnn_times_graphs_whole_and_says_that_it_needs_a_gpu(self):
        report = self.run_graphs("--against-cudnn")
        rows = [(row["api"], row["calls"], row["seconds"] > 0, row["cudnn_seconds"]) for row in report["against_cudnn"]]
        self.assertEqual(rows, [("graph", 2, True, None)] * 2)
        classic = run("--against-cudnn", "--", self.user, 3, 9).stderr
        self.assertRegex(classic, r"(?s)classic +binary.*cuDNN is left out, since TierDNN did not run on a GPU")

    def test_bad_arguments(self):
        for arguments, words in [
            (["--", "/no/such"], "/no/such cannot be started"),
            ([], "PROGRAM"),
            (["--graphs", "/dev/null/graphs", "--", "true"], "cannot hold the graphs"),
            (["--tier", 3, "--", "true"], "--tier"),
            (["--verify=twice", "--", "true"], "--verify"),
        ]:
            result = run(*arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)

    @unittest.skipUnless(os.path.exists(f"{os.environ.get('CUDA_INCLUDE')}/nvtx3"), "NVTX comes with the CUDA toolkit")
    def test_calls_are_nvtx_ranges(self):
        profiler = self.folder / "profiler.so"
        source = SOURCE / "tests/dropin/profiler.c"
        output_of(CC, source, "-shared", "-fPIC", "-I", os.environ["CUDA_INCLUDE"], "-o", profiler)
        result = run("--tier", 1, "--", self.user, 2, 9, NVTX_INJECTION64_PATH=str(profiler))
        self.assertEqual(result.stdout, "(binary (naive ))(binary (naive ))3\n")


if __name__ == "__main__":
    unittest.main()
