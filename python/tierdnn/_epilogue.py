"""What a convolution or a matmul does to each sum before it stores it."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from tierdnn._activation import Activation

Step: TypeAlias = Activation | tuple[Literal["add", "multiply"], Any]
"""An activation, or an array to add or multiply by, which broadcasts as in NumPy."""


def steps(bias: Any, residual: Any, activation: Activation | None, then: Sequence[Step]) -> list[Step]:
    if isinstance(then, str):
        raise TypeError(f"then is {then!r}, but must be a list of steps")
    found: list[Step] = []
    if bias is not None:
        found.append(("add", bias))
    if residual is not None:
        found.append(("add", residual))
    if activation is not None:
        found.append(activation)
    return [*found, *then]
