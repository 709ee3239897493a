import collections
import json
import pathlib

from running import CommandTest, tierdnn

RECORD = pathlib.Path(__file__).parents[2] / "docs/results/h100.json"
LAYER = "conv_forward x={},128,28,28 k=128 r=3,3 pad=1,1 type=half layout=nhwc"
CHOSEN = "the rule's choice"


class Estimate(CommandTest):
    def test_the_choice_is_near_the_best_rung_that_was_measured(self):
        measured = collections.defaultdict(dict)
        for row in json.loads(RECORD.read_text(encoding="utf-8"))["results"]:
            if row["tier"] in (1, 2) and row["seconds"] and row["rung"] != "fft":  # It runs only on request.
                measured[row["problem"]][row["rung"]] = row["seconds"]
        rows = self.json_of("estimate", *measured)["estimates"]
        choices = {row["problem"]: row["rung"] for row in rows if row["remark"] == CHOSEN}
        for problem, seconds in measured.items():
            with self.subTest(problem):
                self.assertIn(choices[problem], seconds, "docs/results/measure.sh has not timed this rung")
                self.assertLess(seconds[choices[problem]], 1.2 * min(seconds.values()), choices[problem])

    def test_estimates_grow_with_the_problem_and_the_cheapest_is_chosen(self):
        def best(images):
            rows = self.json_of("estimate", LAYER.format(images))["estimates"]
            cheapest = min((row for row in rows if row["seconds"]), key=lambda row: row["seconds"])
            self.assertEqual([row for row in rows if row["remark"] == CHOSEN], [cheapest])
            return cheapest["seconds"]

        self.assertTrue(8 < best(4096) / best(256) < 24)

    def test_groups_that_fill_half_a_sector_are_not_streamed_from_a_large_image(self):
        layer = "conv_forward x=48,320,64,64 k=320 groups=40 r=3,3 pad=1,1 stride=2,2 type=half layout=nhwc"
        rows = {row["rung"]: row for row in self.json_of("estimate", layer)["estimates"]}
        self.assertGreater(rows["streaming"]["seconds"], rows["merged_groups"]["seconds"])

    def test_a_rung_that_declines_says_why(self):
        self.assertRegex(tierdnn("estimate", LAYER.format(1)).stdout, "gemm_1x1 +declined: .*one tap")

    def test_bad_problems(self):
        self.assert_refused(tierdnn("estimate", "matmul m=2 n=2"), "matmul needs k=")
        self.assert_refused(tierdnn("estimate", LAYER.format(1) + " find=1"), "a dry run cannot time")
