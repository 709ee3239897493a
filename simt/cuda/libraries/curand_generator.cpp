/// @file
/// cuRAND's calls for the host. On a GPU thousands of threads fill the array, each from a subsequence of its own, so
/// the numbers come in the order in which those threads would take turns.
#include <array>
#include <cstdio>
#include <memory>
#include <vector>

#include <curand_kernel.h>

#include "simt/cuda/libraries/handles.hpp"
#include "simt/cuda/runtime/library.hpp"

namespace simt::random {

/// What a generator has drawn so far. A new seed or offset starts another.
struct Series {
  /// The XORWOW thread whose turn it is. One that has not drawn yet first skips its share of the offset.
  curandState& next_thread() {
    constexpr unsigned count = 4096;
    if (threads.empty()) {
      threads.resize(count);
      for (unsigned t = 0; t < count; ++t) curand_init(seed, t, turn / count + (t < turn % count ? 1 : 0), &threads[t]);
    }
    return threads[turn++ % count];
  }

  /// Philox needs no states. Its threads take turns with four values, each made from `numbers_each` numbers.
  curandStatePhilox4_32_10 philox_at(unsigned long long value, int numbers_each) const {
    constexpr unsigned count = 65536;
    curandStatePhilox4_32_10 state;
    curand_init(seed, value / 4 % count, (value / 4 / count * 4 + value % 4) * numbers_each, &state);
    return state;
  }

  unsigned long long seed = 0, turn = 0;
  std::vector<curandState> threads;
};

}  // namespace simt::random

struct curandGenerator_st {
  bool is_philox = false, fills_host = false;
  cudaStream_t stream = nullptr;
  unsigned long long offset = 0;
  std::shared_ptr<simt::random::Series> series = std::make_shared<simt::random::Series>();
};

namespace simt::random {
namespace {

using Generators = cuda::Handles<curandGenerator_st>;

curandStatus_t create(curandGenerator_t* made, curandRngType_t type, bool fills_host) {
  if (made == nullptr) return CURAND_STATUS_INITIALIZATION_FAILED;
  if (type == CURAND_RNG_PSEUDO_MRG32K3A || type == CURAND_RNG_PSEUDO_MTGP32 || type == CURAND_RNG_PSEUDO_MT19937) {
    std::fputs("cuRAND: the emulator lacks this generator and uses XORWOW, so a GPU's numbers will differ\n", stderr);
  } else if (type != CURAND_RNG_PSEUDO_DEFAULT && type != CURAND_RNG_PSEUDO_XORWOW &&
             type != CURAND_RNG_PSEUDO_PHILOX4_32_10) {
    std::fputs("cuRAND: the emulator has only the CURAND_RNG_PSEUDO generators\n", stderr);
    return CURAND_STATUS_TYPE_ERROR;
  }
  *made = Generators::create();
  (*made)->is_philox = type == CURAND_RNG_PSEUDO_PHILOX4_32_10;
  (*made)->fills_host = fills_host;
  return CURAND_STATUS_SUCCESS;
}

curandStatus_t restart(curandGenerator_t generator, unsigned long long seed, unsigned long long offset) {
  generator->offset = offset;
  generator->series = std::make_shared<Series>(Series{seed, offset});
  return CURAND_STATUS_SUCCESS;
}

/// `draw(state)` makes an array of one or two values, from 32 random bits for every four bytes.
template <class T, class Draw>
curandStatus_t generate(const char* name, curandGenerator_t generator, T* output, std::size_t count, Draw draw) {
  constexpr int values = std::tuple_size_v<std::invoke_result_t<Draw, curandState*>>;
  if (!Generators::contains(generator)) return CURAND_STATUS_NOT_INITIALIZED;
  if (!generator->is_philox && count % values != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
  if (count == 0) return CURAND_STATUS_SUCCESS;

  const auto work = [=, series = generator->series, is_philox = generator->is_philox] {
    for (std::size_t i = 0; i < count;) {
      if (is_philox) {
        curandStatePhilox4_32_10 state = series->philox_at(series->turn / values * values, sizeof(T) / 4);
        output[i++] = draw(&state)[series->turn++ % values];
      } else {
        for (const T value : draw(&series->next_thread())) output[i++] = value;
      }
    }
  };
  if (generator->fills_host) return work(), CURAND_STATUS_SUCCESS;
  const cudaError_t error =
      cuda::enqueue_library_call(name, generator->stream, {{"output", output, count * sizeof(T), true}}, work);
  return error == cudaSuccess ? CURAND_STATUS_SUCCESS : CURAND_STATUS_LAUNCH_FAILURE;
}

template <class T>
curandStatus_t generate_normal(const char* name, curandGenerator_t generator, T* output, std::size_t count, T mean,
                               T deviation, bool is_log) {
  const auto shape = [=](auto pair) {
    const std::array normal{std::fma(pair.x, deviation, mean), std::fma(pair.y, deviation, mean)};
    return is_log ? std::array{std::exp(normal[0]), std::exp(normal[1])} : normal;
  };
  return generate(name, generator, output, count, [=](auto* state) {
    if constexpr (sizeof(T) == 4) {
      return shape(curand_normal2(state));
    } else {
      return shape(curand_normal2_double(state));
    }
  });
}

}  // namespace
}  // namespace simt::random

using simt::random::Generators;

curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t type) {
  return simt::random::create(generator, type, false);
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t* generator, curandRngType_t type) {
  return simt::random::create(generator, type, true);
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
  return Generators::destroy(generator) ? CURAND_STATUS_SUCCESS : CURAND_STATUS_NOT_INITIALIZED;
}

