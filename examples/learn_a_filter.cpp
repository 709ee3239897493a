// Recovers a filter from what it does to an image, by gradient descent.
#include <iostream>
#include <random>

#include <tierdnn/tierdnn.hpp>

using namespace tierdnn;

int main() try {
  const Handle handle;
  std::vector<float> noise(256);
  std::mt19937 random;
  for (float& pixel : noise) pixel = std::normal_distribution<float>()(random);

  // [learn]
  const Tensor<float> x(handle, {1, 1, 16, 16}, noise), secret(handle, {1, 1, 2, 2}, {1, 2, -3, 4});
  const Tensor<float> target = convolution(handle, x, secret);

  Tensor<float> w(handle, secret.shape());
  for (int step = 0; step < 50; ++step) {
    Tensor<float> error = convolution(handle, x, w);
    add(handle, target, error, {.alpha = -1, .beta = 1});
    const auto [dx, dw] = convolution_backward(handle, x, w, error);
    add(handle, dw, w, {.alpha = -0.003, .beta = 1});
  }
  // [learn]
  std::cout.precision(3);
  std::cout << w << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
