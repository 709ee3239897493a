"""Mistakes with cuBLAS, cuRAND, WMMA and cuda::barrier, and Thrust. programs/ has the right uses of the first four."""

import re

import test_programs
from test_programs import COMPILER, HERE, run

REPORTS = {
    "host_vector": "cublasSaxpy's x is host memory",
    "long_matrix": "cublasSgemv's A needs 1088 bytes",
    "host_batch": "cublasSgemmBatched's A is host memory",
    "long_draw": "curandGenerateUniform's output needs 1028 bytes",
    "no_wait": r"cublasSscal at library_mistakes.cu:\d+ may still be writing",
    "odd_pitch": "multiples of 16 bytes",
    "tile_overrun": "out-of-bounds 4-byte write",
    "part_of_a_warp": "a matrix instruction reads from lane 16",
    "shared_state": "share_a_state: race on",
    "early_read": "missing wait for byte 0 of cell",
}


class Libraries(test_programs.Built):
    def test_each_mistake_is_named_at_its_line(self):
        program = self.build(HERE / "library_mistakes.cu")
        result = run(program, "none")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        for mistake, report in REPORTS.items():
            with self.subTest(mistake):
                result = run(program, mistake)
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr, report)
                self.assertRegex(
                    result.stderr, re.compile(rf"^  library_mistakes.cu:\d+ \| .*// .*\b{mistake}\b", re.M)
                )

    def test_thrust_shares_device_memory_with_kernels_but_not_with_the_host(self):
        if "Thrust is not installed" in run(COMPILER, "-E", HERE / "thrust.cu").stderr:
            self.skipTest("Thrust is not installed")
        program = self.build(HERE / "thrust.cu")
        result = run(program)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))
        self.assertIn("device memory used on the host", run(program, "peek").stderr)
