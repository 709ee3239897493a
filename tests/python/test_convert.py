"""Whole models on TierDNN."""

import copy
import io
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest

import torch
from support import DEVICE, FULL, Case, TestCase, small_network
from torch import nn

import tierdnn
import tierdnn.torch as T

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"
LAYERS = [
    (lambda: nn.Conv1d(3, 2, 4, padding="same", padding_mode="circular"), (3, 9)),
    (lambda: nn.Conv3d(2, 2, 2, groups=2), (1, 2, 3, 3, 3)),
    (lambda: nn.ConvTranspose2d(3, 2, 3, stride=2, output_padding=1), (2, 3, 3, 4)),
    (lambda: nn.BatchNorm1d(3, momentum=None, affine=False), (5, 3)),
    (lambda: nn.BatchNorm2d(3, track_running_stats=False).eval(), (2, 3, 3, 4)),
    (lambda: nn.MaxPool2d(3, 2, 1, ceil_mode=True), (3, 6, 5)),
    (lambda: nn.AvgPool1d(3, 2, 1, count_include_pad=False), (2, 3, 7)),
    (lambda: nn.AdaptiveAvgPool2d((2, None)), (2, 3, 4, 5)),
    (lambda: nn.AdaptiveAvgPool1d(3), (2, 3, 7)),
    (lambda: nn.Upsample(scale_factor=3), (2, 3, 2, 3)),
    (lambda: nn.Upsample((5, 4), mode="bilinear"), (2, 3, 2, 3)),
    (lambda: nn.LocalResponseNorm(2, alpha=1), (2, 5, 3)),
    (lambda: nn.LogSoftmax(0), (4, 3)),
    (lambda: nn.GRU(3, 2), (4, 3)),
    (lambda: nn.Sequential(nn.Tanh(), nn.ELU(0.5), nn.SiLU(True), nn.ReLU6(True), nn.Sigmoid()), (9,)),
]


class Convert(TestCase):
    def test_each_layer_keeps_its_results_gradients_and_state(self):
        for make, shape in LAYERS:
            theirs, case = make().double(), Case(0)
            ours = T.convert(copy.deepcopy(theirs)).to(DEVICE)
            with self.subTest(layer=theirs):
                self.assertEqual(T.unconverted(ours), {})
                self.assert_like_pytorch(case, ours, theirs, case.tensor(*shape))
                torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), check_device=False)

    def test_what_tierdnn_lacks_stays_on_pytorch(self):
        class Own(nn.ReLU): ...

        model = nn.Sequential(nn.MaxPool2d(2, dilation=2), nn.Upsample(5), Own(), nn.ReLU(), nn.Flatten())
        self.assertEqual(list(T.unconverted(T.convert(model))), ["0", "1", "2"])

    def test_a_rule_from_elsewhere(self):
        class Own(nn.ReLU): ...

        T.rule(Own)(lambda module: setattr(module, "__class__", T.ReLU))
        self.assertIsInstance(T.convert(Own()), T.ReLU)

    def test_a_layer_in_place_changes_its_input(self):
        x = torch.tensor([-1.0, 2], device=DEVICE)
        self.assertIs(T.convert(nn.ReLU(inplace=True))(x), x)
        self.assertEqual(x.tolist(), [0, 2])

    def test_parameters_stay_and_the_model_can_be_saved(self):
        model = small_network()
        before = list(model.parameters())
        self.assertEqual(list(map(id, T.convert(model).parameters())), list(map(id, before)))
        torch.save(model, file := io.BytesIO())
        self.assertIsInstance(torch.load(io.BytesIO(file.getvalue()), weights_only=False)[0], T.Conv2d)

    def test_autocast(self):
        x, theirs = torch.randn(4, 3, 8, 8, device=DEVICE), small_network().to(DEVICE)
        ours = T.convert(copy.deepcopy(theirs))
        with torch.autocast(DEVICE, torch.bfloat16):
            found, exact = ours(x), theirs(x)
        self.assertEqual((found.dtype, exact.dtype), (torch.bfloat16, torch.bfloat16))
        self.assert_close(found, exact)
        for y in (found, exact):
            y.float().square().sum().backward()
        self.assertEqual(ours[4].weight.grad.dtype, torch.float32)
        self.assert_close(ours[4].weight.grad, theirs[4].weight.grad, torch.bfloat16)

    def test_it_traces_as_one_graph_for_any_batch(self):
        theirs = small_network().double()
        ours = torch.compile(T.convert(copy.deepcopy(theirs)).to(DEVICE), backend="aot_eager", fullgraph=True)
        for batch in (2, 3):
            self.assert_like_pytorch(Case(0), ours, theirs, Case(0).tensor(batch, 3, 8, 8))

    def test_dropout_follows_pytorchs_seed(self):
        masks = []
        for seed in (1, 1, 2):
            torch.manual_seed(seed)
            masks.append(T.Dropout(0.25)(torch.ones(4000, device=DEVICE)))
        self.assertEqual([torch.equal(masks[0], mask) for mask in masks], [True, True, False])
        self.assertAlmostEqual(masks[0].mean().item(), 1, delta=0.05)

    def test_a_plain_function_does_not_lose_a_gradient_silently(self):
        with self.assertRaisesRegex(tierdnn.Error, "requires grad"):
            tierdnn.softmax(torch.ones(3, requires_grad=True))


@unittest.skipUnless(FULL, "it downloads the weights; ./run.sh test --full runs it")
class Pretrained(unittest.TestCase):
    def test_resnet18_gives_pytorchs_logits_and_top_five_on_each_tier(self):
        from matplotlib import cbook

        with tempfile.TemporaryDirectory() as folder:
            photograph = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
            command = [sys.executable, EXAMPLES / "resnet18.py", photograph]
            output = subprocess.check_output(command, cwd=folder, env=os.environ, text=True)
        self.assertEqual(output.count("the same top five"), 3, output)
