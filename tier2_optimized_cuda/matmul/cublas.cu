/// @file
/// Matmul's rung `cublas`: the vendor's GEMM, which the others are measured against.
///
/// It takes matrices that are row-major or column-major, and applies alpha and beta. Any other epilogue is a second
/// kernel.
#include "simt/blas.hpp"
#include "tier2_optimized_cuda/gemm/epilogue.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/matmul/matrices.cuh"
#include "tier2_optimized_cuda/tuning/gemm.hpp"

namespace tierdnn::tier2::matmul {
namespace {

/// cuBLAS has one batch axis, so there may be a call for each place on the other.
constexpr int most_calls = 64;

/// The epilogue as alpha and beta, if that is all that it is, and cuBLAS can store c.
std::optional<Blend> as_blend(const Matmul& p) {
  // With a 16-bit c, a long sum could not be made in pieces.
  const bool is_wide = p.c.type == wide_type(p.a.type);
  if (!is_wide && (p.c.type != p.a.type || p.K() > longest_coarse_sum)) return std::nullopt;
  Blend blend{p.epilogue.alpha};
  for (const Pointwise& step : p.epilogue) {
    if (step.kind != Pointwise::Kind::add) return std::nullopt;
    if (!step.reads_operand()) continue;
    const Tensor& operand = step.operand;
    const bool is_c = operand.data == p.c.data && operand.type == p.c.type && operand.shape == p.c.shape &&
                      operand.strides == p.c.strides;
    if (!is_c) return std::nullopt;
    blend.beta += step.scale;
  }
  return blend;
}

bool suits_cublas(const Matrices& matrices) { return matrices.is_row_major() || matrices.transposed().is_row_major(); }

/// Whether the two batch axes can pass for one.
bool batch_is_flat(const Matmul& p) {
  return std::ranges::all_of(std::array{&p.a, &p.b, &p.c}, [&](const Tensor* tensor) {
    return p.c.shape[0] == 1 || p.c.shape[1] == 1 || tensor->strides[0] == p.c.shape[1] * tensor->strides[1];
  });
}

/// The matrices that have this place on the outer axis, or those along it if the inner one has only one place.
simt::Matrix batch_of(const Tensor& tensor, int outer) {
  const Matrices matrices(tensor);
  const bool as_it_is = matrices.is_row_major();
  const std::int64_t pitch = (as_it_is ? matrices : matrices.transposed()).pitch();
  std::optional<simt::Matrix> batch;
  with_type(tensor.type, [&]<class T>() {
    batch.emplace(&matrices.at<T>({outer, 0}, 0, 0), pitch,
                  tensor.shape[1] > 1 ? matrices.inner_stride : matrices.outer_stride);
  });
  return as_it_is ? *batch : batch->transposed();
}

void schedule_calls(const Matmul& p, Blend blend, Schedule& schedule) {
  const Context& context = schedule.context;
  const int calls = batch_is_flat(p) ? 1 : p.c.shape[0], batch = static_cast<int>(p.batches() / calls);
  const bool allow_tf32 = p.math != CUDNN_FMA_MATH;
  const auto is_aligned = [](const Matrices& m) { return m.has_row_vectors() || m.transposed().has_row_vectors(); };
  const tuning::LibraryGemm size{1.0 * p.M(),
                                 1.0 * p.N(),
                                 1.0 * p.K(),
                                 1.0 * batch,
                                 size_of(p.a.type),
                                 allow_tf32,
                                 is_aligned(p.a) && is_aligned(p.b),
                                 bytes_of(p) / calls};
  // As wgmma cannot transpose TF32, cuBLAS is at half its speed unless both operands are K-major.
  const bool is_k_major = Matrices(p.a).is_row_major() && Matrices(p.b).transposed().is_row_major();
  const bool is_slowed =
      context.device.compute_capability == 90 && size.element_bytes == 4 && allow_tf32 && !is_k_major;
  const double cost = calls * tuning::cublas_matmul(context.device, size) * (is_slowed ? 2 : 1);
  // On the emulator it is the cheapest rung, since it is a native loop there, and far quicker than any kernel.
  schedule.add(context.device.is_gpu ? cost : 0, [&] {
    for (int outer = 0; outer < calls; ++outer) {
      const simt::Gemm product{p.M(),
                               p.N(),
                               p.K(),
                               batch,
                               batch_of(p.a, outer),
                               batch_of(p.b, outer),
                               batch_of(p.c, outer),
                               blend.beta != 0,
                               allow_tf32,
                               blend.alpha,
                               blend.beta};
      context.blas->gemm(context.stream, product.with_row_major_c());
    }
  });
}

gemm::EpiloguePlan interpreted_epilogue(const Matmul& p) {
  gemm::EpiloguePlan plan(p.epilogue, p.c, p.a.type, 3);
  plan.leave_all_to_the_interpreter();
  return plan;
}

void schedule_cublas(const Matmul& p, Schedule& schedule) {
  if (const std::optional<Blend> blend = as_blend(p)) return schedule_calls(p, *blend, schedule);
  gemm::EpiloguePlan plan = interpreted_epilogue(p);
  plan.schedule_around(schedule, [&] { schedule_calls({p.a, p.b, plan.target, p.math}, {}, schedule); });
}

Support applies(const Matmul& given, const Context&) {
  Matmul p = given;
  if (!as_blend(given)) {
    if (p.a.type == CUDNN_DATA_DOUBLE) return decline("in double it applies only alpha and beta");
    const gemm::EpiloguePlan plan = interpreted_epilogue(given);
    if (plan.support().reason_to_decline) return plan.support();
    p.c = plan.target;
  }
  if (!suits_cublas(p.a) || !suits_cublas(p.b) || !suits_cublas(p.c))
    return decline("a matrix is neither row-major nor column-major");
  if (p.batches() > 1 << 30 || (!batch_is_flat(p) && p.c.shape[0] > most_calls))
    return decline("the batch would take too many calls");
  return size_of(p.a.type) == 2 ? gemm::may_use_tensor_cores(p.math) : accept;
}

}  // namespace

Rungs cublas_rungs() { return {make_rung<Matmul>({"cublas", "the vendor's GEMM", 0, true}, applies, schedule_cublas)}; }

}  // namespace tierdnn::tier2::matmul
