/// @file
/// Attention with one thread for each row of a result. No score is stored: whoever needs one computes it again.
#include <limits>

#include "device_math/attention.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

/// A thread keeps the sums of so many columns. A wider row has several threads.
constexpr int slice_columns = 64;
constexpr float no_score = -std::numeric_limits<float>::infinity();

int slices_of(int width) { return (width - 1) / slice_columns + 1; }

/// What both passes know of a score.
template <class T>
struct AttentionScores : math::AttentionOptions {
  using Real = Accumulator<T>;

  explicit AttentionScores(const Attention& p)
      : AttentionOptions(p),
        q(p.q),
        k(p.k),
        v(p.v),
        bias(p.bias),
        scale(static_cast<Real>(p.scale)),
        kept_scale(static_cast<Real>(1 / (1 - p.dropout))) {}

  __device__ Real score(int b, int h, int i, int j) const {
    const int key_head = h / group;
    LongSum dot = 0;
    for (int c = 0; c < width; ++c) dot += widen(q(b, h, i, c)) * widen(k(b, key_head, j, c));
    return static_cast<Real>(scale * dot + (bias ? bias(b, h, i, j) : 0));
  }

  /// What dropout multiplies a probability by.
  __device__ Real kept(int b, int h, int i, int j) const {
    return !drops() || dropout().keeps(b * H + h, i, j) ? kept_scale : 0;
  }

  HeadView<const T> q, k, v;
  BiasView<T> bias;
  Real scale, kept_scale;
};

// [forward]
template <class T>
__global__ void attention_forward_kernel(std::int64_t threads, int slices, AttentionScores<T> p, HeadView<T> y,
                                         HeadView<Accumulator<T>> lse) {
  using Real = Accumulator<T>;
  for (std::int64_t t = blockIdx.x * blockDim.x + threadIdx.x; t < threads; t += gridDim.x * blockDim.x) {
    const auto [b, h, at] = unflatten(t, p.H, {1, slices, p.queries});
    const int i = at.w, first = at.h * slice_columns, columns = min(slice_columns, p.value_width - first);
    const math::TokenRange seen = p.mask_of(b).keys_of(i);

    Real maximum = no_score;
    for (int j = seen.first; j < seen.end; ++j) maximum = fmax(maximum, p.score(b, h, i, j));
    const Real shift = maximum == no_score ? 0 : maximum;  // -inf minus -inf would be NaN.

    LongSum sum = 0, row[slice_columns] = {};
    for (int j = seen.first; j < seen.end; ++j) {
      const Real term = exp(p.score(b, h, i, j) - shift), weight = term * p.kept(b, h, i, j);
      sum += term;
      for (int c = 0; c < columns; ++c) row[c] += weight * widen(p.v(b, h / p.group, j, first + c));
    }
    for (int c = 0; c < columns; ++c) y(b, h, i, first + c) = narrow<T>(sum == 0 ? 0 : row[c] / sum);
    if (lse && first == 0) lse(b, h, i) = static_cast<Real>(shift + log(sum));
  }
}
// [forward]

template <class T>
struct ScoreGradients : AttentionScores<T> {
  using Real = Accumulator<T>;
  struct Pair {
    Real weight;  ///< That of v(j) in y(i).
    Real ds;
  };

  explicit ScoreGradients(const AttentionBackward& p) : AttentionScores<T>(p), y(p.y), dy(p.dy), lse(p.lse) {}

  // [gradient]
  __device__ Pair operator()(int b, int h, int i, int j) const {
    if (lse(b, h, i) == no_score) return {0, 0};
    const Real probability = exp(math::log_probability(this->score(b, h, i, j), lse(b, h, i)));
    const Real kept = this->kept(b, h, i, j);
    const int key_head = h / this->group;
    LongSum difference = 0;
    for (int c = 0; c < this->value_width; ++c) {
      difference += widen(dy(b, h, i, c)) * (kept * widen(this->v(b, key_head, j, c)) - widen(y(b, h, i, c)));
    }
    return {probability * kept, static_cast<Real>(probability * difference)};
  }
  // [gradient]

  HeadView<const T> y, dy;
  HeadView<const Real> lse;
};

template <class T>
__global__ void attention_dq_kernel(std::int64_t threads, int slices, ScoreGradients<T> p, HeadView<T> dq) {
  for (std::int64_t t = blockIdx.x * blockDim.x + threadIdx.x; t < threads; t += gridDim.x * blockDim.x) {
    const auto [b, h, at] = unflatten(t, p.H, {1, slices, p.queries});
    const int i = at.w, first = at.h * slice_columns, columns = min(slice_columns, p.width - first);
    const math::TokenRange seen = p.mask_of(b).keys_of(i);
    LongSum row[slice_columns] = {};
    for (int j = seen.first; j < seen.end; ++j) {
      const auto ds = p(b, h, i, j).ds;
      for (int c = 0; c < columns; ++c) row[c] += ds * widen(p.k(b, h / p.group, j, first + c));
    }
    for (int c = 0; c < columns; ++c) dq(b, h, i, first + c) = narrow<T>(p.scale * row[c]);
  }
}

