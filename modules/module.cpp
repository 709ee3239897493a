/// @file
/// The door into a module.
#include "api/contract/module.hpp"

const tierdnn::Module* tierdnn_module() {
  using namespace tierdnn;
  // Never destroyed, since a program's static destructors may still call the library.
  static const Module* const module = [] {
    auto* built = new Module{tier1::rungs(), tier2::rungs(), simt::open_device, simt::open_blas};
#ifdef SIMT_CHECKED
    built->open_blas = simt::checked::open_blas;
    built->watch = simt::checked::watch;
#endif
    return built;
  }();
  return module;
}
