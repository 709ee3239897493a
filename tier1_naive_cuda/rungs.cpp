/// @file
/// Tier 1: one plain kernel for each operation.
#include "api/contract/primitives.hpp"
#include "api/contract/rung.hpp"
#include "simt/device.hpp"

namespace tierdnn::tier1 {

TIERDNN_FOR_EACH_PRIMITIVE(TIERDNN_DECLARE_RUNGS)

Rungs rungs() {
  Rungs all = join({TIERDNN_FOR_EACH_PRIMITIVE(TIERDNN_CALL_RUNGS)});
  for (Rung& rung : all) {
    rung.schedule = [launch = rung.schedule](const void* problem, Schedule& schedule) {
      launch(problem, schedule);
      schedule.add(0, simt::check_launches);
    };
  }
  return all;
}

}  // namespace tierdnn::tier1
