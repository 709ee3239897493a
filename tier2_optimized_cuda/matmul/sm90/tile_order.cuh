/// @file
/// The order in which persistent blocks take the tiles of C.
#pragma once

#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/matmul/matrices.cuh"

namespace tierdnn::tier2::matmul {

// [order]
/// C is cut into *bands* of a few rows of tiles. A band is taken column by column, and every other one backwards.
/// So the tiles that are in work together make a rough square, which needs the fewest rows of A and columns of B.
class TileOrder {
 public:
  struct Place {
    int copy;  ///< Which matrix of the batch, in which split of K.
    int row, column;
  };

  __device__ Place operator[](int index) const {
    const auto [copy, in_matrix] = by_matrix_.divide(index);
    const auto [band, in_band] = by_band_.divide(in_matrix);
    const auto [column, row] = (band < whole_bands_ ? by_height_ : by_last_height_).divide(in_band);
    return {copy, band * height_ + row, band % 2 == 0 ? column : columns_ - 1 - column};
  }
  // [order]

  TileOrder() = default;
  TileOrder(int rows, int columns, int most_height)
      : columns_(columns),
        height_(even_piece(rows, most_height)),
        whole_bands_(rows / height_),
        by_matrix_(rows * columns),
        by_band_(height_ * columns),
        by_height_(height_),
        by_last_height_(std::max(rows % height_, 1)) {}

 private:
  int columns_ = 0, height_ = 0, whole_bands_ = 0;
  FastDivmod by_matrix_, by_band_, by_height_, by_last_height_;
};

}  // namespace tierdnn::tier2::matmul
