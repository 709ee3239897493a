"""Layer normalisation and RMS normalisation."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

import tierdnn
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, operator
from tierdnn.torch._training import or_empty, wants_gradient, wide_type, written_out

__all__ = ["LayerNorm", "RMSNorm", "layer_norm", "rms_norm"]


def _fake_statistic(x: Tensor, axes: int, training: bool) -> Tensor:
    return x.new_empty(x.shape[:-axes], dtype=wide_type(x)) if training else x.new_empty(0)


def _fake_gradients(x: Tensor, *parameters: Tensor | None) -> tuple[Tensor, ...]:
    return tuple(x.new_empty(0) if given is None else given.new_empty(given.shape) for given in (x, *parameters))


def _fake_layer_norm(x: Tensor, *rest: Any) -> tuple[Tensor, Tensor, Tensor]:
    return x.new_empty(x.shape), _fake_statistic(x, *rest[-2:]), _fake_statistic(x, *rest[-2:])


@operator(_fake_layer_norm)
def _layer_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: float, axes: int, training: bool
) -> tuple[Tensor, Tensor, Tensor]:
    if training:
        return tierdnn.layer_norm_with_statistics(x, weight, bias, epsilon=epsilon, axes=axes)
    return tierdnn.layer_norm(x, weight, bias, epsilon=epsilon, axes=axes), x.new_empty(0), x.new_empty(0)


@operator(lambda x, weight, bias, *_: _fake_gradients(x, weight, bias))
def _layer_norm_backward(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, dy: Tensor, mean: Tensor, inverse_std: Tensor, axes: int
) -> tuple[Tensor, Tensor, Tensor]:
    dx, dweight, dbias = tierdnn.layer_norm_backward(x, weight, bias, written_out(dy), mean, inverse_std, axes=axes)
    return dx, or_empty(dweight, x), or_empty(dbias, x)


@gradient(_layer_norm, keep=("x", "weight", "bias", "mean", "inverse_std"), results=("y", "mean", "inverse_std"))
def _layer_norm_gradient(call: Call, dy: Tensor) -> Gradients:
    inputs = call.x, call.weight, call.bias
    saved = (call.mean, call.inverse_std) if call.training else _layer_norm(*inputs, call.epsilon, call.axes, True)[1:]
    return dict(zip(("x", "weight", "bias"), _layer_norm_backward(*inputs, dy, *saved, call.axes)))


@operator(lambda *arguments: _fake_layer_norm(*arguments)[:2])
def _rms_norm(x: Tensor, weight: Tensor | None, epsilon: float, axes: int, training: bool) -> tuple[Tensor, Tensor]:
    if training:
        return tierdnn.rms_norm_with_statistics(x, weight, epsilon=epsilon, axes=axes)
    return tierdnn.rms_norm(x, weight, epsilon=epsilon, axes=axes), x.new_empty(0)


@operator(lambda x, weight, *_: _fake_gradients(x, weight))
def _rms_norm_backward(
    x: Tensor, weight: Tensor | None, dy: Tensor, inverse_rms: Tensor, axes: int
) -> tuple[Tensor, Tensor]:
    dx, dweight = tierdnn.rms_norm_backward(x, weight, written_out(dy), inverse_rms, axes=axes)
    return dx, or_empty(dweight, x)


@gradient(_rms_norm, keep=("x", "weight", "inverse_rms"), results=("y", "inverse_rms"))
def _rms_norm_gradient(call: Call, dy: Tensor) -> Gradients:
    saved = call.inverse_rms if call.training else _rms_norm(call.x, call.weight, call.epsilon, call.axes, True)[1]
    return dict(zip(("x", "weight"), _rms_norm_backward(call.x, call.weight, dy, saved, call.axes)))


def _widened(x: Tensor, *parameters: Tensor | None) -> list[Any]:
    """PyTorch's autocast makes a layer norm float32 on a GPU, but not on a CPU."""
    widen = x.is_cuda and torch.is_autocast_enabled("cuda") and x.dtype != torch.float64
    return [given.float() if widen and given is not None else given for given in (x, *parameters)]


def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5, *, axes: int = 1
) -> Tensor:
    """Normalises each row, which the last `axes` axes make up. Beside 16-bit data the parameters may be float32."""
    x, weight, bias = _widened(x, weight, bias)
    return _layer_norm(x, weight, bias, eps, axes, wants_gradient(x, weight, bias))[0]


def rms_norm(x: Tensor, weight: Tensor | None = None, eps: float | None = None, *, axes: int = 1) -> Tensor:
    """The same, with no mean and no bias. `eps` is by default that of the type in which the sum is made."""
    eps = torch.finfo(wide_type(x)).eps if eps is None else eps
    if weight is not None and weight.dtype != x.dtype:  # PyTorch's takes any.
        weight = weight.to(wide_type(x))
    return _rms_norm(x, weight, eps, axes, wants_gradient(x, weight))[0]


def _axes_of(row: Sequence[int], x: Tensor) -> int:
    if x.shape[-len(row) :] != tuple(row):
        raise ValueError(f"the input is {tuple(x.shape)}, but must end in the normalized_shape, {tuple(row)}")
    return len(row)


@replaces(nn.LayerNorm)
class LayerNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        return layer_norm(input, self.weight, self.bias, self.eps, axes=_axes_of(self.normalized_shape, input))


@replaces(nn.RMSNorm)
class RMSNorm(nn.RMSNorm):
    def forward(self, x: Tensor) -> Tensor:
        return rms_norm(x, self.weight, self.eps, axes=_axes_of(self.normalized_shape, x))
