"""Batch normalisation.

Parameters and statistics have an element for each channel, or with `per_activation` for each cell of each channel. They
are float64 if x is, and otherwise float32.
"""

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["batch_norm", "batch_norm_backward", "batch_norm_inference"]


def batch_norm(
    x: Array,
    scale: Array,
    bias: Array,
    *,
    running_mean: Array | None = None,
    running_variance: Array | None = None,
    momentum: float = 0.1,
    epsilon: float = 1e-5,
    per_activation: bool = False,
) -> tuple[Array, Array]:
    """Normalises by the batch's own statistics. Returns y, and `saved`: the mean above `1 / sqrt(variance + epsilon)`.

    The running statistics move in place, by `momentum`, towards the batch's mean and unbiased variance.
    """
    return _native.batch_norm(x, scale, bias, running_mean, running_variance, bool(per_activation), epsilon, momentum)


def batch_norm_inference(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    per_activation: bool = False,
) -> Array:
    """`scale * (x - mean) / sqrt(variance + epsilon) + bias`."""
    return _native.batch_norm_inference(x, scale, bias, mean, variance, bool(per_activation), epsilon)


def batch_norm_backward(
    x: Array,
    scale: Array,
    dy: Array,
    saved: Array | None = None,
    *,
    epsilon: float = 1e-5,
    per_activation: bool = False,
) -> tuple[Array, Array, Array]:
    """The gradients of `batch_norm` for x, the scale and the bias. Without `saved`, it computes that again."""
    return _native.batch_norm_backward(x, scale, dy, saved, bool(per_activation), epsilon)
