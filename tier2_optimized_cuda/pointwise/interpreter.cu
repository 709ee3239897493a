/// @file
/// A pointwise chain's rung `interpreter`. Builds on elementwise/vectorised.cuh.
///
/// @par Bottleneck
/// Node by node, every value goes to memory and back. Tier 1's kernel can run a whole chain, but it divides in 64 bits,
/// computes in double, and decodes each step for one element.
/// @par Idea
/// Compiling a kernel for the chain would keep the program waiting, so interpret it, eight elements at a time.
/// Registers cannot be indexed by a number from the program. Shared memory can, so each thread keeps its values in a
/// column there.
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

constexpr int interpreter_threads = 64, most_inputs = PointwiseChain::most_inputs;

/// In place of an operand's slot: the step before has left it in registers.
constexpr int last_result = -1;

struct Instruction {
  bool is_constant;
  cudnnPointwiseMode_t mode;
  cudnnDataType_t type;
  int x, b, t;
  int slot;  ///< Where the result goes, if a step other than the next reads it.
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

/// A thread's elements as floats, in vectors that lie `pitch` apart.
template <int Width>
struct Value {
  static constexpr int part_width = std::min(Width, 4);
  using Part = Vector<float, part_width>;

  __device__ static Value load(const Part* from, int pitch) {
    Value value;
    for (int i = 0; i < Width / part_width; ++i) value.parts[i] = from[i * pitch];
    return value;
  }
  __device__ void store(Part* to, int pitch) const {
    for (int i = 0; i < Width / part_width; ++i) to[i * pitch] = parts[i];
  }
  __device__ static Value pack(const Floats<Width>& floats) {
    Value value;
    memcpy(static_cast<void*>(&value), &floats, sizeof value);
    return value;
  }
  __device__ Floats<Width> unpack() const {
    Floats<Width> floats;
    memcpy(static_cast<void*>(&floats), this, sizeof floats);
    return floats;
  }

  Part parts[Width / part_width];
};

/// An input's words, as they were loaded.
template <int Width>
struct Loaded {
  __device__ void load(const Source& source, int offset) {
    const float* floats = static_cast<const float*>(source.data) + offset;
    if (source.type != CUDNN_DATA_FLOAT) {
      narrow = load_vector<Width, Half>({static_cast<const Half*>(source.data), source.broadcasts}, offset);
    } else if (source.broadcasts) {
      Floats<Width> copies;
      for (float& copy : copies) copy = *floats;
      wide = Value<Width>::pack(copies);
    } else {
      wide = Value<Width>::load(reinterpret_cast<const typename Value<Width>::Part*>(floats), 1);
    }
  }
  __device__ Value<Width> as(cudnnDataType_t type) const {
    if (type == CUDNN_DATA_FLOAT) return wide;
    return Value<Width>::pack(type == CUDNN_DATA_HALF ? narrow.unpack()
                                                      : Vector<BFloat16, Width>{narrow.words}.unpack());
  }

