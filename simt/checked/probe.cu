/// @file
/// Built like a kernel, so that the checks can first try their tools on something known.
#include "simt/checked/memory_map.hpp"
#include "simt/emulator/language.hpp"

namespace simt::checked {

const void* shared_probe() {
  __shared__ char probe[probe_bytes];
  return probe;
}

}  // namespace simt::checked
