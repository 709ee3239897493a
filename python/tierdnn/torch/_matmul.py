"""Matmul with a layer's bias, activation and residual, and the linear layer."""

import math
from typing import Any, Literal

import torch
from torch import Tensor, nn

import tierdnn
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, operator
from tierdnn.torch._training import allows_tf32, wants_gradient, written_out

__all__ = ["Linear", "linear", "matmul"]

# The slope of each follows from its input alone.
Activation = Literal["relu", "gelu", "gelu_tanh", "swish"]


def _fake(a: Tensor, b: Tensor, bias: Any, activation: str | None, residual: Any, training: bool) -> tuple[Tensor, ...]:
    y = a.new_empty(*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    return y, y.new_empty(y.shape if training and activation else 0)


@operator(_fake, autocast="lower")
def _matmul(
    a: Tensor, b: Tensor, bias: Tensor | None, activation: str | None, residual: Tensor | None, training: bool
) -> tuple[Tensor, Tensor]:
    """The second result is the activation's input, z."""
    if not (training and activation):
        then = [] if residual is None else [("add", residual)]
        return tierdnn.matmul(a, b, bias, activation=activation, then=then, allow_tf32=allows_tf32(a)), a.new_empty(0)
    z = tierdnn.matmul(a, b, bias, allow_tf32=allows_tf32(a))
    y = tierdnn.activation(z, activation)
    if residual is not None:
        tierdnn.add(residual, y)
    return y, z


def _fake_backward(dy: Tensor, z: Tensor | None, activation: str | None) -> tuple[Tensor, Tensor]:
    return dy.new_empty(dy.shape if activation else 0), dy.new_empty(dy.shape[1])


@operator(_fake_backward)
def _bias_activation_backward(dy: Tensor, z: Tensor | None, activation: str | None) -> tuple[Tensor, Tensor]:
    dz, dbias = tierdnn.bias_activation_backward(dy, z, activation or "identity")
    return dz if activation else dy.new_empty(0), dbias


def _rows(x: Tensor) -> Tensor:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    return _matmul(a, b, bias, None, None, False)[0]


def _product_like(factor: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """A factor's gradient. That of a transposed weight is made transposed, so that the optimiser needs no copy."""
    is_transposed = factor.stride(-2) == 1 and factor.stride(-1) != 1
    found = _product(right.mT, left.mT).mT if is_transposed else _product(left, right)
    return found.sum_to_size(factor.shape)


@gradient(
    _matmul, keep=lambda given: ("a", "b", "bias", "z") if given["activation"] else ("a", "b"), results=("y", "z")
)
def _matmul_gradient(call: Call, dy: Tensor) -> Gradients:
    found: Gradients = {}
    dz = dy = written_out(dy)
    bias_is_row = "bias" in call.needs and call.shapes["bias"] == dy.shape[-1:]
    if call.activation:
        # The kept z has no history, without which a second derivative would silently lack a term.
        z = call.z if call.training and not torch.is_grad_enabled() else _product(call.a, call.b, call.bias)
        dz, found["bias"] = _bias_activation_backward(_rows(dy), _rows(z), call.activation)
        dz = dz.view(dy.shape)
    elif bias_is_row:
        _, found["bias"] = _bias_activation_backward(_rows(dy), None, None)
    if "bias" in call.needs and not bias_is_row:
        found["bias"] = dz.sum_to_size(call.shapes["bias"])
    if "b" in call.needs:
        found["b"] = _product_like(call.b, call.a.mT, dz)
    if "a" in call.needs:
        found["a"] = _product_like(call.a, dz, call.b.mT)
    if "residual" in call.needs:
        found["residual"] = dy.sum_to_size(call.shapes["residual"])
    return found


def _result_type(a: Tensor) -> torch.dtype:
    is_cast = torch.is_autocast_enabled(a.device.type) and a.dtype != torch.float64
    return torch.get_autocast_dtype(a.device.type) if is_cast else a.dtype


def matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    activation: Activation | None = None,
    residual: Tensor | None = None,
) -> Tensor:
    """`activation(a @ b + bias) + residual`, in one kernel. TF32 follows PyTorch's switch for matmul.

    If b is a matrix, a may have any number of axes. Otherwise both have up to four, which broadcast.
    """
    if activation not in (None, "relu", "gelu", "gelu_tanh", "swish"):
        raise ValueError(f"the activation is {activation!r}, but must be 'relu', 'gelu', 'gelu_tanh' or 'swish'")
    if residual is not None and residual.dtype != _result_type(a):  # Autocast must not round a float32 stream.
        return matmul(a, b, bias, activation) + residual
    if b.dim() == 2 and a.dim() not in (0, 2):  # One tall product is faster than a batch, and so is b's gradient.
        shape = (*a.shape[:-1], b.shape[1])
        bias, residual = (x if x is None or x.dim() < 2 else _rows(x.expand(shape)) for x in (bias, residual))
        return matmul(_rows(a), b, bias, activation, residual).view(shape)
    return _matmul(a, b, bias, activation, residual, wants_gradient(a, b, bias, residual))[0]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return matmul(input, weight.mT, bias)


@replaces(nn.Linear)
@replaces(nn.modules.linear.NonDynamicallyQuantizableLinear)
class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
