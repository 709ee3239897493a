#include <optional>

#include "simt/scratch.hpp"
#include "tier2_optimized_cuda/convolution/shared/repair.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int repair_threads = 256;

struct Element {
  int n, c, h, w;
};

struct Repair {
  Repair(const Task& task, int* saw_nan)
      : task(task),
        conv(task.conv),
        result(task.pass == Pass::backward_filter ? task.w : task.result()),
        count(std::int64_t{result.pixels()} * result.C),
        saw_nan(saw_nan) {}

  /// In the order of memory, for the two usual layouts.
  __device__ Element operator[](std::int64_t i) const {
    const bool channels_last = result.stride_c == 1;
    const int cells = result.H * result.W;
    const std::int64_t within = i % (std::int64_t{cells} * result.C);
    const auto c = static_cast<int>(channels_last ? within % result.C : within / cells);
    const auto cell = static_cast<int>(channels_last ? within / result.C : within % cells);
    return {static_cast<int>(i / cells / result.C), c, cell / result.W, cell % result.W};
  }

  /// Term t of an element's sum. Where the definition has no such term, nothing is multiplied.
  template <class T>
  __device__ float term(Element at, int t) const {
    const auto read = [](const Image& image, int n, int c, Point cell) {
      return widen(image.at<T>(n, c, cell.h, cell.w));
    };
    const Point own{0, at.h, at.w};
    if (task.pass == Pass::forward) {
      const auto [c, r] = conv.taps.unflatten(t);
      const Point h = conv.input_cell(own, r);
      return inside(h, conv.H) ? read(task.x, at.n, at.c / conv.Kg * conv.Cg + c, h) * read(task.w, at.c, c, r) : 0;
    }
    if (task.pass == Pass::backward_data) {
      const auto [k_in_group, r] = conv.taps.unflatten(t);
      const int k = at.c / conv.Cg * conv.Kg + k_in_group;
      const Point p = conv.output_cell(own, r);
      return inside(p, conv.P) ? read(task.y, at.n, k, p) * read(task.w, k, at.c % conv.Cg, r) : 0;
    }
    const auto [n, p] = conv.outputs.unflatten(t);
    const Point h = conv.input_cell(p, own);
    return inside(h, conv.H) ? read(task.x, n, at.n / conv.Kg * conv.Cg + at.c, h) * read(task.y, n, at.n, p) : 0;
  }

  Task task;
  Indexing conv;
  Image result;
  std::int64_t count;
  int* saw_nan;
  void* old_result = nullptr;  ///< Packed, if the epilogue adds the result's old values, which the rung overwrites.
};

template <class T>
__global__ void prepare_repair_kernel(const __grid_constant__ Repair p) {
  simt::wait_for_previous_kernel();
  if (simt::global_thread_index() == 0) *p.saw_nan = 0;
  if (p.old_result == nullptr) return;
  for (std::int64_t i = simt::global_thread_index(); i < p.count; i += simt::global_thread_count()) {
    const auto [n, c, h, w] = p[i];
    static_cast<T*>(p.old_result)[i] = p.result.at<T>(n, c, h, w);
  }
}

/// The whole warp shares out the terms. It stops early at a NaN, which no further term can undo.
template <class T>
__device__ float sum_by_definition(const Repair& p, Element at) {
  constexpr int run = 8 * simt::warp_size;
  const int terms = p.task.depth();
  double sum = 0;
  for (int first = 0; first < terms && !__any_sync(simt::all_lanes, isnan(sum)); first += run) {
    for (int t = first + threadIdx.x % simt::warp_size; t < min(first + run, terms); t += simt::warp_size) {
      sum += p.term<T>(at, t);
    }
  }
  for (int distance = 1; distance < simt::warp_size; distance *= 2) {
    sum += __shfl_xor_sync(simt::all_lanes, sum, distance);
  }
  return static_cast<float>(sum);
}

// [repair]
/// A warp looks at 32 results, and computes each that is NaN again.
template <class T>
__global__ void __launch_bounds__(repair_threads) repair_kernel(const __grid_constant__ Repair p) {
  simt::wait_for_previous_kernel();
  if (*p.saw_nan == 0) return;

  const int lane = threadIdx.x % simt::warp_size;
  for (auto first = simt::global_thread_index() - lane; first < p.count; first += simt::global_thread_count()) {
    const Element mine = p[min(first + lane, p.count - 1)];
    const std::int64_t offset = p.result.offset(mine.n, mine.c, mine.h, mine.w);
    T& result = static_cast<T*>(p.result.data)[offset];
    const bool spoilt = first + lane < p.count && isnan(widen(result));

    for (unsigned lanes = __ballot_sync(simt::all_lanes, spoilt); lanes != 0; lanes &= lanes - 1) {
      const int owner = __ffs(lanes) - 1;
      const float sum = sum_by_definition<T>(p, p[first + owner]);
      if (lane != owner) continue;
      result = narrow<T>(p.task.epilogue.apply<T>(sum, p.old_result ? first + lane : offset, mine.c));
    }
  }
}
// [repair]

}  // namespace

void convolve_and_repair(const Task& task, Steps& steps, void (*convolve)(const Task&, Steps&)) {
  simt::Stream stream = steps.context.stream;
  Repair repair(task, steps.take<int>(1));
  const auto blocks = static_cast<unsigned>(
      std::min<std::int64_t>(simt::divide_up(repair.count, repair_threads), 4 * costs_of(steps).multiprocessors));

  std::optional<simt::Scratch> old_result;
  steps.add(Costs::launch, [&] {
    if (task.epilogue.z_scale != 0 && task.epilogue.z == repair.result.data) {
      repair.old_result = old_result.emplace(stream, repair.count * repair.result.element_bytes).data();
      repair.task.epilogue.z = repair.old_result;
    }
    with_small_type(task.type, [&]<class T>() {
      simt::launch_dependent(prepare_repair_kernel<T>, old_result ? blocks : 1, repair_threads, 0, stream, repair);
    });
  });

  Task watched = task;
  watched.epilogue.saw_nan = repair.saw_nan;
  watched.epilogue.propagate_nan = true;  // Or a ReLU would turn the marks into zeros.
  convolve(watched, steps);

  steps.add(Costs::launch, [&] {
    with_small_type(task.type, [&]<class T>() {
      simt::launch_dependent(repair_kernel<T>, blocks, repair_threads, 0, stream, repair);
    });
  });
}

}  // namespace tierdnn::tier2
