/// @file
/// A module is one build of tiers 1 and 2, for a GPU or for the emulator with or without its checks,
/// in a shared object of its own. The builds define the same symbols differently, so they must never be linked
/// together.
#pragma once

#include <memory>

#include "api/contract/rung.hpp"
#include "simt/blas.hpp"
#include "simt/checked/checked.hpp"
#include "simt/device.hpp"

namespace tierdnn {

struct Module {
  Rungs tier1, tier2;
  std::unique_ptr<simt::Device> (*open_device)();
  std::unique_ptr<simt::Blas> (*open_blas)();
  /// Lends `work` a simt::Scratch.
  void (*with_scratch)(simt::Stream, std::size_t bytes, const std::function<void(void*)>& work);
  decltype(&simt::checked::watch) watch = nullptr;  ///< In the checked module alone.
};

}  // namespace tierdnn

/// A module's only exported symbol.
extern "C" [[gnu::visibility("default")]] const tierdnn::Module* tierdnn_module();
