/// @file
/// cuRAND's generators for kernels: XORWOW, which is the default, and Philox. Their integers are NVIDIA's.
#pragma once

#include <cmath>
#include <numbers>
#include <type_traits>

#include <cuda_runtime.h>
#include <curand.h>

namespace simt::random {

/// Box and Muller's method makes normal numbers in pairs, and a state keeps the second for the next call.
struct Spares {
  int has_float, has_double;
  float spare_float;
  double spare_double;
};

/// Marsaglia's xorshift over 160 bits, plus a counter.
struct Xorwow {
  unsigned next() {
    const unsigned t = v[0] ^ v[0] >> 2;
    v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = v[4];
    v[4] ^= v[4] << 4 ^ t ^ t << 1;
    return v[4] + (counter += counter_step);
  }

  static Xorwow seeded(unsigned long long seed);
  /// A subsequence has 2^67 numbers.
  Xorwow skipped(unsigned long long subsequences, unsigned long long numbers) const;

  static constexpr unsigned counter_step = 362437;
  unsigned counter, v[5];
};

/// A keyed scramble of a counter, which gives four numbers at a time.
struct Philox {
  unsigned next() {
    const unsigned number = block[used];
    if (++used == 4) *this = skipped(0, 0);
    return number;
  }

  static Philox seeded(unsigned long long seed) { return Philox{seed}.skipped(0, 0); }
  /// A subsequence has 2^66 numbers.
  Philox skipped(unsigned long long subsequences, unsigned long long numbers) const;

  unsigned long long key, subsequence, position;  ///< The position counts blocks.
  unsigned block[4], used;
};

template <class Engine>
struct State {
  Engine engine;
  Spares spares;
};

/// In (0, 1].
inline float to_uniform(unsigned bits) { return static_cast<float>(bits) * 0x1p-32F + 0x1p-33F; }

template <class Engine>
double uniform_of_53_bits(Engine& engine) {
  const unsigned long long low = engine.next(), high = engine.next();
  return static_cast<double>(low ^ high << 21) * 0x1p-53 + 0x1p-54;
}

template <class Pair, class T>
Pair box_muller(T u, T v) {
  const T radius = std::sqrt(-2 * std::log(u)), angle = 2 * std::numbers::pi_v<T> * v;
  return {radius * std::sin(angle), radius * std::cos(angle)};
}

/// One of a pair, by turns.
template <class T, class MakePair>
T in_turn(int& has_spare, T& spare, const MakePair& make_pair) {
  has_spare = has_spare == 0 ? 1 : 0;
  if (has_spare == 0) return spare;
  const auto pair = make_pair();
  spare = pair.y;
  return pair.x;
}

}  // namespace simt::random

using curandStateXORWOW_t = simt::random::State<simt::random::Xorwow>;
using curandStateXORWOW = curandStateXORWOW_t;
using curandState_t = curandStateXORWOW_t;
using curandState = curandStateXORWOW_t;
using curandStatePhilox4_32_10_t = simt::random::State<simt::random::Philox>;
using curandStatePhilox4_32_10 = curandStatePhilox4_32_10_t;

#define SIMT_LACKING __attribute__((unavailable("the emulator lacks it: use curandState or Philox")))
using curandStateMRG32k3a SIMT_LACKING = curandState;
using curandStateMRG32k3a_t SIMT_LACKING = curandState;
using curandStateMtgp32_t SIMT_LACKING = curandState;
using curandStateSobol32_t SIMT_LACKING = curandState;
using curandStateSobol64_t SIMT_LACKING = curandState;
#undef SIMT_LACKING

template <class Engine>
void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                 simt::random::State<Engine>* state) {
  const simt::random::State<Engine> fresh{Engine::seeded(seed).skipped(subsequence, offset), {}};
  *state = fresh;
}

template <class Engine>
void skipahead(unsigned long long numbers, simt::random::State<Engine>* state) {
  state->engine = state->engine.skipped(0, numbers);
}

template <class Engine>
void skipahead_sequence(unsigned long long subsequences, simt::random::State<Engine>* state) {
  state->engine = state->engine.skipped(subsequences, 0);
}

template <class Engine>
unsigned curand(simt::random::State<Engine>* state) {
  return state->engine.next();
}

template <class Engine>
float curand_uniform(simt::random::State<Engine>* state) {
  return simt::random::to_uniform(curand(state));
}

inline double curand_uniform_double(curandState* state) { return simt::random::uniform_of_53_bits(state->engine); }
inline double curand_uniform_double(curandStatePhilox4_32_10* state) { return (curand(state) + 1.0) * 0x1p-32; }

template <class Engine>
float2 curand_normal2(simt::random::State<Engine>* state) {
  const float u = curand_uniform(state), v = curand_uniform(state);
  return simt::random::box_muller<float2>(u, v);
}

template <class Engine>
double2 curand_normal2_double(simt::random::State<Engine>* state) {
  const double u = uniform_of_53_bits(state->engine), v = uniform_of_53_bits(state->engine);
  return simt::random::box_muller<double2>(u, v);
}

template <class Engine>
float curand_normal(simt::random::State<Engine>* state) {
  return simt::random::in_turn(state->spares.has_float, state->spares.spare_float,
                               [&] { return curand_normal2(state); });
}

template <class Engine>
double curand_normal_double(simt::random::State<Engine>* state) {
  return simt::random::in_turn(state->spares.has_double, state->spares.spare_double,
                               [&] { return curand_normal2_double(state); });
}

template <class Engine>
float curand_log_normal(simt::random::State<Engine>* state, float mean, float deviation) {
  return std::exp(mean + deviation * curand_normal(state));
}

template <class Engine>
double curand_log_normal_double(simt::random::State<Engine>* state, double mean, double deviation) {
  return std::exp(mean + deviation * curand_normal_double(state));
}

// Only Philox has these.

inline uint4 curand4(curandStatePhilox4_32_10* state) {
  return {curand(state), curand(state), curand(state), curand(state)};
}

inline float4 curand_uniform4(curandStatePhilox4_32_10* state) {
  return {curand_uniform(state), curand_uniform(state), curand_uniform(state), curand_uniform(state)};
}

inline float4 curand_normal4(curandStatePhilox4_32_10* state) {
  const float2 first = curand_normal2(state), second = curand_normal2(state);
  return {first.x, first.y, second.x, second.y};
}

inline double2 curand_uniform2_double(curandStatePhilox4_32_10* state) {
  return {uniform_of_53_bits(state->engine), uniform_of_53_bits(state->engine)};
}
