/// @file
/// The sizes of a convolution, for the labs that have one.
#pragma once

/// y[n][k][p][q] is the sum over c, r and s of w[k][c][r][s] * x[n][c][h][v], where
/// h = p * stride - pad + r * dilation and v = q * stride - pad + s * dilation. Outside the image, x counts as 0.
struct Convolution {
  int N, C, H, W;  ///< x: images, channels, height and width.
  int K, R, S;     ///< w is K x C x R x S,
  int P, Q;        ///< and y is N x K x P x Q. All three are packed.
  int pad, stride, dilation;
};
