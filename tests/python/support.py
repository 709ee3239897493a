"""Seeded cases, in awkward strides and every type."""

import itertools
import os
import random
import unittest

import torch

import tierdnn

FULL = bool(os.environ.get("TIERDNN_FULL"))
ON_GPU = os.environ.get("TIERDNN_DEVICE") == "gpu"
DEVICE = "cuda" if ON_GPU else "cpu"
TYPES = (torch.float64, torch.float32, torch.float16, torch.bfloat16)

torch.backends.cudnn.allow_tf32 = False
torch.set_num_threads(1)


def scrambled(x, rng):
    """The same values in other strides: packed, permuted, or with gaps."""
    kind = rng.choice(["packed", "permuted", "gaps", "channels_last"])
    if kind == "packed" or x.dim() == 0:
        return x
    if kind == "gaps":
        return x.new_zeros(*x.shape[:-1], 2 * x.shape[-1] + 1)[..., 1::2].copy_(x)
    order = list(range(x.dim()))
    if kind == "permuted":
        rng.shuffle(order)
    else:
        order = order[:1] + order[2:] + order[1:2]
    return x.permute(order).contiguous().permute([order.index(axis) for axis in range(x.dim())])


class Case(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.dtype = TYPES[seed % 4]

    def sizes(self, count, least=1, most=6):
        return [self.randint(least, most) for _ in range(count)]

    def tensor(self, *shape, dtype=None):
        values = torch.randn(shape, generator=self.generator, dtype=torch.float64)
        return scrambled(values.to(DEVICE, dtype or self.dtype), self)


def flattened(results):
    return [results] if isinstance(results, torch.Tensor) else [x for part in results for x in flattened(part)]


class TestCase(unittest.TestCase):
    def cases(self, count=12):
        """Every type meets every tier in 12 cases."""
        for seed in range(count * (5 if FULL else 1)):
            yield Case(seed), seed % 3

    def for_cases(self, check):
        for case, tier in self.cases():
            with self.subTest(seed=case.generator.initial_seed(), tier=tier), tierdnn.tier(tier):
                check(case)

    def assert_close(self, found, exact, dtype=None):
        """Within a few roundings of the largest value. Wide types also carry their sums' rounding."""
        self.assertEqual(found.shape, exact.shape)
        dtype = dtype or found.dtype
        roundings = 4 if dtype.itemsize == 2 else 100
        largest = max(exact.abs().max().item(), 1) if exact.numel() else 1
        tolerance = roundings * torch.finfo(dtype).eps * largest
        torch.testing.assert_close(found.cpu().double(), exact.cpu().double(), rtol=0, atol=tolerance)

    def assert_like_pytorch(self, case, ours, theirs, *inputs):
        """Results and gradients agree with PyTorch's in double precision on the CPU."""
        inputs = [x.detach().requires_grad_() for x in inputs]
        wide = [x.detach().cpu().double().contiguous().requires_grad_() for x in inputs]
        found, exact = flattened(ours(*inputs)), flattened(theirs(*wide))
        weights = [case.tensor(*y.shape, dtype=y.dtype) for y in found]
        self.assertEqual({y.dtype for y in found}, {inputs[0].dtype})
        gradients = torch.autograd.grad(found, inputs, weights)
        exact_gradients = torch.autograd.grad(exact, wide, [weight.cpu().double() for weight in weights])
        for ours, theirs in itertools.zip_longest([*found, *gradients], [*exact, *exact_gradients]):
            self.assert_close(ours, theirs, inputs[0].dtype)


def small_network():
    """The same weights every time."""
    torch.manual_seed(0)
    nn = torch.nn
    features = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(2)
    more = nn.Conv2d(8, 10, 3, bias=False), nn.GELU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*features, *more)
