"""A machine with NVIDIA's driver, here a stand-in, and a TierDNN without its GPU module."""

import os
import shutil
import subprocess
import unittest

from programs import BUILD, SOURCE, output_of, scratch_folder


class UnusableGpuTest(unittest.TestCase):
    def test_gpu_memory_is_refused_with_the_reason_which_run_gives_first(self):
        with scratch_folder() as folder:
            for name in "bin/tierdnn", "lib/libtierdnn.so", "lib/libtierdnn_emulator.so":
                (folder / name).parent.mkdir(exist_ok=True)
                shutil.copy(BUILD / name, folder / name)
            compiler, driver, user = os.environ["CC"], folder / "libcuda.so.1", folder / "user"
            output_of(
                compiler, SOURCE / "tests/dropin/driver.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", driver
            )
            source, headers = SOURCE / "tests/dropin/gpu_user.c", SOURCE / "api/include"
            output_of(compiler, source, "-I", headers, "-o", user, driver, folder / "lib/libtierdnn.so")
            reason = f"there is no usable GPU: {folder}/lib/libtierdnn_gpu.so is missing"

            for tier in "012":
                script = 'echo started >&2; exec "$0"'
                line = [folder / "bin/tierdnn", "run", "--tier", tier, "--", "sh", "-c", script, user]
                variables = os.environ | {"LD_LIBRARY_PATH": str(folder)}
                result = subprocess.run(line, capture_output=True, text=True, env=variables, check=False)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertIn(reason, result.stderr.partition("started\n")[0])
                on_the_host, *on_the_gpu = result.stdout.splitlines()
                self.assertEqual((on_the_host, len(on_the_gpu)), ("0 ", 5))
                for answer in on_the_gpu:
                    self.assertRegex(answer, "^3000 .* is in a GPU's memory")
                    self.assertIn(reason, answer)


if __name__ == "__main__":
    unittest.main()