  Value<Width> wide;
  Vector<Half, Width> narrow;
};

/// One copy of the long functions serves all of a thread's elements.
__attribute__((noinline)) __device__ float long_function(cudnnPointwiseMode_t mode, math::Coefficients<float> f,
                                                         float x, float b, float t) {
  return math::any_function(mode, f, x, b, t);
}

// [kernel]
template <int Width>
__global__ void __launch_bounds__(interpreter_threads)
    interpreter_kernel(const __grid_constant__ Chain chain, const __grid_constant__ Indexer<> index, int count) {
  using Own = Value<Width>;
  // No other thread reads this column, so there is no barrier.
  const auto slot = [](int number) {
    return simt::dynamic_shared<typename Own::Part>() + number * (Width / Own::part_width) * interpreter_threads +
           threadIdx.x;
  };
  const int first = static_cast<int>(blockIdx.x * interpreter_threads + threadIdx.x) * Width;
  simt::wait_for_previous_kernel();
  if (first >= count) return;
  const Offsets at = index(first);

  // Three loads at a time are in flight together.
#pragma unroll
  for (int k0 = 0; k0 < most_inputs; k0 += 3) {
    Loaded<Width> loaded[3]{};
#pragma unroll
    for (int k = k0; k < min(k0 + 3, most_inputs); ++k) {
      if (k < chain.input_count) loaded[k - k0].load(chain.inputs[k], at[k + 1]);
    }
#pragma unroll
    for (int k = k0; k < min(k0 + 3, most_inputs); ++k) {
      if (k < chain.input_count) loaded[k - k0].as(chain.inputs[k].type).store(slot(k), interpreter_threads);
    }
  }

  Floats<Width> result{};
  for (int s = 0; s < chain.step_count; ++s) {
    const Instruction& step = chain.steps[s];
    const auto operand = [&](int from) {
      return from == last_result ? result : Own::load(slot(from), interpreter_threads).unpack();
    };
    const Floats<Width> xs = operand(step.x), bs = operand(step.b), ts = operand(step.t);
    const auto apply = [&](cudnnPointwiseMode_t mode) {
      return each_element([&](float x, float b) { return math::cheap_function(mode, step.f, x, b, 0.0F); }, xs, bs);
    };
    if (step.is_constant) {
      for (float& element : result) element = step.f.coef;
    } else if (step.mode == CUDNN_POINTWISE_ADD) {
      result = apply(CUDNN_POINTWISE_ADD);
    } else if (step.mode == CUDNN_POINTWISE_MUL) {
      result = apply(CUDNN_POINTWISE_MUL);
    } else if (step.mode == CUDNN_POINTWISE_SUB) {
      result = apply(CUDNN_POINTWISE_SUB);
    } else if (step.mode == CUDNN_POINTWISE_RELU_FWD) {
      result = apply(CUDNN_POINTWISE_RELU_FWD);
    } else if (step.mode == CUDNN_POINTWISE_TANH_FWD) {
      result = each_element([](float x) { return tanhf(x); }, xs);
    } else if (step.mode == CUDNN_POINTWISE_SIGMOID_FWD) {
      result = each_element([](float x) { return math::sigmoid(x); }, xs);
    } else {
      result = each_element([&](float x, float b, float t) { return long_function(step.mode, step.f, x, b, t); }, xs,
                            bs, ts);
    }
    if (step.type == CUDNN_DATA_HALF) result = Vector<Half, Width>::pack(result).unpack();
    if (step.type == CUDNN_DATA_BFLOAT16) result = Vector<BFloat16, Width>::pack(result).unpack();
    if (step.slot != last_result) Own::pack(result).store(slot(step.slot), interpreter_threads);
  }

  const auto store = [&]<class T>(T* y) { Vector<T, Width>::pack(result).store(y + at[0]); };
  if (chain.y_type == CUDNN_DATA_HALF) store(static_cast<Half*>(chain.y));
  if (chain.y_type == CUDNN_DATA_BFLOAT16) store(static_cast<BFloat16*>(chain.y));
  if (chain.y_type == CUDNN_DATA_FLOAT) {
    Own::pack(result).store(reinterpret_cast<typename Own::Part*>(static_cast<float*>(chain.y) + at[0]), 1);
  }
}
// [kernel]

/// Fills in the steps, and returns how many slots they and the inputs need.
int assemble(const PointwiseChain& p, Chain& chain) {
  int slots = p.input_count;
  for (int s = 0; s < p.step_count; ++s) {
    const ChainStep& step = p.steps[s];
    const bool is_constant = step.kind == ChainStep::Kind::constant;
    const int operands = is_constant ? 0 : find_pointwise_mode(step.mode)->operands;
    const auto place_of = [&](int position, int value) {
      if (position >= operands || (s > 0 && value == p.input_count + s - 1)) return last_result;
      if (value < p.input_count) return value;
      int& slot = chain.steps[value - p.input_count].slot;
      return slot == last_result ? slot = slots++ : slot;
    };
    chain.steps[s] = {is_constant,         step.mode,           step.type,   place_of(0, step.x),
                      place_of(1, step.b), place_of(2, step.t), last_result, step};
  }
  return slots;
}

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
  constexpr int width = 8;
  std::array<Tensor, most_inputs + 1> tensors{p.y};
  for (int k = 0; k < p.input_count; ++k) tensors[k + 1] = p.inputs[k].broadcast_to(p.y.shape);
  const Axes axes = merged_axes(tensors);

  Chain chain{p.input_count, p.step_count, {}, {}, p.y.data, p.y.type};
  bool vectors = holds_vectors(p.y, 0, axes, width);
  for (int k = 0; k < p.input_count; ++k) {
    chain.inputs[k] = {p.inputs[k].data, p.inputs[k].type, axes[0].strides[k + 1] == 0};
    vectors = vectors && (chain.inputs[k].broadcasts || holds_vectors(p.inputs[k], k + 1, axes, width));
  }
  const int slots = assemble(p, chain);
  const int count = count_of(axes), per_block = interpreter_threads * (vectors ? width : 1);
  simt::launch_dependent(vectors ? interpreter_kernel<width> : interpreter_kernel<1>, simt::divide_up(count, per_block),
                         interpreter_threads, slots * per_block * sizeof(float), context.stream, chain, Indexer<>(axes),
                         count);
}

}  // namespace

Rungs interpreter_rungs() {
  return {make_rung<PointwiseChain>({"interpreter", "a whole chain in one pass, with its values in shared memory"},
                                    applies, run)};
}

}  // namespace tierdnn::tier2
