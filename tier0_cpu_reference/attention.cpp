/// @file
/// Attention, by its definition. It holds one head's tensors and one row of its scores at a time.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "api/contract/attention_dropout.hpp"
#include "api/contract/attention_views.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// One head of one tensor, in double: a row for each token.
class TokenRows {
 public:
  explicit TokenRows(const Tensor& tensor) : tensor_(tensor), cells_(tensor.shape.elements(2)) {}

  TokenRows(const Tensor& tensor, int b, int h) : TokenRows(tensor) {
    with_type(tensor.type, [&]<class T>() {
      const HeadView<const T> from = tensor;
      for (const auto [i, c] : each_index(tensor.shape[2], tensor.shape[3])) (*this)[i][c] = from(b, h, i, c);
    });
  }

  void store(int b, int h) {
    with_type(tensor_.type, [&]<class T>() {
      const HeadView<T> to = tensor_;
      for (const auto [i, c] : each_index(tensor_.shape[2], tensor_.shape[3])) {
        to(b, h, i, c) = narrow<T>((*this)[i][c]);
      }
    });
  }

  std::span<double> operator[](std::size_t i) { return std::span(cells_).subspan(i * width(), width()); }

 private:
  std::size_t width() const { return tensor_.shape[3]; }

  const Tensor& tensor_;
  std::vector<double> cells_;
};

