"""Layer normalisation and RMS normalisation.

The last `axes` axes of x make up a row. The parameters have a row's shape, and x's type or float32 beside 16 bits. The
statistics have an element for each row. They are float64 if x is, and otherwise float32.
"""

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["layer_norm", "layer_norm_backward", "layer_norm_with_statistics"]
__all__ += ["rms_norm", "rms_norm_backward", "rms_norm_with_statistics"]


def layer_norm(
    x: Array, weight: Array | None = None, bias: Array | None = None, *, epsilon: float = 1e-5, axes: int = 1
) -> Array:
    """`(x - mean) / sqrt(variance + epsilon) * weight + bias`, in each row."""
    return _native.layer_norm(x, weight, bias, False, axes, epsilon, False)[0]


def layer_norm_with_statistics(
    x: Array, weight: Array | None = None, bias: Array | None = None, *, epsilon: float = 1e-5, axes: int = 1
) -> tuple[Array, Array, Array]:
    """The same, and the mean and `1 / sqrt(variance + epsilon)`, which the backward pass needs."""
    return _native.layer_norm(x, weight, bias, False, axes, epsilon, True)


def layer_norm_backward(
    x: Array, weight: Array | None, bias: Array | None, dy: Array, mean: Array, inverse_std: Array, *, axes: int = 1
) -> tuple[Array, Array | None, Array | None]:
    """The gradients for x, the weight and the bias. A parameter that is None has None."""
    return _native.layer_norm_backward(x, weight, bias, dy, mean, inverse_std, False, axes)


def rms_norm(x: Array, weight: Array | None = None, *, epsilon: float = 1e-5, axes: int = 1) -> Array:
    """`x / sqrt(mean(x * x) + epsilon) * weight`, in each row."""
    return _native.layer_norm(x, weight, None, True, axes, epsilon, False)[0]


def rms_norm_with_statistics(
    x: Array, weight: Array | None = None, *, epsilon: float = 1e-5, axes: int = 1
) -> tuple[Array, Array]:
    """The same, and `1 / sqrt(mean(x * x) + epsilon)`, which the backward pass needs."""
    y, _, inverse_rms = _native.layer_norm(x, weight, None, True, axes, epsilon, True)
    return y, inverse_rms


def rms_norm_backward(
    x: Array, weight: Array | None, dy: Array, inverse_rms: Array, *, axes: int = 1
) -> tuple[Array, Array | None]:
    """The gradients for x and the weight."""
    return _native.layer_norm_backward(x, weight, None, dy, None, inverse_rms, True, axes)[:2]
