"""Traces and reports, CUDA of one's own, and the book's notebooks."""

import pathlib
import unittest

import nbclient
import nbformat
import numpy as np

import tierdnn

ROOT = pathlib.Path(__file__).parents[2]
X = np.random.default_rng(0).standard_normal((2, 3, 5, 5), np.float32)
DOUBLING = """
__global__ void twice(int n, const float* x, float* y) { if (threadIdx.x < n) y[threadIdx.x] = 2 * x[threadIdx.x]; }
bool applies(const Call& call) { return call.word("mode") == "relu"; }
void run(const Call& call) { twice<<<1, call["x"].size()>>>(call["x"].size(), call["x"].data, call["y"].data); }
"""


class Reports(unittest.TestCase):
    def test_a_traced_call_can_be_compared(self):
        with tierdnn.trace() as outer, tierdnn.tier(2):
            with tierdnn.trace() as calls:
                tierdnn.softmax(X, 1)
            tierdnn.pooling(X)
        self.assertEqual((len(calls), len(outer), outer[1]["rung"]), (1, 2, tierdnn.last_rung()))
        table = tierdnn.compare(calls[0]["problem"])
        self.assertLess(table.where(rung=calls[0]["rung"])[0]["error"], 1e-6)
        self.assertLessEqual({row["rung"] for row in table}, {row["rung"] for row in tierdnn.rungs("softmax_forward")})

    def test_a_table_shows_as_text_html_and_a_chart(self):
        table = tierdnn.Table([dict(rung="a<b", seconds=0.0025, remark=None), dict(rung="c", seconds=None, remark="")])
        self.assertEqual(repr(table), "rung  seconds\na<b    2.5 ms\nc")
        self.assertIn(">a&lt;b</td>", table._repr_html_())
        self.assertIn("2.5 ms", table.chart("seconds")._repr_svg_())
        with self.assertRaisesRegex(KeyError, "the columns are rung, seconds"):
            table.chart("time")

    def test_bench_gives_rates(self):
        for row in tierdnn.bench("matmul m=8 n=8 k=8").where(tier=1):
            self.assertAlmostEqual(row["flops_per_second"] * row["seconds"], 2 * 8**3, places=3)

    def test_a_bad_problem_is_refused_with_the_commands_message(self):
        with self.assertRaisesRegex(tierdnn.Error, "matmull"):
            tierdnn.profile("matmull m=8")


class OwnCuda(unittest.TestCase):
    def test_a_kernel_takes_the_calls_that_it_accepts_and_only_in_its_block(self):
        kernel = tierdnn.Kernel(DOUBLING, "activation_forward")
        for tier in (0, 2):
            with tierdnn.tier(tier), tierdnn.use(kernel):
                np.testing.assert_array_equal(tierdnn.activation(X, "relu"), 2 * X)
                np.testing.assert_allclose(tierdnn.activation(X, "tanh"), np.tanh(X), atol=1e-6)
                np.testing.assert_array_equal(tierdnn.activation(X.astype("f8"), "relu"), X.clip(0))
                with self.assertRaisesRegex(tierdnn.Error, "the rung mine failed"):  # Too many threads for a block.
                    tierdnn.activation(np.ones((1, 1, 50, 50), "f4"), "relu")
        np.testing.assert_array_equal(tierdnn.activation(X, "relu"), X.clip(0))
        self.assertEqual(kernel.calls, 2)

    def test_a_labs_answer_runs_inside_a_network(self):
        import torch
        from support import small_network

        import tierdnn.torch

        kernel = tierdnn.Kernel(ROOT / "exercises/solutions/12_implicit_gemm/solution.cu", lab=12)
        x, model = torch.randn(2, 3, 8, 8), small_network()
        exact = model(x)
        with tierdnn.use(kernel):
            torch.testing.assert_close(tierdnn.torch.convert(model)(x), exact)
        self.assertEqual(kernel.calls, 2)

    def test_a_mistake_in_a_kernel_is_shown_at_its_line(self):
        with self.assertRaisesRegex(tierdnn.Error, r"(?m)^cell.cu.*4.*error.*thrice"):
            tierdnn.Kernel(DOUBLING.replace("{ twice", "{ thrice"), "activation_forward")


class Notebooks(unittest.TestCase):
    def printed_by(self, name):
        """Their own assertions check the numbers."""
        notebook = nbformat.read(ROOT / f"docs/notebooks/{name}.ipynb", 4)
        nbclient.execute(notebook, timeout=600)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        return "".join(output.get("text") or str(output.get("data", "")) for output in outputs)

    def test_one_convolution_on_three_tiers(self):
        self.assertRegex(self.printed_by("three-tiers"), r"(?s)<table.*im2col_gemm.*my_relu")

    def test_finding_a_race(self):
        self.assertRegex(
            self.printed_by("finding-a-race"), r"(?s)race on .* at cell.cu:\d+.*sum is 32640.*bank conflicts"
        )

    def test_climbing_the_gemm_ladder(self):
        self.assertRegex(self.printed_by("gemm-ladder"), r"(?s)<svg.*modelled for an H100")
