/// @file
/// What a fuzz target defines. It returns 0 for any input: a fault is a crash, a sanitizer's report or an exception.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
