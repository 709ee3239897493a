// cuRAND's numbers. The expected ones come from NVIDIA's cuRAND 10.4.
#include <curand_kernel.h>

#include "../on_device.h"

template <class State>
__global__ void seed(State* states) {
  curand_init(0x123456789ABC, 70000 + threadIdx.x, 4099, &states[threadIdx.x]);
}

template <class State>
__global__ void draw(State* states, double* exact, double* normal) {
  State* state = &states[1];
  exact[0] = curand(state), exact[1] = curand(state);
  exact[2] = curand_uniform(state), exact[3] = curand_uniform_double(state);
  normal[0] = curand_normal(state), normal[1] = curand_normal(state);
  normal[2] = curand_normal_double(state), normal[3] = curand_normal_double(state);
  normal[4] = curand_log_normal(state, 1, 0.5F);
  skipahead(1ULL << 40, state);
  skipahead_sequence(3, state);
  exact[4] = curand(state);
}

template <class State>
void check_in_kernel(const std::vector<double>& exact, const std::vector<double>& normal) {
  const OnDevice<State> states(std::vector<State>(2));
  const OnDevice<double> first(std::vector<double>(5)), second(std::vector<double>(5));
  seed<<<1, 2>>>(states.data);
  draw<<<1, 1>>>(states.data, first.data, second.data);
  REQUIRE(first.holds(exact, 1e-15));
  REQUIRE(second.holds(normal, 1e-5));
}

/// The first and the last of 300,000 values, from the second of two calls.
template <class T, class... Shape>
bool gives(curandRngType_t type, double first, double last, double tolerance,
           curandStatus_t (*generate)(curandGenerator_t, T*, size_t, Shape...), Shape... shape) {
  const OnDevice<T> output(std::vector<T>(300000));
  curandGenerator_t generator;
  REQUIRE(curandCreateGenerator(&generator, type) == 0);
  REQUIRE(curandSetPseudoRandomGeneratorSeed(generator, 1337) == 0 && curandSetGeneratorOffset(generator, 9001) == 0);
  for (int call = 0; call < 2; ++call) REQUIRE(generate(generator, output, output.count, shape...) == 0);
  REQUIRE(curandDestroyGenerator(generator) == 0);
  const std::vector<T> values = output.read();
  return std::abs(values.front() - first) <= tolerance && std::abs(values.back() - last) <= tolerance;
}

int main() {
  check_in_kernel<curandState>({359161863, 3292525407, 0.303926766F, 0.047237496829611814, 2531522855},
                               {1.493111, 0.4291936, -0.755386447, -0.857275284, 1.530823});
  check_in_kernel<curandStatePhilox4_32_10_t>({4239424467, 539749970, 0.0537034571F, 0.80273175775073469, 3404692149},
                                              {0.8262266, 0.7448682, -1.386205205, -0.267930143, 3.241218});

  constexpr curandRngType_t xorwow = CURAND_RNG_PSEUDO_DEFAULT, philox = CURAND_RNG_PSEUDO_PHILOX4_32_10;
  REQUIRE(gives(xorwow, 2891985479, 2134321698, 0, curandGenerate));
  REQUIRE(gives(xorwow, 0.673342824, 0.496935487, 1e-9, curandGenerateUniform));
  REQUIRE(gives(xorwow, 0.53496291915, 0.586936545276, 1e-12, curandGenerateUniformDouble));
  REQUIRE(gives(xorwow, 0.6667, -0.8454, 1e-3, curandGenerateNormal, 1.0F, 2.0F));
  REQUIRE(gives(xorwow, 5.03138608897, 1.53946563028, 1e-11, curandGenerateNormalDouble, 1.0, 2.0));
  REQUIRE(gives(xorwow, 2.501, 1.714, 1e-3, curandGenerateLogNormal, 1.0F, 0.5F));
  REQUIRE(gives(philox, 2498344399, 1260287024, 0, curandGenerate));
  REQUIRE(gives(philox, 0.581691146, 0.293433428, 1e-9, curandGenerateUniform));
  REQUIRE(gives(philox, 0.613697647299, 0.0635934644985, 1e-12, curandGenerateUniformDouble));
  REQUIRE(gives(philox, -1.356, -1.769, 1e-3, curandGenerateNormal, 1.0F, 2.0F));
  REQUIRE(gives(philox, -0.329024000944, 2.12929465024, 1e-11, curandGenerateNormalDouble, 1.0, 2.0));
  REQUIRE(gives(philox, 1.508, 1.361, 1e-3, curandGenerateLogNormal, 1.0F, 0.5F));

  curandGenerator_t on_host;
  float values[3];
  REQUIRE(curandCreateGeneratorHost(&on_host, xorwow) == 0 && curandSetPseudoRandomGeneratorSeed(on_host, 1337) == 0);
  REQUIRE(curandGenerateNormal(on_host, values, 3, 0, 1) == CURAND_STATUS_LENGTH_NOT_MULTIPLE);
  REQUIRE(curandGenerateUniform(on_host, values, 3) == 0 && values[0] == 0.330683768F);
  REQUIRE(curandGenerateUniform(nullptr, values, 3) == CURAND_STATUS_NOT_INITIALIZED);
  return failures;
}
