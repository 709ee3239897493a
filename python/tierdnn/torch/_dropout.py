"""Dropout. The seed is a tensor from PyTorch's generator, so manual_seed, checkpoints and CUDA graphs all govern it."""

import torch
from torch import Tensor, nn

import tierdnn
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, in_place, like_first, operator, result_for

__all__ = ["Dropout", "dropout"]


def draw_seed(like: Tensor) -> Tensor:
    return torch.randint(2**62, (2,), device=like.device)


@operator(lambda x, *_: (result_for(x), x.new_empty((x.numel() + 7) // 8, dtype=torch.uint8)))
def _dropout(x: Tensor, rate: float, seed: Tensor) -> tuple[Tensor, Tensor]:
    return tierdnn.dropout(x, rate, seed.clone())


@operator(like_first)
def _dropout_backward(dy: Tensor, mask: Tensor, rate: float) -> Tensor:
    return tierdnn.dropout_backward(dy, mask, rate)


@gradient(_dropout, keep=("mask",), results=("y", "mask"))
def _dropout_gradient(call: Call, dy: Tensor) -> Gradients:
    return {"x": _dropout_backward(dy, call.mask, call.rate)}


@gradient(_dropout_backward, keep=("mask",))
def _backward_gradient(call: Call, x: Tensor) -> Gradients:
    return {"dy": _dropout_backward(x, call.mask, call.rate)}


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if not training or p == 0:
        return input
    return in_place(lambda x: _dropout(x, p, draw_seed(x))[0], input, inplace)


@replaces(nn.Dropout)
class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training, self.inplace)
