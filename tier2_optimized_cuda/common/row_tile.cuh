/// @file
/// A block's tile of short rows in shared memory. All threads move it together, and each then has a row to itself.
#pragma once

#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/common/indexer.cuh"
#include "tier2_optimized_cuda/common/row_tile_plan.hpp"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2 {

/// A kernel's argument.
struct RowTileLayout : RowTileShape {
  RowTileLayout(const RowProblem& problem, const RowTilePlan& plan)
      : RowTileShape(plan), row(problem.row_axes), by_length(plan.length) {}

  Indexer<> row;
  FastDivmod by_length;
};

/// Each input has a copy, and results take the place of the first. A thread reads its row `Width` elements at a time.
template <class T, int Width>
class RowTile {
 public:
  /// The elements that a thread should read together, so that several loads are in flight.
  static constexpr int run = Width > 1 ? Width : 4;

  /// A thread moves the same place in every line that it takes, so it finds that place in the first line once.
  __device__ explicit RowTile(const RowTileLayout& layout) : layout_(layout), pitch_(layout.length + layout.padding) {
    const int first_row = blockIdx.x * rows_per_tile, along = threadIdx.x * vector % rows_per_tile;
    const int rows = min(layout.rows - first_row, rows_per_tile);
    if (layout.column_major) {
      origin_ = layout.row(first_row + min(along, rows - vector));
      end_ = along < rows ? rows_per_tile * layout.length : 0;
    } else {
      for (int& offset : origin_) offset = first_row * layout.length + along;
      end_ = rows * layout.length;
    }
  }

  /// Starts this thread's share of the copy of tensor number `input`, with cp.async.
  __device__ void start_loading(int input, const T* data) const {
    move(
        input, input, data, [](T* shared, const T* global) { simt::copy_async_16(shared, global); },
        [](T& shared, const T& global) { shared = global; });
  }

  /// Stores this thread's share of the results in tensor number `output`.
  __device__ void store(int output, T* data) const {
    move(
        0, output, data, [](const T* shared, T* global) { Vector<T, vector>::load(shared).store(global); },
        [](const T& shared, T& global) { global = shared; });
  }

  /// Elements `i` up to `i + Count` of the running thread's row.
  template <int Count>
  __device__ Floats<Count> read(int input, int i) const {
    constexpr int width = std::min(Count, Width);
    Floats<Count> values;
    for (int first = 0; first < Count; first += width) {
      const Floats<width> part = Vector<T, width>::load(element(input, i + first)).unpack();
      for (int e = 0; e < width; ++e) values[first + e] = part[e];
    }
    return values;
  }

  template <std::size_t Count>
  __device__ void write(int i, const std::array<float, Count>& results) const {
    if constexpr (Width == Count) {
      Vector<T, Width>::pack(results).store(element(0, i));
    } else {
      for (int e = 0; e < static_cast<int>(Count); ++e) *element(0, i + e) = narrow<T>(results[e]);
    }
  }

 private:
  static constexpr int vector = full_width<T>;

  __device__ T* element(int input, int i) const {
    return copy_of(input) + (layout_.column_major ? i * rows_per_tile + threadIdx.x : threadIdx.x * pitch_ + i);
  }

  __device__ T* copy_of(int input) const {
    return reinterpret_cast<T*>(simt::dynamic_shared<uint4>()) + input * rows_per_tile * pitch_;
  }

  /// Pairs this thread's share of a copy with its places in a tensor. Only the tensor's very end can be a part vector.
  __device__ void move(int input, int tensor, auto* data, const auto& move_vector, const auto& move_element) const {
    for (int i = threadIdx.x * vector; i < end_; i += rows_per_tile * vector) {
      T* shared = copy_of(input) + i + layout_.by_length.divide(i).quotient * layout_.padding;
      auto* global = data + (origin_[tensor] + i / rows_per_tile * layout_.line_strides[tensor]);
      if (i + vector <= end_) [[likely]] {
        move_vector(shared, global);
      } else {
#pragma unroll 1
        for (int e = 0; e < end_ - i; ++e) move_element(shared[e], global[e]);
      }
    }
  }

  const RowTileLayout& layout_;
  int pitch_;  // From one row to the next in shared memory.
  int end_;    // Of the elements that the block moves, counted line by line.
  Offsets origin_;
};

}  // namespace tierdnn::tier2
