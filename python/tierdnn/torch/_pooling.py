"""Pooling, under PyTorch's names."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

import tierdnn
from tierdnn._arrays import PerAxis
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, batched, gradient, like_first, operator, per_axis, result_for

__all__ = ["AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AvgPool1d", "AvgPool2d", "AvgPool3d"]
__all__ += ["MaxPool1d", "MaxPool2d", "MaxPool3d", "avg_pool1d", "avg_pool2d", "avg_pool3d"]
__all__ += ["max_pool1d", "max_pool2d", "max_pool3d"]

Numbers = Sequence[int]


def _fake(x: Tensor, mode: str, window: Numbers, pad: Numbers, stride: Numbers, ceil: bool) -> Tensor:
    def pooled(size: int, window: int, pad: int, stride: int) -> int:
        count = (size + 2 * pad - window + (stride - 1 if ceil else 0)) // stride + 1
        return count - 1 if ceil and (count - 1) * stride - pad >= size else count

    return result_for(x, [*x.shape[:2], *map(pooled, x.shape[2:], window, pad, stride)])


@operator(_fake)
def _pooling(x: Tensor, mode: str, window: Numbers, pad: Numbers, stride: Numbers, ceil: bool) -> Tensor:
    return tierdnn.pooling(x, window, mode, pad=pad, stride=stride, ceil=ceil)


@operator(like_first)
def _pooling_backward(
    x: Tensor, dy: Tensor, mode: str, window: Numbers, pad: Numbers, stride: Numbers, ceil: bool
) -> Tensor:
    return tierdnn.pooling_backward(x, dy, window, mode, pad=pad, stride=stride, ceil=ceil)


@gradient(_pooling, keep=("x",))
def _pooling_gradient(call: Call, dy: Tensor) -> Gradients:
    return {"x": _pooling_backward(call.x, dy, call.mode, call.window, call.pad, call.stride, call.ceil)}


def _pool(x: Tensor, axes: int, mode: str, window: PerAxis, stride: PerAxis | None, pad: PerAxis, ceil: bool) -> Tensor:
    window, pad, stride = (per_axis(value, axes) for value in (window, pad, stride or window))
    return batched(lambda images: _pooling(images, mode, window, pad, stride, ceil), x, axes)


def _max_pool(axes: int) -> Any:
    def max_pool(
        input: Tensor,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: PerAxis = 0,
        *,
        ceil_mode: bool = False,
    ) -> Tensor:
        return _pool(input, axes, "max", kernel_size, stride, padding, ceil_mode)

    return max_pool


def _avg_pool(axes: int) -> Any:
    def avg_pool(
        input: Tensor,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: PerAxis = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> Tensor:
        return _pool(
            input, axes, "mean_padded" if count_include_pad else "mean", kernel_size, stride, padding, ceil_mode
        )

    return avg_pool


max_pool1d, max_pool2d, max_pool3d = map(_max_pool, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_avg_pool, (1, 2, 3))


def _is_plain_maximum(layer: nn.Module) -> bool:
    return not layer.return_indices and set(per_axis(layer.dilation, 1)) == {1}


def _is_plain_mean(layer: nn.Module) -> bool:
    return getattr(layer, "divisor_override", None) is None


class _MaxPool(nn.Module):
    axes: int

    def forward(self, input: Tensor) -> Tensor:
        if not _is_plain_maximum(self):
            raise ValueError("TierDNN's max pooling has no dilation, and returns no indices")
        return _pool(input, self.axes, "max", self.kernel_size, self.stride, self.padding, self.ceil_mode)


class _AvgPool(nn.Module):
    axes: int

    def forward(self, input: Tensor) -> Tensor:
        if not _is_plain_mean(self):
            raise ValueError("TierDNN's average pooling has no divisor_override")
        mode = "mean_padded" if self.count_include_pad else "mean"
        return _pool(input, self.axes, mode, self.kernel_size, self.stride, self.padding, self.ceil_mode)


class _AdaptiveAvgPool(nn.Module):
    axes: int

    def forward(self, input: Tensor) -> Tensor:
        sizes = input.shape[-self.axes :]
        counts = [size if count is None else count for size, count in zip(sizes, per_axis(self.output_size, self.axes))]
        if any(count == 0 or size % count != 0 for size, count in zip(sizes, counts)):
            return super().forward(input)  # The windows are uneven, and only PyTorch has those.
        return _pool(input, self.axes, "mean", [size // count for size, count in zip(sizes, counts)], None, 0, False)


@replaces(nn.MaxPool1d, _is_plain_maximum)
class MaxPool1d(_MaxPool, nn.MaxPool1d):
    axes = 1


@replaces(nn.MaxPool2d, _is_plain_maximum)
class MaxPool2d(_MaxPool, nn.MaxPool2d):
    axes = 2


@replaces(nn.MaxPool3d, _is_plain_maximum)
class MaxPool3d(_MaxPool, nn.MaxPool3d):
    axes = 3


@replaces(nn.AvgPool1d, _is_plain_mean)
class AvgPool1d(_AvgPool, nn.AvgPool1d):
    axes = 1


@replaces(nn.AvgPool2d, _is_plain_mean)
class AvgPool2d(_AvgPool, nn.AvgPool2d):
    axes = 2


@replaces(nn.AvgPool3d, _is_plain_mean)
class AvgPool3d(_AvgPool, nn.AvgPool3d):
    axes = 3


@replaces(nn.AdaptiveAvgPool1d)
class AdaptiveAvgPool1d(_AdaptiveAvgPool, nn.AdaptiveAvgPool1d):
    axes = 1


@replaces(nn.AdaptiveAvgPool2d)
class AdaptiveAvgPool2d(_AdaptiveAvgPool, nn.AdaptiveAvgPool2d):
    axes = 2


@replaces(nn.AdaptiveAvgPool3d)
class AdaptiveAvgPool3d(_AdaptiveAvgPool, nn.AdaptiveAvgPool3d):
    axes = 3
