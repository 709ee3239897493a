import pathlib
import shutil
import tempfile

from running import COMMAND, PLACE, CommandTest, tierdnn

CONVOLUTION = "conv_forward x=2,4,8,8 k=4 r=3,3"


class Information(CommandTest):
    def test_info(self):
        info = self.json_of("info")
        self.assertEqual((info["format"], info["cudnn_interface"], info["emulator"]), (1, "91900", "CPU emulator"))

    def test_every_operation_is_on_tiers_0_and_1(self):
        rungs = self.json_of("list")["rungs"]
        on_tier = [{rung["operation"] for rung in rungs if rung["tier"] == tier} for tier in range(3)]
        self.assertEqual(on_tier[0], on_tier[1])
        self.assertLessEqual({"conv_forward", "conv_backward_data", "conv_backward_filter"}, on_tier[2])

    def test_help(self):
        for name in ("info", "list", "compare", "bench", "estimate", "train"):
            self.assertIn("--json", tierdnn(name, "--help").stdout)
        self.assert_refused(tierdnn(), "compare")

    def test_a_missing_module_names_the_command_that_builds_it(self):
        with tempfile.TemporaryDirectory() as name:
            for part in ("bin/tierdnn", "lib/libtierdnn.so"):
                (pathlib.Path(name) / part).parent.mkdir()
                shutil.copy(COMMAND.parents[1] / part, pathlib.Path(name) / part)
            result = tierdnn("list", command=f"{name}/bin/tierdnn", TIERDNN_DEVICE="emulator")
        self.assert_refused(result, "libtierdnn_emulator.so is missing", "--target tierdnn_emulator")


