"""Configuring on other people's machines, whose nvidia-smi, nvcc and g++ are played by scripts."""

import os
import shutil
import subprocess
import unittest

from programs import SOURCE, lasting_folder, output_of

CMAKE = os.environ["CMAKE"]
KNOWN_GPUS = {"11.8": "35 70 75 80 86 90", "12.0": "50 61 70 75 80 86 89 90", "13.0": "75 80 86 89 90 100 120"}
SETTINGS = "CUDACXX", "CUDAARCHS", "CUDAHOSTCXX", "CC", "CXX", "TIERDNN_CUDA"


class ConfigureTest(unittest.TestCase):
    def setUp(self):
        self.folder = lasting_folder(self.addCleanup)
        self.environment = {name: value for name, value in os.environ.items() if name not in SETTINGS}
        self.environment["PATH"] = f"{self.folder}/bin:{os.environ['PATH']}"

    def script(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\n{text}\n")
        file.chmod(0o755)

    def machine(self, cards, toolkit, compiling="true"):
        self.script("bin/nvidia-smi", f"printf '%s\\n' {cards}")
        self.script(
            "bin/nvcc",
            f"""case $1 in
                --version) echo "Cuda compilation tools, release {toolkit}, V{toolkit}.1" ;;
                --list-gpu-arch) printf 'compute_%s\\n' {KNOWN_GPUS[toolkit]} ;;
                *) {compiling} ;;
                esac""",
        )

    def test_the_gpus_that_are_built_for(self):
        choice = self.folder / "choose.cmake"
        choice.write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            include("{SOURCE}/cmake/toolkit.cmake")
            tierdnn_list_cards()
            tierdnn_choose_gpus(nvcc "${{cards}}")
            message(STATUS "${{gpus}}")""")
        for cards, toolkit, expected in [
            ("9.0 9.0", "13.0", "90"),
            ("12.0 7.5 8.6", "13.0", "75-real;86-real;120"),
            ("7.0", "12.0", "70"),
            ("12.0", "12.0", "90"),
            ("9.0 12.0 8.0", "12.0", "80-real;90"),
            ("10.3 12.0", "13.0", "100;120"),
            ("", "13.0", "75-real;80"),
            ("'Driver/library version mismatch' 'NVML library version: 535.1'", "13.0", "75-real;80"),
            ("6.1 8.9", "12.0", "Some of this machine's GPUs are left out: .* 6.1 .*\n-- 89"),
        ]:
            with self.subTest(cards):
                self.machine(cards, toolkit)
                self.assertRegex(output_of(CMAKE, "-P", choice, env=self.environment), f"^-- {expected}\n$")

    def demo(self, **variables):
        """Runs `run.sh demo` with CMake's real configuring, but with nothing installed, built or trained."""
        if not (self.folder / "run.sh").exists():
            for path in SOURCE.iterdir():
                if path.name not in ("build", "bin"):
                    (self.folder / path.name).symlink_to(path)
        self.script("bin/dpkg-query", "echo install ok installed")
        self.script("bin/cmake", f'[ "$1" = --build ] && echo "$@" || exec "{CMAKE}" "$@" -DTIERDNN_TESTS=OFF')
        self.script("build/bin/tierdnn", "echo trained")
        environment = self.environment | variables
        return subprocess.run([self.folder / "run.sh", "demo"], capture_output=True, text=True, env=environment)

    @unittest.skipUnless(shutil.which("ninja"), "run.sh builds with Ninja")
    def test_what_does_not_suit_is_left_out_with_the_reason(self):
        too_new = "echo '#error -- unsupported GNU version!' >&2; false"
        for machine, reason in [
            (("7.0", "13.0"), "no longer builds for compute capability 7.0"),
            (("6.1", "12.0"), "compute capability 6.1 is older than the kernels allow"),
            (("8.6", "11.8"), "is of CUDA 11.8, and 12.0 or later is needed"),
            (("8.6", "12.0", too_new), "cannot compile device code here: #error -- unsupported GNU version!"),
        ]:
            with self.subTest(reason):
                self.machine(*machine)
                result = self.demo()
                self.assertEqual(result.stdout, "--build build --target tierdnn_command\ntrained\n", result.stderr)
                self.assertRegex(result.stderr, f"The GPU module is left out: .*{reason}")

        self.assertIn("nvcc was not found", self.demo(CUDACXX="/no/such/nvcc").stderr)
        insisting = self.demo(TIERDNN_CUDA="ON")
        self.assertEqual(insisting.returncode, 1)
        self.assertIn("TIERDNN_CUDA is on, but", insisting.stderr)
        declining = self.demo(TIERDNN_CUDA="OFF")
        self.assertEqual(declining.returncode, 0)
        self.assertNotIn("GPU module", declining.stderr)

    @unittest.skipUnless(shutil.which("ninja") and shutil.which("g++-12"), "it needs Ninja and g++ 12")
    def test_an_old_default_compiler_is_passed_over(self):
        self.script("bin/g++", "echo 11")
        self.assertEqual(self.demo(TIERDNN_CUDA="OFF").returncode, 0)
        self.assertRegex((self.folder / "build/CMakeCache.txt").read_text(), r"CMAKE_CXX_COMPILER:\w+=.*g\+\+-12")

    def test_a_downloaded_dependency_is_not_installed(self):
        (self.folder / "fmt").mkdir()
        (self.folder / "fmt/CMakeLists.txt").write_text("install(FILES CMakeLists.txt DESTINATION theirs)")
        (self.folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(User C CXX)
            add_library(tierdnn_settings INTERFACE)
            include("{SOURCE}/cmake/dependencies.cmake")
            install(FILES CMakeLists.txt DESTINATION ours)""")
        as_if_missing = "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", f"-DFETCHCONTENT_SOURCE_DIR_FMT={self.folder}/fmt"
        output_of(CMAKE, "-S", self.folder, "-B", self.folder / "build", *as_if_missing)
        output_of(CMAKE, "--install", self.folder / "build", "--prefix", self.folder / "prefix")
        self.assertEqual(os.listdir(self.folder / "prefix"), ["ours"])


if __name__ == "__main__":
    unittest.main()
