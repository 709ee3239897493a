/// @file
/// Tells the user of mistakes, on standard error. A program that has had one reported cannot end with status 0.
#pragma once

#include <string>

#include "simt/cuda/runtime/checks.hpp"

namespace simt::cuda {

/// Such as "vecadd.cu:12".
std::string text_of(Place place);

/// The program goes on, as it would on a GPU. Each line is reported once. An unchecked program reports nothing.
void report(const std::string& mistake, Place place = calling_place());
void report(const checked::Fault& fault);

/// For mistakes after which the program's results would mean nothing.
[[noreturn]] void report_and_stop(const std::string& mistake, Place place = calling_place());
[[noreturn]] void report_and_stop(const checked::Fault& fault);

/// Leaves the status as it is.
void remark(const std::string& text);

/// Makes the status 1, if it would be 0 although a mistake was reported.
void fail_if_reported(int status);

/// The labs' checker sets this, and catches each mistake as a checked::Fault.
inline bool throws_mistakes = false;

}  // namespace simt::cuda
