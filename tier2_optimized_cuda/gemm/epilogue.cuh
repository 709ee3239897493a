/// @file
/// Any Epilogue, after a main loop that is compiled only for a FusedEpilogue.
#pragma once

#include <optional>

#include "api/contract/epilogue.hpp"
#include "api/contract/rung.hpp"
#include "simt/scratch.hpp"
#include "tier2_optimized_cuda/common/fused_epilogue.cuh"

namespace tierdnn::tier2::gemm {

// [plan]
/// If the whole epilogue is a FusedEpilogue, the main loop applies it and stores the result. Otherwise the main loop
/// stores plain floats, and an elementwise kernel interprets the steps. Either way, the result is rounded once.
class EpiloguePlan {
 public:
  /// The operands have type `type`, and a bias runs along the result's `channel_axis`.
  EpiloguePlan(const Epilogue& epilogue, const Tensor& result, cudnnDataType_t type, int channel_axis);

  /// Schedules `main_loop()`, which must store through `target` and `fused`, and whatever must follow it.
  template <class MainLoop>
  void schedule_around(Schedule& schedule, const MainLoop& main_loop) {
    // Callers size a fused convolution's workspace by asking about the plain one, so the floats are scratch memory.
    std::optional<simt::Scratch> floats;
    if (!is_fused_)
      schedule.add(0, [&] { target.data = floats.emplace(schedule.context.stream, target.span_bytes()).data(); });
    main_loop();
    if (!is_fused_) schedule_interpreter(schedule);
  }
  // [plan]

  Support support() const {
    return is_fused_ || result_.elements() <= 1 << 30 ? accept : decline("the epilogue has more than 2^30 results");
  }
  /// For a main loop that can apply less than a FusedEpilogue.
  void leave_all_to_the_interpreter();

  Tensor target;
  FusedEpilogue fused;

 private:
  void schedule_interpreter(Schedule& schedule) const;

  const Epilogue& epilogue_;
  const Tensor& result_;
  bool is_fused_ = true;
};

}  // namespace tierdnn::tier2::gemm
