"""Copies, arithmetic on whole arrays, and reductions. Shapes broadcast as in NumPy."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from tierdnn import _native
from tierdnn._arrays import Array, name_of_type

__all__ = ["add", "elementwise", "fill", "reduce", "reduce_with_indices", "scale", "transform"]

Operator: TypeAlias = Literal["add", "multiply", "min", "max", "sqrt", "one_minus"]
Reducer: TypeAlias = Literal[
    "sum", "product", "min", "max", "max_magnitude", "mean", "norm1", "norm2", "product_without_zeros"
]


def transform(x: Array, dtype: Any = None, *, channels_last: bool = False, alpha: float = 1) -> Array:
    """`alpha * x` in another type or layout. Integers round to nearest even, and saturate."""
    return _native.transform(x, name_of_type(dtype), bool(channels_last), alpha)


def elementwise(op: Operator, a: Array, b: Array | None = None, *, a_scale: float = 1, b_scale: float = 1) -> Array:
    """`op(a_scale * a, b_scale * b)`. The last two operators take only a."""
    return _native.elementwise(a, b, op, a_scale, b_scale)


def reduce(x: Array, op: Reducer = "sum", axis: int | Sequence[int] | None = None, *, keepdims: bool = False) -> Array:
    """Reduces x along some axes, or along all."""
    return _native.reduce(x, op, axis, bool(keepdims), False)[0]


def reduce_with_indices(
    x: Array,
    op: Literal["min", "max", "max_magnitude"],
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
) -> tuple[Array, Array]:
    """The same, and where each winner was: its row-major position among the reduced axes."""
    return _native.reduce(x, op, axis, bool(keepdims), True)


def add(x: Array, y: Array, *, alpha: float = 1, beta: float = 1) -> None:
    """`y = alpha * x + beta * y`, in place."""
    _native.add(x, y, alpha, beta)


def fill(y: Any, value: float) -> None:
    """Sets every element, in place."""
    _native.fill(y, value)


def scale(y: Any, factor: float) -> None:
    """`y = factor * y`, in place."""
    _native.scale(y, factor)
