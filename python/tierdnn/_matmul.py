"""Matrix multiplication. Matrices are the last two axes, and up to two axes before them broadcast as in NumPy."""

from collections.abc import Sequence
from typing import Any

from tierdnn import _native
from tierdnn._activation import Activation
from tierdnn._arrays import Array, name_of_type
from tierdnn._epilogue import Step, steps

__all__ = ["bias_activation_backward", "matmul", "matmul_backward"]


def matmul(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    alpha: float = 1,
    residual: Array | None = None,
    activation: Activation | None = None,
    then: Sequence[Step] = (),
    dtype: Any = None,
    allow_tf32: bool = False,
) -> Array:
    """`then(activation(alpha * a @ b + bias + residual))`, rounded once to `dtype`. A transpose costs no copy."""
    return _native.matmul(a, b, alpha, steps(bias, residual, activation, then), name_of_type(dtype), bool(allow_tf32))


def matmul_backward(a: Array, b: Array, dc: Array, *, allow_tf32: bool = False) -> tuple[Array, Array]:
    """The gradients of `a @ b` for a and for b."""
    return _native.matmul_backward(a, b, dc, bool(allow_tf32))


def bias_activation_backward(
    dy: Array, z: Array | None = None, activation: Activation = "identity"
) -> tuple[Array, Array]:
    """The gradients of the matrix `y = activation(z)` for z, and for a bias that was added to each row of z.

    With no activation z is not needed, and its gradient is dy itself.
    """
    return _native.bias_activation_backward(dy, z, activation)
