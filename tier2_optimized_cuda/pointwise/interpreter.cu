/// @file
/// A pointwise chain's rung `interpreter`. Builds on elementwise/vectorised.cuh.
///
/// @par Bottleneck
/// Node by node, every value goes to memory and back. Tier 1's kernel can run a whole chain, but it divides in 64 bits,
/// computes in double, and decodes each step for one element.
/// @par Idea
/// Compiling a kernel for the chain would take half a second, so interpret it, four elements at a time. Registers
/// cannot be indexed by a number from the program. Shared memory can, so each thread keeps its values in a column
/// there.
/// @par Applies when
/// The tensors are float, half or bfloat16, and so are the steps, unless they are truths. No step is an index or
/// random.
/// @par Numerics and ceiling
/// Float, with each step rounded to its type. Memory is the limit for a few steps, and then the decoding is.
#include "api/contract/pointwise_modes.hpp"
#include "device_math/pointwise.cuh"
#include "tier2_optimized_cuda/elementwise/vectorised.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int interpreter_threads = 128, most_inputs = PointwiseChain::most_inputs;

struct Instruction {
  bool is_constant;
  cudnnPointwiseMode_t mode;
  cudnnDataType_t type;
  int x, b, t;
  math::Coefficients<float> f;
};

struct Source {
  const void* data;
  cudnnDataType_t type;
  bool broadcasts;
};

struct Chain {
  int input_count, step_count;
  std::array<Source, most_inputs> inputs;
  std::array<Instruction, PointwiseChain::most_steps> steps;
  void* y;
  cudnnDataType_t y_type;
};

template <int Width>
__device__ Floats<Width> rounded_to(cudnnDataType_t type, const Floats<Width>& values) {
  if (type == CUDNN_DATA_HALF) return Vector<Half, Width>::pack(values).unpack();
  return type == CUDNN_DATA_BFLOAT16 ? Vector<BFloat16, Width>::pack(values).unpack() : values;
}

// [kernel]
template <int Width>
__global__ void __launch_bounds__(interpreter_threads)
    interpreter_kernel(const __grid_constant__ Chain chain, const __grid_constant__ Indexer<> index, int count) {
  using Value = Vector<float, Width>;
  Value* const column = simt::dynamic_shared<Value>() + threadIdx.x;  // No other thread reads it, so no barrier.
  const auto value = [&](int number) -> Value& { return column[number * interpreter_threads]; };
  const int first = static_cast<int>(blockIdx.x * interpreter_threads + threadIdx.x) * Width;
  simt::wait_for_previous_kernel();
  if (first >= count) return;
  const Offsets at = index(first);

  // All loads come first, so that they are in flight together.
  Value wide[most_inputs]{};
  Vector<Half, Width> narrow[most_inputs]{};
#pragma unroll
  for (int k = 0; k < most_inputs; ++k) {
    if (k >= chain.input_count) break;
    const auto& [data, type, broadcasts] = chain.inputs[k];
    if (type == CUDNN_DATA_FLOAT) {
      wide[k] = load_vector<Width, float>({static_cast<const float*>(data), broadcasts}, at[k + 1]);
    } else {
      narrow[k] = load_vector<Width, Half>({static_cast<const Half*>(data), broadcasts}, at[k + 1]);
    }
  }
#pragma unroll
  for (int k = 0; k < most_inputs; ++k) {
    if (k >= chain.input_count) break;
    if (chain.inputs[k].type == CUDNN_DATA_HALF) wide[k] = Value::pack(narrow[k].unpack());
    if (chain.inputs[k].type == CUDNN_DATA_BFLOAT16)
      wide[k] = Value::pack(Vector<BFloat16, Width>{narrow[k].words}.unpack());
    value(k) = wide[k];
  }

  Floats<Width> result{};
  for (int s = 0; s < chain.step_count; ++s) {
    const Instruction& step = chain.steps[s];
    if (step.is_constant) {
      result.fill(step.f.coef);
    } else {
      const Floats<Width> xs = value(step.x).unpack(), bs = value(step.b).unpack(), ts = value(step.t).unpack();
      result = with_constant<CUDNN_POINTWISE_ADD, CUDNN_POINTWISE_MUL, CUDNN_POINTWISE_RELU_FWD, CUDNN_POINTWISE_SUB>(
          step.mode, [&](cudnnPointwiseMode_t mode) {
            const auto f = [&](float x, float b, float t) { return math::any_function(mode, step.f, x, b, t); };
            return each_element(f, xs, bs, ts);
          });
    }
    result = rounded_to<Width>(step.type, result);
    value(chain.input_count + s) = Value::pack(result);
  }

  const auto store = [&]<class T>(T* y) { Vector<T, Width>::pack(result).store(y + at[0]); };
  if (chain.y_type == CUDNN_DATA_FLOAT) store(static_cast<float*>(chain.y));
  if (chain.y_type == CUDNN_DATA_HALF) store(static_cast<Half*>(chain.y));
  if (chain.y_type == CUDNN_DATA_BFLOAT16) store(static_cast<BFloat16*>(chain.y));
}
// [kernel]

Support applies(const PointwiseChain& p, const Context&) {
  for (int s = 0; s < p.step_count; ++s) {
    const ChainStep& step = p.steps[s];
    const bool is_plain = step.kind == ChainStep::Kind::constant ||
                          (step.kind == ChainStep::Kind::function && step.mode != CUDNN_POINTWISE_GEN_INDEX);
    if (!is_plain) return decline("a step is an index or random");
    if (step.type == CUDNN_DATA_DOUBLE || (is_integer(step.type) && !gives_truth(step.mode))) {
      return decline("a step's type is not float, half or bfloat16");
    }
  }
  const auto& [a, b, c, d, e, f, g] = p.inputs;
  return small_types_and_offsets({p.y, a, b, c, d, e, f, g});
}

void run(const PointwiseChain& p, const Context& context) {
  constexpr int width = 4;
  std::array<Tensor, most_inputs + 1> tensors{p.y};
  for (int k = 0; k < p.input_count; ++k) tensors[k + 1] = p.inputs[k].broadcast_to(p.y.shape);
  const Axes axes = merged_axes(tensors);

  Chain chain{p.input_count, p.step_count, {}, {}, p.y.data, p.y.type};
  bool vectors = holds_vectors(p.y, 0, axes, width);
  for (int k = 0; k < p.input_count; ++k) {
    chain.inputs[k] = {p.inputs[k].data, p.inputs[k].type, axes[0].strides[k + 1] == 0};
    vectors = vectors && (chain.inputs[k].broadcasts || holds_vectors(p.inputs[k], k + 1, axes, width));
  }
  for (int s = 0; s < p.step_count; ++s) {
    const ChainStep& step = p.steps[s];
    chain.steps[s] = {step.kind == ChainStep::Kind::constant, step.mode, step.type, step.x, step.b, step.t, step};
  }
  const int count = count_of(axes), per_block = interpreter_threads * (vectors ? width : 1);
  simt::launch_dependent(vectors ? interpreter_kernel<width> : interpreter_kernel<1>, simt::divide_up(count, per_block),
                         interpreter_threads, (p.input_count + p.step_count) * per_block * sizeof(float),
                         context.stream, chain, Indexer<>(axes), count);
}

}  // namespace

Rungs interpreter_rungs() {
  return {make_rung<PointwiseChain>({"interpreter", "a whole chain in one pass, with its values in shared memory"},
                                    applies, run)};
}

}  // namespace tierdnn::tier2