class Compare(CommandTest):
    def test_every_rung_has_a_row(self):
        rows = self.json_of("compare", CONVOLUTION)["results"]
        listed = [row["rung"] for row in self.json_of("list")["rungs"] if row["operation"] == "conv_forward"]
        self.assertCountEqual([row["rung"] for row in rows], listed)
        self.assertEqual([row["runs_on"] for row in rows], ["CPU"] + [PLACE] * (len(rows) - 1))
        ran = [row for row in rows[1:] if not (row["remark"] or "").startswith("declined: ")]
        self.assertLessEqual({"naive", "implicit_gemm", "im2col_gemm"}, {row["rung"] for row in ran})
        for row in ran:
            self.assertTrue(0 < row["error"] < 1e-5)
            self.assertAlmostEqual(row["speedup"], rows[0]["seconds"] / row["seconds"])

    def test_emulated_times_are_labelled(self):
        self.assertEqual("say nothing about a GPU" in tierdnn("compare", CONVOLUTION).stdout, PLACE == "emulated")

    def test_a_rung_that_declines_says_why(self):
        result = tierdnn("compare", "conv_backward_data x=1,262144,1,1 k=1 r=1,1")
        self.assertRegex(result.stdout, "im2col_gemm .* declined: too many channels")

    def test_a_difference_beyond_the_tolerance_fails(self):
        result = tierdnn("compare", CONVOLUTION + " slack=0")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"DIFFERS: y\[\d+\] is .* on tier 0")

    def test_bench_counts_arithmetic_and_bytes(self):
        rows = self.json_of("bench", CONVOLUTION, "activation x=2,3,4,5 mode=relu")["results"]
        self.assertAlmostEqual(rows[0]["flops_per_second"] * rows[0]["seconds"], 2 * (2 * 4 * 6 * 6) * (4 * 3 * 3))
        relu = next(row for row in rows if row["problem"].startswith("activation"))
        self.assertAlmostEqual(relu["bytes_per_second"] * relu["seconds"], 2 * 120 * 4)

    def test_bench_can_leave_out_tier_0(self):
        rows = self.json_of("bench", "--reference", "1", CONVOLUTION)["results"]
        self.assertEqual([row["tier"] for row in rows[:2]], [1, 2])
        self.assertEqual((rows[0]["error"], rows[0]["speedup"]), (0, 1))
        self.assertIn("the rule's", " ".join(row["remark"] or "" for row in rows))

    def test_bench_counts_a_matmul(self):
        row = self.json_of("bench", "matmul m=3 n=5 k=7 batch=2 b.batch=1 then=bias")["results"][0]
        self.assertAlmostEqual(row["flops_per_second"] * row["seconds"], 2 * 2 * 3 * 5 * 7)
        self.assertAlmostEqual(row["bytes_per_second"] * row["seconds"], 4 * (2 * 3 * 7 + 7 * 5 + 2 * 3 * 5 + 5))

    def test_bench_counts_what_the_call_reads_and_what_it_writes(self):
        for problem, floats in [
            ("add x=2,3,4,5 a=1,3,1,1 beta=0", 3 + 120),
            ("add x=2,3,4,5 a=1,3,1,1 beta=1", 3 + 2 * 120),
            ("activation x=2,3,4,5 mode=relu in_place=1", 2 * 120),
            ("scale x=2,3,4,5 alpha=2", 2 * 120),
            ("softmax x=2,3,4,5 backward=1", 3 * 120),
            ("fill x=2,3,4,5 value=2", 120),
            ("activation x=2,3,4,5 mode=tanh backward=1", 3 * 120),
            ("lrn x=2,3,4,5 backward=1", 3 * 120),
            ("pooling x=2,3,4,4 r=2,2 stride=2,2 mode=max backward=1", 2 * 96 + 24),
            ("pooling x=2,3,4,4 r=2,2 stride=2,2 mode=mean backward=1", 96 + 24),
            ("spread x=2,3,4,5 stride=2,2", 2 * 120),
            ("spread x=2,3,4,5 stride=2,2 backward=1", 2 * 120),
        ]:
            with self.subTest(problem):
                row = self.json_of("bench", problem)["results"][0]
                self.assertAlmostEqual(row["bytes_per_second"] * row["seconds"], floats * 4)

    def test_bench_holds_the_rule_against_find(self):
        report = self.json_of("bench", CONVOLUTION + " | from a trace", "activation x=2,3,4,5 mode=relu")
        by_rule = [row for row in report["results"] if "the rule's" in (row["remark"] or "")]
        [by_find] = [row for row in report["results"] if "Find's" in (row["remark"] or "")]
        self.assertEqual([row["problem"].split()[0] for row in by_rule], ["conv_forward", "activation"])
        self.assertIn(f"took {by_rule[0]['seconds'] / by_find['seconds']:.2f} times as long", report["notes"][-1])

    def test_bad_problems(self):
        for problem, words in {
            "": "the problem is empty",
            "convolve x=1": "must be one of activation, add",
            "conv_forward x=2,4,8,8 k=4": "conv_forward needs r=",
            "conv_forward x=2, 4,8,8": "'4,8,8' is not key=value",
            "conv_forward x=2x4x8x8": "x: '2x4x8x8' is not a whole number",
            "conv_forward x=2,4 k=1 r=1": "1 to 3 spatial sizes",
            CONVOLUTION + " pad=1": "pad=1 should have 2 numbers",
            CONVOLUTION + " padding=1,1": "no option 'padding'",
            CONVOLUTION + " k=8": "k is given twice",
            CONVOLUTION + " type=fp16": "must be one of float, double, half, bf16",
            CONVOLUTION + " groups=0": "groups is 0",
            "matmul m=2 n=2 k=2 then=bias,mish": "then is 'mish', but must be one of sigmoid",
            "matmul m=2 n=2 k=2 batch=1,2,3": "takes one or two",
            "matmul m=2 n=2 k=2 align=0": "align is 0",
            "softmax x=99999999999": "out of range",
            "softmax x=4,-1": "has a size below 1",
            "softmax x=100000,100000": "limit of 2^30 elements",
        }.items():
            with self.subTest(problem):
                self.assert_refused(tierdnn("compare", problem), words)
