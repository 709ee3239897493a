/// @file
/// The door into a module.
#include "api/contract/module.hpp"

#include "simt/scratch.hpp"

const tierdnn::Module* tierdnn_module() {
  using namespace tierdnn;
#ifdef SIMT_CHECKED
  constexpr auto watch = simt::checked::watch;
#else
  constexpr auto watch = nullptr;
#endif
  constexpr auto with_scratch = [](simt::Stream stream, std::size_t bytes, const std::function<void(void*)>& work) {
    work(simt::Scratch(stream, bytes).data());
  };
  // Never destroyed, since a program's static destructors may still call the library.
  static const Module* const module =
      new Module{tier1::rungs(), tier2::rungs(), simt::open_device, simt::open_blas, with_scratch, watch};
  return module;
}
