"""Tier 2 fuses what it should, and a graph that differs a little from a pattern is still right."""

import copy
import random
from unittest import mock

from sketch import FULL, RECORDED, GraphTest, Sketch, recorded

# isort: split
from graph_reference import Graph

OTHER_MODE = {"CMP_GE": "CMP_GT", "CMP_GT": "CMP_GE", "CMP_LT": "CMP_LE", "LOGICAL_AND": "LOGICAL_OR", "ADD": "MAX"}


def near_misses(case):
    """Yields the case with one thing changed, in every way that we know."""

    def changed(what, position, attribute, values):
        other = copy.deepcopy(case) | {"name": f"{case['name']} but {what}"}
        next(s for s in other["descriptors"][position]["set"] if s[0] == attribute)[2] = values
        return other

    settings = [{name: values for name, _, values in descriptor["set"]} for descriptor in case["descriptors"]]
    for position, of in enumerate(settings):
        if (mode := of.get("POINTWISE_MODE", [None])[0]) in OTHER_MODE:
            yield changed(f"{mode} {position} is {OTHER_MODE[mode]}", position, "POINTWISE_MODE", [OTHER_MODE[mode]])
        if mode == "GEN_INDEX":
            yield changed(f"index {position} is the head", position, "POINTWISE_AXIS", [1])
        if (
            "OPERATION_POINTWISE_ALPHA1" in of
            and "POINTWISE_AXIS" not in settings[of["OPERATION_POINTWISE_PW_DESCRIPTOR"][0]]
        ):
            yield changed(f"node {position} doubles x", position, "OPERATION_POINTWISE_ALPHA1", [2.0])
    for uid, text in case["scalars"].items():
        value = -3.0 if text == "-inf" else float(text) + 1
        yield case | {"name": f"{case['name']} but {uid}={value}", "scalars": case["scalars"] | {uid: str(value)}}


def with_output(case, uid):
    """The same with a virtual tensor in the caller's memory."""
    other = copy.deepcopy(case) | {"name": f"{case['name']} keeping {uid}", "uids": [*case["uids"], uid]}
    for descriptor in other["descriptors"]:
        if ["TENSOR_UNIQUE_ID", "INT64", [uid]] in descriptor["set"]:
            next(s for s in descriptor["set"] if s[0] == "TENSOR_IS_VIRTUAL")[2] = [False]
    return other


class AttentionTest(GraphTest):
    def test_every_recorded_attention_is_one_problem(self):
        for case in RECORDED:
            if " attention " not in case["name"] or (not FULL and "q=130" in case["name"]):
                continue
            with self.subTest(case["name"]):
                ran = self.check(case)
                # ALiBi's bias and a seed that is passed by value are computed first.
                helpers = {"pointwise"} if "alibi" in case["name"] or "host_seed" in case["name"] else set()
                self.assertEqual(set(ran) - helpers, {"attention"})

    def test_near_misses_are_right(self):
        forms = ["causal=bottom", "frontend padding=1 causal=top", "jax window=7", "frontend bias=1,2,16,24"]
        cases = [
            miss
            for form in forms
            for way in ("#forward", "#backward")
            for miss in near_misses(recorded(f"{form} {way}"))
        ]
        unfused = 0
        for case in cases if FULL else random.Random(1).sample(cases, 24):
            with self.subTest(case["name"]):
                unfused += "attention" not in self.check(case)
        self.assertGreater(unfused, 12)

    def test_the_lowest_float_stands_for_minus_infinity_only_where_no_row_can_be_empty(self):
        for words, is_fused in ("torch q=35 #forward", True), ("torch q=35 #backward", True), ("jax padding=1", False):
            case = recorded(words)
            case["scalars"] = {
                uid: str(max(float(text), -3.4028234663852886e38)) for uid, text in case["scalars"].items()
            }
            self.assertEqual("attention" in self.check(case), is_fused)

    def test_an_intermediate_that_is_an_output_is_written(self):
        for uid in 7, 17, 28, 25:  # The product, the masked scores, their exps and the probabilities.
            with self.subTest(uid):
                self.assertNotIn("attention", self.check(with_output(recorded("causal=bottom #forward"), uid)))

    def test_the_scores_may_have_the_strides_of_a_broadcast_bias(self):
        """cudnn-frontend hands those on, and transposes the scores as if they were packed."""
        case, evaluate = recorded("torch mask=bias #backward"), Graph.evaluate
        packed = Graph(copy.deepcopy(case["descriptors"]))
        for descriptor in case["descriptors"]:
            of = {name: values for name, _, values in descriptor["set"]}
            if of.get("TENSOR_IS_VIRTUAL") == [True] and of["TENSOR_DIMENSIONS"] == [2, 2, 16, 24]:
                of["TENSOR_STRIDES"][:] = [24, 0, 0, 1]
        with mock.patch.object(Graph, "evaluate", lambda _, given: evaluate(packed, given)):
            self.assertEqual(self.check(case), ["attention"])
            self.set_tier(0)
            self.check(case)

    def test_dropout_is_the_same_fused_and_not(self):
        """The mask is read off the fused forward pass, and the backward pass is kept from fusing."""
        case = recorded("torch dropout=0.1 #backward")
        self.assertIn("matmul", self.check(with_output(case, 26)))

    def test_scales_that_do_not_go_with_the_dropout(self):
        case = recorded("torch dropout=0.1 #backward")
        for uid in "4", "13":
            self.assertIn("matmul", self.check(case | {"scalars": case["scalars"] | {uid: "1.0"}}))


