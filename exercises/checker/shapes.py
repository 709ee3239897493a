"""What the convolution labs share, and what the GEMM labs share."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from checker.calls import Array, Output, Random, normal, require, rounding
from checker.tier0 import output_size


@dataclasses.dataclass
class Convolution:
    H: int
    W: int
    R: int
    S: int
    N: int = 1
    C: int = 1
    K: int = 1
    pad: int = 0
    stride: int = 1
    dilation: int = 1

    def __post_init__(self) -> None:
        require(min(self.H, self.W, self.R, self.S, self.stride, self.dilation) > 0, "sizes and steps start at 1")
        self.steps = (self.pad, self.stride, self.dilation)
        self.P, self.Q = output_size(self.H, self.R, *self.steps), output_size(self.W, self.S, *self.steps)
        require(self.P > 0 and self.Q > 0, "the filter must fit inside the padded image")
        self.struct = (self.N, self.C, self.H, self.W, self.K, self.R, self.S, self.P, self.Q, *self.steps)
        self.multiply_adds = self.N * self.K * self.P * self.Q * self.C * self.R * self.S

    def x(self, random: Random) -> Array:
        return normal(random, self.N, self.C, self.H, self.W)

    def w(self, random: Random) -> Array:
        return normal(random, self.K, self.C, self.R, self.S)

    def dy(self, random: Random) -> Array:
        return normal(random, self.N, self.K, self.P, self.Q)

    def y(self, strides: Sequence[int] | None = None) -> Output:
        sizes = {"n": self.N, "k": self.K, "p": self.P, "q": self.Q}
        return Output("y", sizes, rounding(self.C * self.R * self.S), strides=strides)


# One size alone is no multiple of a tile, for an answer that takes a short cut when the others are.
RAGGED_GEMMS = [dict(M=67, N=64, K=32), dict(M=64, N=67, K=32), dict(M=64, N=64, K=24)]
# Many rows, many columns, and long sums.
LARGE_GEMMS = [dict(M=500_000, N=1001, K=8), dict(M=1001, N=500_000, K=8), dict(M=8, N=8, K=1_000_000)]
LARGE_GEMMS += [dict(M=500_001, N=9, K=41), dict(M=9, N=500_001, K=41)]  # A and B pass 2^24 elements too.
LONG_GEMMS = [dict(M=3, N=5, K=70_008), dict(M=70_001, N=3, K=8), dict(M=3, N=70_001, K=8)]
LONG_GEMMS += [dict(M=1, N=1, K=530_000)]  # More steps of 16 than a short can count.


def read_with_stride(matrix: Array, row_stride: int) -> Array:
    """What a kernel sees of a packed matrix if it takes the rows to be that far apart. It may raise IndexError."""
    rows, columns = np.indices(matrix.shape)
    return np.asarray(matrix.ravel()[rows * row_stride + columns])


def padded(matrix: Array, multiple: int) -> Array:
    """With zeros, to a multiple along both axes."""
    return np.pad(matrix, [(0, -size % multiple) for size in matrix.shape])
