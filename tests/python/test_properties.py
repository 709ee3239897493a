"""Each function of tierdnn.torch against PyTorch's own, over seeded shapes, strides and types, on every tier."""

import copy
import functools

import torch
import torch.nn.functional as F
from support import DEVICE, TestCase
from torch import nn

import tierdnn
import tierdnn.torch as T


class AgainstPyTorch(TestCase):
    def same(self, case, name, *inputs, **options):
        ours, theirs = (functools.partial(getattr(module, name), **options) for module in (T, F))
        self.assert_like_pytorch(case, ours, theirs, *inputs)

    def test_activations(self):
        def check(case):
            x = case.tensor(*case.sizes(case.randint(0, 5)))
            for name in ("relu", "relu6", "silu", "sigmoid", "tanh", "gelu"):
                self.same(case, name, x)
            self.same(case, "elu", x, alpha=0.7)
            self.same(case, "gelu", x, approximate="tanh")

        self.for_cases(check)

    def test_convolution(self):
        def check(case):
            axes, groups, (N, C, K) = case.randint(1, 3), case.randint(1, 2), case.sizes(3, most=3)
            x, w = (
                case.tensor(N, C * groups, *case.sizes(axes, 5, 7)),
                case.tensor(K * groups, C, *case.sizes(axes, 1, 3)),
            )
            options = dict(dilation=case.sizes(axes, 1, 2), groups=groups)
            self.same(case, f"conv{axes}d", x, w, padding="same", **options)
            options |= dict(stride=case.sizes(axes, 1, 3), padding=case.sizes(axes, 0, 2))
            self.same(case, f"conv{axes}d", x, w, case.tensor(K * groups), **options)

        self.for_cases(check)

    def test_transposed_convolution(self):
        def check(case):
            axes, groups, (N, C, K) = case.randint(1, 2), case.randint(1, 2), case.sizes(3, most=3)
            x, w = (
                case.tensor(N, C * groups, *case.sizes(axes, 3, 5)),
                case.tensor(C * groups, K, *case.sizes(axes, 1, 3)),
            )
            stride, dilation = case.sizes(axes, 1, 3), case.sizes(axes, 1, 3)
            extra = [case.randrange(max(pair)) for pair in zip(stride, dilation)]
            options = dict(stride=stride, padding=case.sizes(axes, 0, 1), output_padding=extra, dilation=dilation)
            self.same(case, f"conv_transpose{axes}d", x, w, case.tensor(K * groups), groups=groups, **options)

        self.for_cases(check)

    def test_pooling(self):
        def check(case):
            axes = case.randint(1, 3)
            x, window = case.tensor(*case.sizes(2), *case.sizes(axes, 4, 8)), case.sizes(axes, 1, 4)
            options = dict(kernel_size=window, stride=case.sizes(axes, 1, 3), ceil_mode=case.random() < 0.5)
            options["padding"] = [case.randint(0, size // 2) for size in window]
            self.same(case, f"max_pool{axes}d", x, **options)
            self.same(case, f"avg_pool{axes}d", x, count_include_pad=case.random() < 0.5, **options)

        self.for_cases(check)

    def test_softmax(self):
        def check(case):
            x = case.tensor(*case.sizes(case.randint(1, 5)))
            for name in ("softmax", "log_softmax"):
                self.same(case, name, x, dim=case.randrange(-x.dim(), x.dim()))

        self.for_cases(check)

    def test_batch_norm(self):
        def check(case):
            x = case.tensor(case.randint(4, 6), *case.sizes(case.randint(1, 4)))
            wide = torch.promote_types(x.dtype, torch.float32)
            scale, bias, mean, variance = (case.tensor(x.shape[1], dtype=wide) for _ in range(4))
            ours = (mean, variance.abs_().add_(0.5))
            theirs = [value.to("cpu", torch.float64, copy=True) for value in ours]
            for training in (True, False):
                self.assert_like_pytorch(
                    case,
                    lambda x, *rest: T.batch_norm(x, *ours, *rest, training),
                    lambda x, *rest: F.batch_norm(x, *theirs, *rest, training),
                    *(x, scale, bias),
                )
            for found, exact in zip(ours, theirs):
                self.assert_close(found, exact)

        self.for_cases(check)

    def test_local_response_norm(self):
        def check(case):
            x = case.tensor(*case.sizes(case.randint(3, 5)))
            self.same(case, "local_response_norm", x, size=case.randint(1, 6), alpha=0.3, k=1.5)

        self.for_cases(check)

    def test_spatial_transformer(self):
        def check(case):
            (N, C), size = case.sizes(2), case.sizes(2, 2)
            self.same(case, "affine_grid", case.tensor(N, 2, 3), size=[N, C, *size], align_corners=True)
            x, grid = case.tensor(N, C, *case.sizes(2, 2)), case.tensor(N, *size, 2) * 0.7
            self.same(case, "grid_sample", x, grid, align_corners=True)

        self.for_cases(check)

    def test_resize(self):
        def check(case):
            x, size = case.tensor(*case.sizes(4)), case.sizes(2, 1, 9)
            for mode, theirs in (("bilinear", "bilinear"), ("nearest", "nearest-exact")):
                self.assert_like_pytorch(
                    case, lambda x: T.resize(x, size, mode), lambda x: F.interpolate(x, size, mode=theirs), x
                )

        self.for_cases(check)

    def test_recurrent_networks(self):
        def check(case):
            kind, (steps, N, inputs), hidden = case.choice([nn.RNN, nn.GRU, nn.LSTM]), case.sizes(3, most=4), 4
            options = {name: case.random() < 0.5 for name in ("bias", "bidirectional", "batch_first")}
            options |= {"proj_size": case.choice([0, 3])} if kind is nn.LSTM else {}
            torch.manual_seed(0)
            ours = kind(inputs, hidden, case.randint(1, 2), **options).to(case.dtype)
            theirs, ours = copy.deepcopy(ours).double(), T.convert(ours).to(DEVICE)
            lengths, names = case.sizes(N, 1, steps), [name for name, _ in ours.named_parameters()]

            def run(layer, x, h, c, *weights):
                packed = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
                padded, state = (
                    x.transpose(0, 1) if layer.batch_first else x,
                    (h, c) if kind is nn.LSTM else h + c.sum(),
                )
                parameters = dict(zip(names, weights))
                y, last = torch.func.functional_call(layer, parameters, (packed, state))
                return y.data, last, torch.func.functional_call(layer, parameters, (padded,))

            states = ours.num_layers * (1 + ours.bidirectional)
            h, c = case.tensor(states, N, ours.proj_size or hidden), case.tensor(states, N, hidden) / 64
            given = (case.tensor(steps, N, inputs), h, c, *ours.parameters())
            self.assert_like_pytorch(case, functools.partial(run, ours), functools.partial(run, theirs), *given)

        self.for_cases(check)

    def test_matmul_and_its_epilogue(self):
        def check(case):
            (M, N, K), batch = case.sizes(3, 0, 9), case.sizes(case.randint(0, 2), 1, 3)
            a, b = case.tensor(*batch, M, K), case.tensor(*[case.choice([1, size]) for size in batch[1:]], K, N)
            bias, gate, dc = case.tensor(N), case.tensor(M, 1), case.tensor(*batch, M, N)
            A, B = (x.detach().double().requires_grad_() for x in (a, b))
            found = tierdnn.matmul(a, b, bias, alpha=0.5, activation="gelu", then=[("multiply", gate)])
            self.assert_close(found, F.gelu(0.5 * A @ B + bias) * gate)
            for found, exact in zip(tierdnn.matmul_backward(a, b, dc), torch.autograd.grad(A @ B, (A, B), dc.double())):
                self.assert_close(found, exact)

        self.for_cases(check)

    def test_arithmetic(self):
        def check(case):
            shape = case.sizes(case.randint(1, 5))
            a, b = case.tensor(*shape), case.tensor(*[case.choice([1, size]) for size in shape[1:]])
            axes = case.sample(range(len(shape)), case.randint(1, len(shape)))
            self.assert_close(tierdnn.elementwise("max", b, a, a_scale=2), torch.maximum(2 * b.double(), a.double()))
            self.assert_close(tierdnn.reduce(a, "norm2", axes), torch.linalg.vector_norm(a.double(), dim=axes))
            values, indices = tierdnn.reduce_with_indices(a, "max", -1, keepdims=True)
            self.assertTrue(torch.equal(values, a.amax(-1, True)) and torch.equal(values, a.gather(-1, indices.long())))
            self.assertTrue(torch.equal(tierdnn.transform(a, torch.float32, channels_last=True), a.float()))

        self.for_cases(check)