class EpilogueTest(GraphTest):
    def test_the_steps_after_a_product_are_its_epilogue(self):
        s = Sketch(type="HALF")
        c = s.matmul(s.tensor((3, 9, 16)), s.tensor((1, 16, 24)), virtual=True)
        c = s.pointwise("MUL", s.scalar(0.5, 3), c, virtual=True)
        c = s.pointwise("SUB", c, s.tensor((1, 1, 24)), alphas=(1, 2), virtual=True)
        s.pointwise("MUL", s.tensor((3, 9, 1), "FLOAT"), s.pointwise("GELU_FWD", c, virtual=True))
        self.assertEqual(self.check(s.finished()), ["matmul"])

    def test_a_sum_that_is_used_twice_is_stored(self):
        s = Sketch()
        y = s.convolution(s.tensor((2, 4, 6, 5)), s.tensor((8, 4, 3, 3)), virtual=True)
        y = s.pointwise("ADD", y, s.tensor((1, 8, 1, 1)), virtual=True)
        s.pointwise("MUL", y, s.pointwise("SIGMOID_FWD", y, virtual=True))
        self.assertEqual(self.check(s.finished()), ["conv_fused", "pointwise"])

    def test_batch_norm_takes_a_sum_and_relu(self):
        s = Sketch(type="HALF")
        y = s.norm(s.tensor((3, 8, 4, 5), layout="nhwc"), "BATCH_NORM", (1, 8, 1, 1), virtual=True)
        s.pointwise(
            "RELU_FWD", s.pointwise("ADD", y, s.tensor((3, 8, 4, 5), layout="nhwc"), virtual=True), layout="nhwc"
        )
        self.assertEqual([name for name in self.check(s.finished()) if name != "transform"], ["batch_norm"])

    def test_a_long_chain_is_cut_into_a_few(self):
        s = Sketch()
        y = s.tensor((2, 3, 4, 8))
        for _ in range(40):
            y = s.pointwise("TANH_FWD", s.pointwise("ADD", y, s.tensor((1, 3, 1, 8)), virtual=True), virtual=True)
        s.pointwise("NEG", y)
        case = s.finished()
        self.assertEqual(self.check(case), ["pointwise"] * 7)
        self.set_tier(1)
        self.assertEqual(self.check(case), ["pointwise"] * 81)

    def test_an_output_may_take_the_place_of_an_input(self):
        s = Sketch()
        x = s.tensor((1, 4, 6, 6))
        y = s.pointwise("ADD", s.convolution(x, s.tensor((4, 4, 3, 3)), pad=(1, 1), virtual=True), x)
        s.pointwise("NEG", x)
        s.case["aliases"] = {str(s.uid(x)): s.uid(y)}
        self.assertEqual(self.check(s.finished()), ["conv_fused", "pointwise", "transform"])
