"""Installs the build, moves it, and uses it in every way that the manual describes."""

import json
import os
import shlex
import shutil
import unittest

from programs import BUILD, SOURCE, lasting_folder, output_of, scratch_folder

CMAKE, CC = os.environ["CMAKE"], os.environ["CC"]
EXAMPLE, ITS_RESULT = SOURCE / "examples/first_convolution.c", "tier 2: 4 6 10 12"


class InstallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = lasting_folder(cls.addClassCleanup)
        output_of(CMAKE, "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved here")
        cls.lib = next(cls.prefix.rglob("pkgconfig")).parent

    def compile(self, source, *flags):
        output_of(CC, source, "-o", self.folder / "program", *flags)
        return self.folder / "program"

    def test_nothing_shadows_nvidias_files(self):
        folders = {path.parent for path in self.prefix.rglob("*cudnn*")}
        ours = {self.lib / name for name in ("tierdnn", "tierdnn/cuda", "tierdnn/cuda/cudnn")}
        self.assertEqual(folders, {self.prefix / "include/TierDNN", *ours})

    def test_the_command_builds_and_runs_a_cuda_file(self):
        self.assertIn("2997", output_of(self.prefix / "bin/tierdnn", "run", SOURCE / "examples/vecadd.cu", cwd="/"))

    def test_the_command_finds_its_library_modules_and_data_from_any_folder(self):
        link = self.folder / "link"
        link.symlink_to(self.prefix / "bin/tierdnn")
        self.assertIn("im2col_gemm", output_of(link, "list", cwd="/"))
        result = json.loads(output_of(link, "train", "--model", "lstm", "--tier", 0, "--epochs", 1, "--json", cwd="/"))
        self.assertIn("in 10 classes", result["data"])

    def test_plain_compiler_flags(self):
        flags = ["-I", self.prefix / "include", "-L", self.lib, "-ltierdnn", f"-Wl,-rpath,{self.lib}"]
        self.assertIn(ITS_RESULT, output_of(self.compile(EXAMPLE, *flags)))

    def test_pkg_config(self):
        paths = os.environ | {"PKG_CONFIG_PATH": str(self.lib / "pkgconfig"), "LD_LIBRARY_PATH": str(self.lib)}
        flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "tierdnn", env=paths))
        self.assertIn(ITS_RESULT, output_of(self.compile(EXAMPLE, *flags), env=paths))

    def test_a_cudnn_program_builds_with_lcudnn_and_runs(self):
        links = self.lib / "tierdnn"
        for libraries in ["-lcudnn"], ["-lcudnn_ops", "-lcudnn_graph"]:
            program = self.compile(
                SOURCE / "tests/dropin/user.c", "-I", self.prefix / "include/TierDNN", "-L", links, *libraries
            )
            self.assertEqual(output_of(program, 1, 9, env=os.environ | {"LD_LIBRARY_PATH": str(links)}), "3\n")
            self.assertEqual(output_of(self.prefix / "bin/tierdnn", "run", "--", program, 1, 9), "3\n")

    def test_find_package(self):
        build = self.folder / "examples"
        output_of(CMAKE, "-S", SOURCE / "examples", "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        output_of(CMAKE, "--build", build, "--target", "convolution")
        self.assertIn("tier 2: float 1x1x2x2", output_of(build / "convolution"))


@unittest.skipUnless(os.environ.get("TIERDNN_FULL"), "it takes minutes; ./run.sh test --full runs it")
class PackageTest(unittest.TestCase):
    def test_cpack_makes_a_deb_and_a_tarball(self):
        with scratch_folder() as folder:
            output_of(shutil.which("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", folder)
            output_of("dpkg-deb", "--extract", *folder.glob("*.deb"), folder / "deb")
            depends = output_of("dpkg-deb", "--field", *folder.glob("*.deb"), "Depends")
            self.assertRegex(depends, r"libc6 \(>= 2\.\d+\)")
            self.assertNotIn("libcu", depends)
            shutil.unpack_archive(*folder.glob("*.tar.gz"), folder / "tar")
            for command in [folder / "deb/usr/bin/tierdnn", *folder.glob("tar/*/bin/tierdnn")]:
                self.assertIn("im2col_gemm", output_of(command, "list"))

    def test_fetch_content(self):
        with scratch_folder() as folder:
            (folder / "CMakeLists.txt").write_text(f"""
                cmake_minimum_required(VERSION 3.22)
                project(User C)
                include(FetchContent)
                FetchContent_Declare(TierDNN GIT_REPOSITORY "{SOURCE.as_uri()}" GIT_TAG HEAD)
                FetchContent_MakeAvailable(TierDNN)
                add_executable(user "{EXAMPLE}")
                target_link_libraries(user PRIVATE TierDNN::tierdnn)""")
            output_of(CMAKE, "-S", folder, "-B", folder / "build", "-DTIERDNN_CUDA=OFF")
            output_of(CMAKE, "--build", folder / "build")
            self.assertIn(ITS_RESULT, output_of(folder / "build/user"))


if __name__ == "__main__":
    unittest.main()