double dot_of_rows(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add_scaled_row(std::span<double> sum, double factor, std::span<const double> row) {
  for (std::size_t c = 0; c < sum.size(); ++c) sum[c] += factor * row[c];
}

/// Head h of sequence b.
struct AttentionHead {
  AttentionHead(const Attention& p, int b, int h)
      : p(p), b(b), h(h), q(p.q, b, h), k(p.k, b, h / p.group()), v(p.v, b, h / p.group()) {}

  int length(const Tensor& lengths, int size) const {
    return is_given(lengths) ? std::clamp(static_cast<const int*>(lengths.data)[b], 0, size) : size;
  }

  // [sees]
  bool sees(int i, int j) const {
    const int queries = length(p.query_lengths, p.queries()), keys = length(p.key_lengths, p.keys());
    if (i >= queries || j >= keys) return false;
    if (p.causal == Causal::none) return true;
    const int own_key = p.causal == Causal::top_left ? i : i + keys - queries;
    return j <= own_key && (p.window == 0 || own_key - j < p.window);
  }
  // [sees]

  double score(int i, int j) {
    double bias = 0;
    if (is_given(p.bias)) with_type(p.q.type, [&]<class T>() { bias = BiasView<T>(p.bias)(b, h, i, j); });
    return p.scale * dot_of_rows(q[i], k[j]) + bias;
  }

  /// What dropout multiplies a probability by.
  double kept(int i, int j) const {
    if (p.dropout == 0) return 1;
    const auto word = [](const Tensor& tensor) { return *static_cast<const std::uint64_t*>(tensor.data); };
    const math::AttentionDropout dropout{word(p.seed), word(p.offset),
                                         math::AttentionDropout::threshold_for(p.dropout)};
    return dropout.keeps(b * p.H() + h, i, j) ? 1 / (1 - p.dropout) : 0;
  }

  const Attention& p;
  int b, h;
  TokenRows q, k, v;
};

// [forward]
/// y(i) is the sum of the values v(j) that query i sees, weighted by the softmax of its scores.
void attention_forward(const AttentionForward& p, int b, int h) {
  AttentionHead head(p, b, h);
  TokenRows y(p.y), lse(p.lse);
  std::vector<double> s(p.keys());
  for (int i = 0; i < p.queries(); ++i) {
    double maximum = hidden_score;
    for (int j = 0; j < p.keys(); ++j) {
      s[j] = head.sees(i, j) ? head.score(i, j) : hidden_score;
      maximum = std::fmax(maximum, s[j]);
    }
    const double shift = maximum == hidden_score ? 0 : maximum;  // -inf minus -inf would be NaN.
    double sum = 0;
    for (int j = 0; j < p.keys(); ++j) sum += std::exp(s[j] - shift);

    if (is_given(p.lse)) lse[i][0] = shift + std::log(sum);
    if (sum == 0) continue;  // It sees nothing, and its row stays 0.
    for (int j = 0; j < p.keys(); ++j) {
      if (head.sees(i, j)) add_scaled_row(y[i], std::exp(s[j] - shift) / sum * head.kept(i, j), head.v[j]);
    }
  }
  y.store(b, h);
  if (is_given(p.lse)) lse.store(b, h);
}
// [forward]

// [backward]
/// Calls `use(i, j, weight, ds)` for each visible score, with the weight that v(j) had in y(i) and the score's
/// gradient.
template <class Use>
void for_each_score_gradient(const AttentionBackward& p, AttentionHead& head, TokenRows& dy, const Use& use) {
  TokenRows y(p.y, head.b, head.h), lse(p.lse, head.b, head.h);
  for (int i = 0; i < p.queries(); ++i) {
    if (lse[i][0] == hidden_score) continue;
    const double delta = dot_of_rows(dy[i], y[i]);
    for (int j = 0; j < p.keys(); ++j) {
      if (!head.sees(i, j)) continue;
      // The log-sum-exp was rounded, which can leave it below a huge score.
      const double probability = std::exp(std::min(head.score(i, j) - lse[i][0], 0.0)), kept = head.kept(i, j);
      use(i, j, probability * kept, probability * (kept * dot_of_rows(dy[i], head.v[j]) - delta));
    }
  }
}

/// The heads of q that share one of k and v all add to its gradients.
void attention_backward(const AttentionBackward& p, int b, int key_head) {
  TokenRows dk(p.dk), dv(p.dv);
  for (int h = key_head * p.group(); h < (key_head + 1) * p.group(); ++h) {
    AttentionHead head(p, b, h);
    TokenRows dy(p.dy, b, h), dq(p.dq);
    for_each_score_gradient(p, head, dy, [&](int i, int j, double weight, double ds) {
      add_scaled_row(dv[j], weight, dy[i]);
      add_scaled_row(dq[i], p.scale * ds, head.k[j]);
      add_scaled_row(dk[j], p.scale * ds, head.q[i]);
    });
    dq.store(b, h);
  }
  dk.store(b, key_head);
  dv.store(b, key_head);
}
// [backward]

/// One matrix of dbias: the scores' gradients, summed along each axis where the bias has size 1.
void attention_bias_backward(const AttentionBackward& p, int bias_b, int bias_h) {
  const Shape& size = p.dbias.shape;
  TokenRows dbias(p.dbias);
  for (int b = bias_b; b < p.B(); b += size[0]) {
    for (int h = bias_h; h < p.H(); h += size[1]) {
      AttentionHead head(p, b, h);
      TokenRows dy(p.dy, b, h);
      for_each_score_gradient(p, head, dy,
                              [&](int i, int j, double, double ds) { dbias[i % size[2]][j % size[3]] += ds; });
    }
  }
  dbias.store(bias_b, bias_h);
}

void run(const AttentionForward& p, const Context&) {
  in_parallel(p.B(), p.H(), [&](int b, int h) { attention_forward(p, b, h); });
}

void run(const AttentionBackward& p, const Context&) {
  in_parallel(p.B(), p.k.shape[1], [&](int b, int key_head) { attention_backward(p, b, key_head); });
  if (!is_given(p.dbias)) return;
  in_parallel(p.dbias.shape[0], p.dbias.shape[1], [&](int b, int h) { attention_bias_backward(p, b, h); });
}

}  // namespace

Rungs attention_rungs() { return {reference<AttentionForward>(run), reference<AttentionBackward>(run)}; }

}  // namespace tierdnn::tier0
