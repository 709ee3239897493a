/// @file
/// Any bytes as a plan's JSON. What loads must give a text that loads as the same plan.
#include <tierdnn/handle.hpp>

#include "tests/fuzz/fuzz.hpp"
#include "tools/problems/backend.hpp"

using namespace tierdnn;

namespace {

std::vector<char> loaded_and_saved(const Handle& handle, const std::vector<char>& text) {
  constexpr auto name = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
  tools::Backend backend{tools::Library(handle)};
  tools::Descriptor plan =
      backend.make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                   {{name, CUDNN_TYPE_CHAR, text},
                    {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{handle.get()}}});
  std::int64_t count = 0;
  check(cudnnBackendGetAttribute(plan, name, CUDNN_TYPE_CHAR, 0, &count, nullptr));
  std::vector<char> saved(count);
  check(cudnnBackendGetAttribute(plan, name, CUDNN_TYPE_CHAR, count, &count, saved.data()));
  return saved;
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Handle handle(2);
  std::vector<char> saved;
  try {
    saved = loaded_and_saved(handle, {data, data + size});
  } catch (const Error& error) {
    if (error.status() >= CUDNN_STATUS_INTERNAL_ERROR) throw;
    return 0;
  }
  if (loaded_and_saved(handle, saved) != saved) throw std::logic_error("a plan changes when it is saved and loaded");
  return 0;
}
