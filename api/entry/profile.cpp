/// @file
/// tierdnn/profile.h: the checked device's counts, as C structs.
#include "api/include/tierdnn/profile.h"

#include "api/runtime/errors.hpp"
#include "api/runtime/handle.hpp"

using namespace tierdnn;

namespace {

namespace checked = simt::checked;

static_assert(static_cast<int>(checked::Operation::code) == TIERDNN_EVENT_CODE, "the two lists share their order");

tierdnnLineProfile_t publish(const checked::LineProfile& line) {
  const auto& [requests, lanes, bytes, transactions, ideal] = line.counts;
  tierdnnRequest_t worst{line.worst.lanes, line.worst.bytes, {}, line.worst.transactions, line.worst.ideal};
  std::ranges::copy(line.worst.offsets, worst.offsets);
  return {line.file.c_str(), line.line, static_cast<tierdnnEvent_t>(line.operation),
          requests,          lanes,     bytes,
          transactions,      ideal,     worst};
}

/// Owns all that the C struct points to.
class PublishedProfile : public tierdnnProfile_t {
 public:
  explicit PublishedProfile(checked::Profile profile) : source_(std::move(profile)) {
    for (const checked::KernelProfile& kernel : source_.kernels) {
      std::vector<tierdnnLineProfile_t>& lines = lines_.emplace_back();
      for (const checked::LineProfile& line : kernel.lines) lines.push_back(publish(line));
      kernels_.push_back({kernel.name.c_str(), kernel.launches, kernel.blocks, kernel.threads, kernel.counted_threads,
                          kernel.cut_short, static_cast<int>(lines.size()), lines.data()});
    }
    kernelCount = static_cast<int>(kernels_.size());
    kernels = kernels_.data();
    libraryCalls = source_.library_calls;
  }

 private:
  checked::Profile source_;
  std::vector<std::vector<tierdnnLineProfile_t>> lines_;
  std::vector<tierdnnKernelProfile_t> kernels_;
};

}  // namespace

cudnnStatus_t tierdnnStartProfile(cudnnHandle_t handle, tierdnnProfileCoverage_t coverage) {
  return entry([&] {
    Handle& state = handle_of(handle);
    require_enumerator(coverage, TIERDNN_PROFILE_SAMPLE, "coverage");
    require(!state.profile, "the handle is already taking a profile");
    require_support(state.device_kind() == TIERDNN_DEVICE_CHECKED, "only TIERDNN_DEVICE_CHECKED can take a profile");
    state.profile = {.sampled = coverage == TIERDNN_PROFILE_SAMPLE};
  });
}

cudnnStatus_t tierdnnStopProfile(cudnnHandle_t handle, const tierdnnProfile_t** profile) {
  return entry([&] {
    Handle& state = handle_of(handle);
    REQUIRE_NON_NULL(profile);
    require(state.profile.has_value(), "the handle is not taking a profile");
    *profile = new PublishedProfile(std::move(*state.profile));
    state.profile.reset();
  });
}

cudnnStatus_t tierdnnDestroyProfile(const tierdnnProfile_t* profile) {
  return entry([&] { delete static_cast<const PublishedProfile*>(profile); });
}
