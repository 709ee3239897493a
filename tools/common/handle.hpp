/// @file
/// The C++ interface's handle, and how the tools speak of the place where it computes.
#pragma once

#include <functional>
#include <string>

#include <tierdnn/handle.hpp>

namespace tierdnn::tools {

using tierdnn::check;
using tierdnn::Error;
using tierdnn::Handle;

/// "CPU", "GPU" or "emulated": the label that goes beside every time.
inline std::string place_of(const Handle& handle, int tier) {
  if (tier == 0) return "CPU";
  return handle.uses_gpu() ? "GPU" : "emulated";
}

/// What to say under a table that has an emulated time in it.
inline constexpr const char* emulation_caveat =
    "Emulated times say nothing about a GPU's: one CPU core runs the threads in turn, so tiling only adds work.";

}  // namespace tierdnn::tools