// [dk_dv]
/// A key gathers from all the queries that see it, in each head that shares it. So no two threads write one cell.
template <class T>
__global__ void attention_dk_dv_kernel(std::int64_t threads, int slices, ScoreGradients<T> p, HeadView<T> dk,
                                       HeadView<T> dv) {
  for (std::int64_t t = blockIdx.x * blockDim.x + threadIdx.x; t < threads; t += gridDim.x * blockDim.x) {
    const auto [b, key_head, at] = unflatten(t, p.H / p.group, {1, slices, p.keys});
    const int j = at.w, first = at.h * slice_columns;
    const int k_columns = min(slice_columns, p.width - first), v_columns = min(slice_columns, p.value_width - first);
    const math::TokenRange seeing = p.mask_of(b).queries_of(j);
    LongSum dk_row[slice_columns] = {}, dv_row[slice_columns] = {};
    for (int h = key_head * p.group; h < (key_head + 1) * p.group; ++h) {
      for (int i = seeing.first; i < seeing.end; ++i) {
        const auto [weight, ds] = p(b, h, i, j);
        for (int c = 0; c < k_columns; ++c) dk_row[c] += ds * widen(p.q(b, h, i, first + c));
        for (int c = 0; c < v_columns; ++c) dv_row[c] += weight * widen(p.dy(b, h, i, first + c));
      }
    }
    for (int c = 0; c < k_columns; ++c) dk(b, key_head, j, first + c) = narrow<T>(p.scale * dk_row[c]);
    for (int c = 0; c < v_columns; ++c) dv(b, key_head, j, first + c) = narrow<T>(dv_row[c]);
  }
}
// [dk_dv]

/// Each loop takes one step where the bias has the scores' size, and all of them where it has size 1.
template <class T>
__global__ void attention_dbias_kernel(Shape size, int B, ScoreGradients<T> p, BiasView<T> dbias) {
  for (std::int64_t t = blockIdx.x * blockDim.x + threadIdx.x; t < size.elements(); t += gridDim.x * blockDim.x) {
    const auto [own_b, own_h, own] = unflatten(t, size[1], {1, size[2], size[3]});
    LongSum sum = 0;
    for (int b = own_b; b < B; b += size[0]) {
      for (int h = own_h; h < p.H; h += size[1]) {
        for (int i = own.h; i < p.queries; i += size[2]) {
          const math::TokenRange seen = p.mask_of(b).keys_of(i);
          for (int j = own.w; j < p.keys; j += size[3]) sum += seen.contains(j) ? p(b, h, i, j).ds : 0;
        }
      }
    }
    dbias.store(own_b, own_h, own.h, own.w, sum);
  }
}

std::int64_t threads_for_rows(const Tensor& tensor, int slices) { return tensor.elements() / tensor.shape[3] * slices; }

void run(const AttentionForward& p, const Context& context) {
  const int slices = slices_of(p.value_width());
  const std::int64_t threads = threads_for_rows(p.y, slices);
  with_type(p.q.type, [&]<class T>() {
    attention_forward_kernel<T>
        <<<blocks_for(threads), block_threads, 0, context.stream>>>(threads, slices, AttentionScores<T>(p), p.y, p.lse);
  });
}

void run(const AttentionBackward& p, const Context& context) {
  const int q_slices = slices_of(p.width()), k_slices = slices_of(std::max(p.width(), p.value_width()));
  const std::int64_t q_threads = threads_for_rows(p.q, q_slices), k_threads = threads_for_rows(p.k, k_slices);
  with_type(p.q.type, [&]<class T>() {
    const ScoreGradients<T> gradients(p);
    attention_dq_kernel<T>
        <<<blocks_for(q_threads), block_threads, 0, context.stream>>>(q_threads, q_slices, gradients, p.dq);
    attention_dk_dv_kernel<T>
        <<<blocks_for(k_threads), block_threads, 0, context.stream>>>(k_threads, k_slices, gradients, p.dk, p.dv);
    if (!is_given(p.dbias)) return;
    attention_dbias_kernel<T><<<blocks_for(p.dbias.elements()), block_threads, 0, context.stream>>>(
        p.dbias.shape, p.B(), gradients, p.dbias);
  });
}

}  // namespace

Rungs attention_rungs() { return {naive<AttentionForward>(run), naive<AttentionBackward>(run)}; }

}  // namespace tierdnn::tier1
