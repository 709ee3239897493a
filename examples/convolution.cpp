// One convolution on all three tiers.
// [all]
#include <iostream>

#include <tierdnn/tierdnn.hpp>

int main() try {
  const tierdnn::Handle handle;
  const tierdnn::Tensor<float> x(handle, {1, 1, 3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  const tierdnn::Tensor<float> w(handle, {1, 1, 2, 2}, {1, 0, 2, -1});
  for (const int tier : {0, 1, 2}) {
    const tierdnn::ScopedTier scope(handle, tier);
    std::cout << "tier " << tier << ": " << convolution(handle, x, w, {.pad = 1, .stride = 2}) << '\n';
  }
} catch (const tierdnn::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
// [all]
