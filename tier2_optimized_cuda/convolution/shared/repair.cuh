/// @file
/// Keeping a NaN, an infinity or a huge value to the results that depend on it.
///
/// Some rungs multiply cells by zeros that the definition does not have, or mix cells and separate them again. That is
/// harmless for ordinary numbers, but 0 times infinity is NaN. Such a rung leaves NaN in every result that may have
/// been spoilt, and a last kernel computes those again by the definition. It returns at once if no sum was NaN.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/steps.cuh"

namespace tierdnn::tier2 {

/// `convolve` must store through the epilogue of the task that it is given, or show its sums to Epilogue::watch.
void convolve_and_repair(const Task& task, Steps& steps, void (*convolve)(const Task&, Steps&));

template <void (*convolve)(const Task&, Steps&)>
void with_repair(const Task& task, Steps& steps) {
  convolve_and_repair(task, steps, convolve);
}

}  // namespace tierdnn::tier2
