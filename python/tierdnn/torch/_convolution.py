"""Convolution and its transpose. Each of the three passes is linear, and its gradients are the other two."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

import tierdnn
from tierdnn import _settings
from tierdnn._arrays import PerAxis
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, batched, gradient, operator, per_axis, result_for

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]
__all__ += ["conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"]

Numbers = Sequence[int]


def _options(x: Tensor, pad: Numbers, pad_end: Numbers, stride: Numbers, dilation: Numbers, groups: int) -> Any:
    tf32 = x.is_cuda and x.dtype == torch.float32 and torch.backends.cudnn.allow_tf32
    return dict(pad=pad, pad_end=pad_end, stride=stride, dilation=dilation, groups=groups, allow_tf32=tf32)


def _geometry(call: Call) -> tuple[Numbers, Numbers, Numbers, Numbers, int]:
    return call.pad, call.pad_end, call.stride, call.dilation, call.groups


def _fake(x: Tensor, w: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    axes = zip(x.shape[2:], w.shape[2:], *geometry[:4])
    sizes = [
        (size + pad + end - dilation * (taps - 1) - 1) // stride + 1 for size, taps, pad, end, stride, dilation in axes
    ]
    return result_for(x, [x.shape[0], w.shape[0], *sizes])


@operator(_fake, autocast="lower")
def _convolution(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    pad: Numbers,
    pad_end: Numbers,
    stride: Numbers,
    dilation: Numbers,
    groups: int,
) -> Tensor:
    options = _options(x, pad, pad_end, stride, dilation, groups)
    if bias is None or not _settings.current().kernels:
        return tierdnn.convolution(x, w, bias, **options)
    y = tierdnn.convolution(x, w, **options)  # A fused call is another operation, which one's own kernel would miss.
    tierdnn.add(bias.reshape(-1, *[1] * (y.dim() - 2)), y)
    return y


@operator(lambda w, dy, x_shape, *_: result_for(dy, x_shape), autocast="lower")
def _convolution_backward_data(
    w: Tensor,
    dy: Tensor,
    x_shape: Numbers,
    pad: Numbers,
    pad_end: Numbers,
    stride: Numbers,
    dilation: Numbers,
    groups: int,
) -> Tensor:
    return tierdnn.convolution_backward_data(w, dy, x_shape, **_options(dy, pad, pad_end, stride, dilation, groups))


@operator(lambda x, dy, w_shape, *_: result_for(x, w_shape), autocast="lower")
def _convolution_backward_filter(
    x: Tensor,
    dy: Tensor,
    w_shape: Numbers,
    pad: Numbers,
    pad_end: Numbers,
    stride: Numbers,
    dilation: Numbers,
    groups: int,
) -> Tensor:
    return tierdnn.convolution_backward_filter(x, dy, w_shape, **_options(dy, pad, pad_end, stride, dilation, groups))


@operator(lambda dy: dy.new_empty(dy.shape[1]))
def _convolution_backward_bias(dy: Tensor) -> Tensor:
    return tierdnn.convolution_backward_bias(dy)


@gradient(_convolution, keep=("x", "w"))
def _convolution_gradient(call: Call, dy: Tensor) -> Gradients:
    return {
        "x": _convolution_backward_data(call.w, dy, call.x.shape, *_geometry(call)) if "x" in call.needs else None,
        "w": _convolution_backward_filter(call.x, dy, call.w.shape, *_geometry(call)) if "w" in call.needs else None,
        "bias": _convolution_backward_bias(dy) if "bias" in call.needs else None,
    }


@gradient(_convolution_backward_data, keep=("w", "dy"))
def _backward_data_gradient(call: Call, x: Tensor) -> Gradients:
    return {
        "w": _convolution_backward_filter(x, call.dy, call.w.shape, *_geometry(call)) if "w" in call.needs else None,
        "dy": _convolution(x, call.w, None, *_geometry(call)) if "dy" in call.needs else None,
    }


@gradient(_convolution_backward_filter, keep=("x", "dy"))
def _backward_filter_gradient(call: Call, w: Tensor) -> Gradients:
    return {
        "x": _convolution_backward_data(w, call.dy, call.x.shape, *_geometry(call)) if "x" in call.needs else None,
        "dy": _convolution(call.x, w, None, *_geometry(call)) if "dy" in call.needs else None,
    }


@gradient(_convolution_backward_bias)
def _backward_bias_gradient(call: Call, bias: Tensor) -> Gradients:
    shape = call.shapes["dy"]
    return {"dy": bias.reshape(-1, *[1] * (len(shape) - 2)).expand(shape)}


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis | str = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """As PyTorch's conv1d, conv2d and conv3d. The weight's shape says which."""
    axes = weight.dim() - 2
    stride, dilation = per_axis(stride, axes), per_axis(dilation, axes)
    if not isinstance(padding, str):
        pad = pad_end = per_axis(padding, axes)
    elif padding == "valid":
        pad = pad_end = [0] * axes
    elif padding == "same" and all(step == 1 for step in stride):
        totals = [step * (taps - 1) for step, taps in zip(dilation, weight.shape[2:])]
        pad, pad_end = [total // 2 for total in totals], [total - total // 2 for total in totals]
    else:
        raise ValueError(f"padding is {padding!r}, but must be numbers, 'valid', or with a stride of 1 'same'")
    return batched(lambda x: _convolution(x, weight, bias, pad, pad_end, stride, dilation, groups), input, axes)


def transposed_convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    """As PyTorch's conv_transpose1d, conv_transpose2d and conv_transpose3d."""
    axes = weight.dim() - 2
    stride, pad, extra, dilation = (per_axis(value, axes) for value in (stride, padding, output_padding, dilation))

    def spread_out(x: Tensor) -> Tensor:
        each = zip(x.shape[2:], weight.shape[2:], stride, pad, extra, dilation)
        sizes = [(size - 1) * s - 2 * p + d * (taps - 1) + e + 1 for size, taps, s, p, e, d in each]
        shape = [x.shape[0], weight.shape[1] * groups, *sizes]
        # Output padding of a stride or more would make the forward pass larger than x. Those cells of x are 0.
        beyond = [amount for e, s in zip(reversed(extra), reversed(stride)) for amount in (0, e // s)]
        y = _convolution_backward_data(
            weight, nn.functional.pad(x, beyond) if any(beyond) else x, shape, pad, pad, stride, dilation, groups
        )
        return y if bias is None else y + bias.to(y.dtype).reshape(-1, *[1] * axes)

    return batched(spread_out, input, axes)


conv1d = conv2d = conv3d = convolution
conv_transpose1d = conv_transpose2d = conv_transpose3d = transposed_convolution


class _Convolution(nn.Module):
    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.padding_mode == "zeros":
            return convolution(input, weight, bias, self.stride, self.padding, self.dilation, self.groups)
        padded = nn.functional.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
        return convolution(padded, weight, bias, self.stride, 0, self.dilation, self.groups)


class _Transposed(nn.Module):
    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        axes = len(self.stride)
        extra = self._output_padding(
            input, output_size, self.stride, self.padding, self.kernel_size, axes, self.dilation
        )
        return transposed_convolution(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


@replaces(nn.Conv1d)
class Conv1d(_Convolution, nn.Conv1d): ...


@replaces(nn.Conv2d)
class Conv2d(_Convolution, nn.Conv2d): ...


@replaces(nn.Conv3d)
class Conv3d(_Convolution, nn.Conv3d): ...


@replaces(nn.ConvTranspose1d)
class ConvTranspose1d(_Transposed, nn.ConvTranspose1d): ...


@replaces(nn.ConvTranspose2d)
class ConvTranspose2d(_Transposed, nn.ConvTranspose2d): ...


@replaces(nn.ConvTranspose3d)
class ConvTranspose3d(_Transposed, nn.ConvTranspose3d): ...
