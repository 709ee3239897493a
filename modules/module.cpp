/// @file
/// The door into a module.
#include "api/contract/module.hpp"

const tierdnn::Module* tierdnn_module() {
  using namespace tierdnn;
#ifdef SIMT_CHECKED
  constexpr auto watch = simt::checked::watch;
#else
  constexpr auto watch = nullptr;
#endif
  // Never destroyed, since a program's static destructors may still call the library.
  static const Module* const module =
      new Module{tier1::rungs(), tier2::rungs(), simt::open_device, simt::open_blas, watch};
  return module;
}
