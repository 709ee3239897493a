/// @file
/// For kernels that are compiled in several forms for each type.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/task.cuh"

namespace tierdnn::tier2 {

/// Calls `body<T, form>()`, for a form below `Count`.
template <int Count, class Body>
void with_form(cudnnDataType_t type, int form, const Body& body) {
  with_small_type(
      type, [&]<class T>() { with_index<Count>(form, [&]<int Form>() { body.template operator()<T, Form>(); }); });
}

}  // namespace tierdnn::tier2
