"""Every operator in torch.ops.tierdnn passes opcheck, and gradcheck wherever it has a gradient."""

import torch
from support import DEVICE, FULL, TestCase

import tierdnn
import tierdnn.torch
from tierdnn.torch import _operators


def tensor(*shape, scale=1.0):
    return (scale * torch.randn(shape, dtype=torch.float64, device=DEVICE)).requires_grad_()


def images(*shape):
    return tensor(*shape).detach().contiguous(memory_format=torch.channels_last).requires_grad_()


def positive(*shape):
    return (tensor(*shape).detach().abs() + 0.5).requires_grad_()


def seed():
    return torch.tensor([7, 0], device=DEVICE)


def reserve():
    return torch.ops.tierdnn.recurrent(tensor(3, 2, 2), tensor(84), None, None, seed(), *LSTM, True)[3]


def integers(*values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def heads(count, tokens, width):
    return tensor(2, tokens, count, width).detach().transpose(1, 2).requires_grad_()


def attention_options():
    return tensor(4, 1, 3), integers(2, 1), integers(2, 3), seed(), 0.6, "bottom_right", 2, 0.3, False, True


GEOMETRY = ([1, 0], [0, 1], [2, 1], [1, 1], 2)
POOL = ([2, 3], [1, 0], [2, 2], True)
LOCAL = (3, 0.3, 0.75, 1.5)
LSTM = ("lstm", [2, 3, 1, 0, 0, 1], 0.0, [3, 2])

# For each operator, a function that gives its arguments.
SAMPLES = {
    "activation": lambda: (images(2, 3, 2, 2), "elu", 0.7),
    "activation_backward": lambda: (tensor(5), tensor(5), tensor(5), "gelu", 1.0),
    "add": lambda: (images(2, 3, 2, 2), tensor(3, 1, 2)),
    "affine_grid": lambda: (tensor(2, 2, 3), [3, 2]),
    "affine_grid_backward": lambda: (tensor(2, 3, 2, 2),),
    "attention": lambda: (heads(4, 2, 3), heads(2, 3, 3), tensor(2, 2, 3, 2), *attention_options()),
    "attention_backward": lambda: (
        *(heads(4, 2, 3), tensor(2, 2, 3, 3), heads(2, 3, 2), heads(4, 2, 2), tensor(2, 4, 2), heads(4, 2, 2)),
        *attention_options(),
    ),
    "batch_norm": lambda: (images(3, 2, 2, 2), tensor(2), tensor(2), 1e-5),
    "batch_norm_backward": lambda: (tensor(3, 2), tensor(2), tensor(3, 2), positive(2, 2)),
    "batch_norm_inference": lambda: (tensor(3, 2, 2), tensor(2), tensor(2), tensor(2), positive(2), 1e-5),
    "batch_to_space": lambda: (tensor(4, 2, 2, 2), [3, 4], [1, 2]),
    "bias_activation_backward": lambda: (tensor(3, 4), tensor(3, 4), "gelu"),
    "convolution": lambda: (images(2, 4, 4, 3), tensor(2, 2, 2, 2), tensor(2), *GEOMETRY),
    "convolution_backward_bias": lambda: (tensor(2, 3, 2, 2),),
    "convolution_backward_data": lambda: (tensor(2, 2, 2, 2), images(2, 2, 2, 3), [2, 4, 4, 3], *GEOMETRY),
    "convolution_backward_filter": lambda: (images(2, 4, 4, 3), tensor(2, 2, 2, 3), [2, 2, 2, 2], *GEOMETRY),
    "ctc_loss": lambda: (tensor(4, 2, 3), integers([1, 1], [0, 9]), integers(4, 3), integers(2, 1), 2, True),
    "ctc_loss_backward": lambda: (tensor(4, 2, 3), tensor(4, 2, 3), tensor(2)),
    "divisive_norm": lambda: (images(1, 2, 3, 3), tensor(1, 2, 3, 3), *LOCAL),
    "divisive_norm_backward": lambda: (tensor(1, 2, 3, 3), tensor(1, 2, 3, 3), tensor(1, 2, 3, 3), *LOCAL),
    "dropout": lambda: (tensor(3, 7), 0.4, seed()),
    "dropout_backward": lambda: (tensor(3, 5), torch.tensor([0x5A, 0x33], dtype=torch.uint8, device=DEVICE), 0.4),
    "layer_norm": lambda: (images(2, 2, 2, 3), tensor(2, 3), tensor(2, 3), 1e-3, 2, True),
    "layer_norm_backward": lambda: (tensor(2, 3), None, tensor(3), tensor(2, 3), tensor(2), positive(2), 1),
    "lrn": lambda: (images(2, 4, 2, 2), *LOCAL),
    "lrn_backward": lambda: (tensor(2, 4, 2), tensor(2, 4, 2), *LOCAL),
    "matmul": lambda: (tensor(2, 3, 4), tensor(4, 2), tensor(2), "gelu_tanh", tensor(3, 2), True),
    "pooling": lambda: (images(1, 2, 4, 4), "max", *POOL),
    "pooling_backward": lambda: (tensor(1, 2, 4, 4), tensor(1, 2, 3, 2), "mean", *POOL),
    "recurrent": lambda: (
        *(tensor(3, 2, 2), tensor(96, scale=0.5), tensor(2, 2, 2), tensor(2, 2, 2), seed()),
        *("lstm", [2, 2, 2, 0, 0, 1], 0.3, [3, 2], True),
    ),
    "recurrent_backward": lambda: (tensor(84), tensor(3, 2, 3), reserve(), tensor(1, 2, 3), None, *LSTM),
    "resize": lambda: (images(1, 2, 3, 2), [4, 5], "bilinear"),
    "resize_backward": lambda: (tensor(1, 2, 4, 5), [3, 2], "nearest"),
    "rms_norm": lambda: (tensor(3, 4), tensor(4), 1e-3, 1, True),
    "rms_norm_backward": lambda: (tensor(2, 3), tensor(3), tensor(2, 3), positive(2), 1),
    "sample": lambda: (tensor(2, 2, 3, 3), tensor(2, 2, 2, 2, scale=0.6)),
    "sample_backward": lambda: (tensor(2, 2, 3, 3), tensor(2, 2, 2, 2, scale=0.6), tensor(2, 2, 2, 2)),
    "softmax": lambda: (tensor(2, 3, 4), 0, False),
    "softmax_backward": lambda: (tensor(2, 3), tensor(2, 3), -1, True),
    "space_to_batch": lambda: (tensor(1, 2, 3, 5), [2, 2], [1, 2]),
    "spread": lambda: (tensor(1, 2, 2, 2), [4, 4], [2, 3]),
    "spread_backward": lambda: (tensor(1, 2, 4, 4), [2, 2], [2, 3]),
}


def operators():
    torch.manual_seed(0)
    for name, sample in SAMPLES.items():
        op, arguments = getattr(torch.ops.tierdnn, name).default, sample()
        if op not in _operators._gradients:
            arguments = [x.detach() if isinstance(x, torch.Tensor) else x for x in arguments]
        yield op, arguments


class Operators(TestCase):
    def test_every_operator_has_a_sample_and_every_forward_pass_a_gradient(self):
        self.assertEqual(sorted(SAMPLES), sorted(torch.ops.tierdnn))
        lacking = [str(op) for op, _ in operators() if op not in _operators._gradients]
        self.assertEqual([name for name in lacking if "_backward" not in name], [])

    def test_opcheck(self):
        for op, arguments in operators():
            with self.subTest(op=op):
                torch.library.opcheck(op, arguments)

    def test_gradcheck(self):
        for op, arguments in operators():
            for tier in (0, 1, 2) if op in _operators._gradients else ():
                with self.subTest(op=op, tier=tier), tierdnn.tier(tier):
                    # The sampler's atomics add in any order.
                    torch.autograd.gradcheck(op, arguments, fast_mode=tier > 0 and not FULL, nondet_tol=1e-12)

    def test_convolution_has_a_second_derivative(self):
        torch.autograd.gradgradcheck(torch.ops.tierdnn.convolution, SAMPLES["convolution"](), fast_mode=True)

    def test_a_missing_second_derivative_is_an_error(self):
        x = tensor(4)
        (slope,) = torch.autograd.grad(tierdnn.torch.gelu(x).sum(), x, create_graph=True)
        with self.assertRaisesRegex(NotImplementedError, "no second derivative"):
            slope.sum().backward()
