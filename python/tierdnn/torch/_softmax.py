"""Softmax, under PyTorch's names."""

import torch
from torch import Tensor, nn

import tierdnn
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, like_first, operator

__all__ = ["LogSoftmax", "Softmax", "log_softmax", "softmax"]


@operator(like_first)
def _softmax(x: Tensor, axis: int, log: bool) -> Tensor:
    return tierdnn.softmax(x, axis, log=log)


@operator(like_first)
def _softmax_backward(y: Tensor, dy: Tensor, axis: int, log: bool) -> Tensor:
    return tierdnn.softmax_backward(y, dy, axis, log=log)


@gradient(_softmax, keep=("y",))
def _softmax_gradient(call: Call, dy: Tensor) -> Gradients:
    return {"x": _softmax_backward(call.y, dy, call.axis, call.log)}


def _prepared(x: Tensor) -> Tensor:
    """PyTorch's result is contiguous. Its autocast makes it float32 on a GPU, but not on a CPU."""
    widen = x.is_cuda and torch.is_autocast_enabled("cuda") and x.dtype != torch.float64
    return (x.float() if widen else x).contiguous()


def softmax(input: Tensor, dim: int) -> Tensor:
    return _softmax(_prepared(input), dim, False)


def log_softmax(input: Tensor, dim: int) -> Tensor:
    return _softmax(_prepared(input), dim, True)


@replaces(nn.Softmax, lambda layer: layer.dim is not None)
class Softmax(nn.Softmax):
    def forward(self, input: Tensor) -> Tensor:
        return softmax(input, self.dim)


@replaces(nn.LogSoftmax, lambda layer: layer.dim is not None)
class LogSoftmax(nn.LogSoftmax):
    def forward(self, input: Tensor) -> Tensor:
        return log_softmax(input, self.dim)
