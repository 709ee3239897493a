"""Batch normalisation. An operator with a gradient may change no argument, so the running statistics move outside it."""

from typing import Any

import torch
from torch import Tensor, nn

import tierdnn
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, like_first, operator, result_for

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "batch_norm"]


def _fake_backward(x: Tensor, scale: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return result_for(x), scale.new_empty(x.shape[1]), scale.new_empty(x.shape[1])


def _fake(x: Tensor, scale: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return result_for(x), scale.new_empty(2, x.shape[1]), scale.new_empty(2, x.shape[1])


@operator(_fake)
def _batch_norm(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """The last result holds the mean and the unbiased variance."""
    moments = scale.new_zeros(2, x.shape[1])
    mean, variance = moments.unbind()
    y, saved = tierdnn.batch_norm(
        x, scale, bias, running_mean=mean, running_variance=variance, momentum=1, epsilon=epsilon
    )
    return y, saved, moments


@operator(like_first)
def _batch_norm_inference(
    x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: float
) -> Tensor:
    return tierdnn.batch_norm_inference(x, scale, bias, mean, variance, epsilon=epsilon)


@operator(_fake_backward)
def _batch_norm_backward(x: Tensor, scale: Tensor, dy: Tensor, saved: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return tierdnn.batch_norm_backward(x, scale, dy, saved)


@gradient(_batch_norm, keep=("x", "scale", "saved"), results=("y", "saved", "moments"))
def _batch_norm_gradient(call: Call, dy: Tensor) -> Gradients:
    return dict(zip(("x", "scale", "bias"), _batch_norm_backward(call.x, call.scale, dy, call.saved)))


@gradient(_batch_norm_inference, keep=("x", "scale", "mean", "variance"))
def _inference_gradient(call: Call, dy: Tensor) -> Gradients:
    zero = torch.zeros_like(call.scale)
    found = {"x": _batch_norm_inference(dy, call.scale, zero, zero, call.variance, call.epsilon)}
    if call.needs - {"x"}:  # The parameters' gradients are the same sums as in training.
        inverse_std = (call.variance + call.epsilon).rsqrt()
        _, dscale, dbias = _batch_norm_backward(call.x, call.scale, dy, torch.stack((call.mean, inverse_std)))
        slope = call.scale * inverse_std
        found |= {"scale": dscale, "bias": dbias, "mean": -slope * dbias, "variance": -slope * inverse_std * dscale / 2}
    return found


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    wide = torch.promote_types(input.dtype, torch.float32)
    scale = input.new_ones(input.shape[1], dtype=wide) if weight is None else weight.to(wide)
    bias = input.new_zeros(input.shape[1], dtype=wide) if bias is None else bias.to(wide)
    if not training:
        if running_mean is None or running_var is None:
            raise ValueError("outside training, batch_norm needs running_mean and running_var")
        return _batch_norm_inference(input, scale, bias, running_mean.to(wide), running_var.to(wide), eps)
    if input.numel() == input.shape[1]:
        raise ValueError(f"the input is {tuple(input.shape)}, but training needs more than one value for each channel")
    y, _, moments = _batch_norm(input, scale, bias, eps)
    for index, running in enumerate((running_mean, running_var)):
        if running is not None and input.numel() > 0:
            running.lerp_(moments[index].to(running.dtype), momentum)
    return y


class _BatchNorm(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        momentum = self.momentum or 0.0
        if self.training and self.track_running_stats and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            if self.momentum is None:  # The plain mean of all batches.
                momentum = 1 / float(self.num_batches_tracked)
        uses_running = self.track_running_stats or not self.training
        mean, variance = (self.running_mean, self.running_var) if uses_running else (None, None)
        uses_batch = self.training or self.running_mean is None
        return batch_norm(input, mean, variance, self.weight, self.bias, uses_batch, momentum, self.eps)


@replaces(nn.BatchNorm1d)
class BatchNorm1d(_BatchNorm, nn.BatchNorm1d): ...


@replaces(nn.BatchNorm2d)
class BatchNorm2d(_BatchNorm, nn.BatchNorm2d): ...


@replaces(nn.BatchNorm3d)
class BatchNorm3d(_BatchNorm, nn.BatchNorm3d): ...
