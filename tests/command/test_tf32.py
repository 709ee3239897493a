import json

from running import CommandTest, tierdnn

TENSOR_CORE_RUNGS = {"mma_sync", "direct_mma", "streaming", "persistent"}


class Override(CommandTest):
    def rows_that_ran(self, problem, override):
        result = tierdnn("compare", problem, "--json", NVIDIA_TF32_OVERRIDE=override)
        self.assertEqual(result.returncode, 0, result.stderr)
        rows = json.loads(result.stdout)["results"][1:]
        return {row["rung"]: row["error"] for row in rows if not (row["remark"] or "").startswith("declined")}

    def test_it_takes_tf32_from_every_rung(self):
        for problem in ("conv_forward x=2,8,8,8 k=8 r=3,3", "rnn cell=gru steps=2 batch=2 inputs=8 hidden=8"):
            with self.subTest(problem):
                self.assertGreater(max(self.rows_that_ran(problem + " math=default", "1").values()), 1e-4)
                errors = self.rows_that_ran(problem + " math=default", "0")
                self.assertLess(max(errors.values()), 1e-5)
                self.assertFalse(TENSOR_CORE_RUNGS & errors.keys())

    def test_it_leaves_halves_their_tensor_cores(self):
        self.assertIn("mma_sync", self.rows_that_ran("conv_forward x=2,8,8,8 k=8 r=3,3 type=half", "0"))