curandStatus_t curandGetVersion(int* version) {
  *version = CURAND_VERSION;
  return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
  if (!Generators::contains(generator)) return CURAND_STATUS_NOT_INITIALIZED;
  generator->stream = stream;
  return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
  if (!Generators::contains(generator)) return CURAND_STATUS_NOT_INITIALIZED;
  return simt::random::restart(generator, seed, generator->offset);
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
  if (!Generators::contains(generator)) return CURAND_STATUS_NOT_INITIALIZED;
  return simt::random::restart(generator, generator->series->seed, offset);
}

curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
  return Generators::contains(generator) ? CURAND_STATUS_SUCCESS : CURAND_STATUS_NOT_INITIALIZED;
}

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned* output, size_t count) {
  return simt::random::generate(__func__, generator, output, count,
                                [](auto* state) { return std::array{curand(state)}; });
}

curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* output, size_t count) {
  return simt::random::generate(__func__, generator, output, count,
                                [](auto* state) { return std::array{curand_uniform(state)}; });
}

curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double* output, size_t count) {
  return simt::random::generate(__func__, generator, output, count,
                                [](auto* state) { return std::array{uniform_of_53_bits(state->engine)}; });
}

curandStatus_t curandGenerateNormal(curandGenerator_t generator, float* output, size_t count, float mean,
                                    float deviation) {
  return simt::random::generate_normal(__func__, generator, output, count, mean, deviation, false);
}

curandStatus_t curandGenerateNormalDouble(curandGenerator_t generator, double* output, size_t count, double mean,
                                          double deviation) {
  return simt::random::generate_normal(__func__, generator, output, count, mean, deviation, false);
}

curandStatus_t curandGenerateLogNormal(curandGenerator_t generator, float* output, size_t count, float mean,
                                       float deviation) {
  return simt::random::generate_normal(__func__, generator, output, count, mean, deviation, true);
}

curandStatus_t curandGenerateLogNormalDouble(curandGenerator_t generator, double* output, size_t count, double mean,
                                             double deviation) {
  return simt::random::generate_normal(__func__, generator, output, count, mean, deviation, true);
}
