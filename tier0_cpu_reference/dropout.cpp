/// @file
/// Dropout, by its definition.
#include "api/contract/philox.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [apply]
/// Both passes are this one product, since a diagonal matrix is its own transpose.
template <class T>
void apply_mask(std::int64_t count, const std::uint8_t* mask, double scale, FlatView<const T> from, FlatView<T> to) {
  for (std::int64_t i = 0; i < count; ++i) {
    const bool kept = mask[i / 8] >> i % 8 & 1;
    to[i] = narrow<T>(kept ? scale * from[i] : 0);
  }
}
// [apply]

void apply_mask(const DropoutProblem& p) {
  with_type(p.to.type, [&]<class T>() {
    apply_mask<T>(p.to.elements(), p.mask(), p.dropout.scale(), p.from.channels_last(), p.to.channels_last());
  });
}

void run(const DropoutForward& p, const Context&) {
  DropoutState& state = *p.dropout.state();
  for (std::int64_t byte = 0; byte < mask_bytes(p.to.elements()); ++byte) {
    p.mask()[byte] = math::draw_mask_byte(state, byte, p.dropout.threshold());
  }
  ++state.calls;
  apply_mask(p);
}

void run(const DropoutBackward& p, const Context&) { apply_mask(p); }

}  // namespace

Rungs dropout_rungs() { return {reference<DropoutForward>(run), reference<DropoutBackward>(run)}; }

}  // namespace tierdnn::tier0
