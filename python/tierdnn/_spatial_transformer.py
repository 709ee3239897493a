"""The spatial transformer. A grid is N x H x W x 2, and holds (x, y) with the corner pixels' centres at -1 and 1."""

from tierdnn import _native
from tierdnn._arrays import Array, PerAxis

__all__ = ["affine_grid", "affine_grid_backward", "sample", "sample_backward"]


def affine_grid(theta: Array, size: PerAxis) -> Array:
    """Maps each cell's (x, y, 1) by its image's matrix. theta is N x 2 x 3, and the size is a height and a width."""
    return _native.affine_grid(theta, size)


def affine_grid_backward(dgrid: Array) -> Array:
    """The gradient for theta."""
    return _native.affine_grid_backward(dgrid)


def sample(x: Array, grid: Array) -> Array:
    """Interpolates x at each point of the grid. Outside the image, x is 0."""
    return _native.sample(x, grid)


def sample_backward(x: Array, grid: Array, dy: Array, *, deterministic: bool = False) -> tuple[Array, Array]:
    """The gradients for x and for the grid. Unless it is `deterministic`, tier 2 adds up dx in any order."""
    return _native.sample_backward(x, grid, dy, bool(deterministic))
