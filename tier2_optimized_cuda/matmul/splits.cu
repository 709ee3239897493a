#include "device_math/epilogue.cuh"
#include "tier2_optimized_cuda/gemm/8_split_k.cuh"
#include "tier2_optimized_cuda/matmul/splits.cuh"
#include "tier2_optimized_cuda/tuning/matmul.hpp"

namespace tierdnn::tier2::matmul {
namespace {

/// The split-K kernel's `Result`. Single entries go through the epilogue, and vectors are stored as they are.
struct DenseResult {
  struct Entry {
    bool exists;
    int offset;
  };

  __device__ Entry entry(int i) const { return {i < entries, i}; }

  template <std::size_t Width>
  __device__ void store(Entry entry, const std::array<float, Width>& sums) const {
    const auto [row, n] = by_pitch.divide(entry.offset);
    const auto [matrix, m] = by_rows.divide(row);
    const BatchIndex batch = by_inner.divide(matrix);
    if constexpr (Width == 1) {
      if (n < c.columns) epilogue.store(sums[0], batch.quotient, batch.remainder, {0, m, n});
    } else if (type == CUDNN_DATA_HALF) {
      Vector<Half, Width>::pack(sums).store(&c.at<Half>(batch, m, n));
    } else if (type == CUDNN_DATA_BFLOAT16) {
      Vector<BFloat16, Width>::pack(sums).store(&c.at<BFloat16>(batch, m, n));
    } else {
      Vector<float, Width>::pack(sums).store(&c.at<float>(batch, m, n));
    }
  }

  int entries;
  FastDivmod by_pitch, by_rows, by_inner;
  Matrices c;
  cudnnDataType_t type;
  math::DeviceEpilogue<float> epilogue;
};

}  // namespace

Splits::Splits(const Matmul& p, int count, Schedule& schedule) : count(count) {
  const int pitch = round_up(p.N(), 4), matrix = p.M() * pitch;
  entries = static_cast<int>(p.batches()) * matrix;
  first = {CUDNN_DATA_FLOAT,
           {p.c.shape[0], p.c.shape[1], p.M(), pitch},
           {p.c.shape[1] * matrix, matrix, pitch, 1},
           schedule.take<float>(std::int64_t{count} * entries)};
}

void Splits::schedule_sum(const Matmul& p, Schedule& schedule) const {
  schedule.add(tuning::sum_of_splits(schedule.context.device, entries, count), [&] {
    const bool is_plain = p.epilogue.alpha == 1 && p.epilogue.count == 0 && Matrices(p.c).has_row_vectors();
    const DenseResult result{entries, first.shape[3], p.M(), p.c.shape[1], p.c, p.c.type, {p.epilogue, p.c}};
    (is_plain ? gemm::split_k::launch<4, DenseResult>
              : gemm::split_k::launch<1, DenseResult>)({static_cast<float*>(first.data), count, entries}, result,
                                                       entries, schedule.context.stream);
  });
}

}  // namespace tierdnn::tier2::matmul
