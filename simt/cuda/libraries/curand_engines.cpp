/// @file
/// Seeding cuRAND's engines, and jumping ahead in them.
#include <array>
#include <bit>
#include <vector>

#define R123_USE_SSE 0  // Its headers are slow to compile, and Philox does not need them.
#include <Random123/philox.h>
#include <curand_kernel.h>

namespace simt::random {
namespace {

/// A step of xorshift is linear over bits, and so is any number of steps. Row i of a Jump is what becomes of bit i.
using Bits = std::array<unsigned, 5>;
using Jump = std::array<Bits, 160>;

constexpr int subsequence_bits = 67;

Bits after(const Jump& jump, const Bits& bits) {
  Bits sum{};
  for (int word = 0; word < 5; ++word) {
    for (unsigned rest = bits[word]; rest != 0; rest &= rest - 1) {
      for (int i = 0; i < 5; ++i) sum[i] ^= jump[32 * word + std::countr_zero(rest)][i];
    }
  }
  return sum;
}

/// Element i jumps 2^i steps.
std::vector<Jump> make_jumps() {
  std::vector<Jump> jumps(subsequence_bits + 64);
  for (int bit = 0; bit < 160; ++bit) {
    Xorwow one{};
    one.v[bit / 32] = 1U << bit % 32;
    one.next();
    jumps[0][bit] = std::to_array(one.v);
  }
  for (std::size_t i = 1; i < jumps.size(); ++i) {
    for (int bit = 0; bit < 160; ++bit) jumps[i][bit] = after(jumps[i - 1], jumps[i - 1][bit]);
  }
  return jumps;
}

}  // namespace

/// Marsaglia's starting values, stirred with the seed as cuRAND stirs them.
Xorwow Xorwow::seeded(unsigned long long seed) {
  const unsigned low = 1099087573U * (static_cast<unsigned>(seed) ^ 0xAAD26B49);
  const unsigned high = 2591861531U * (static_cast<unsigned>(seed >> 32) ^ 0xF7DCEFDD);
  return {6615241 + low + high, {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}};
}

Xorwow Xorwow::skipped(unsigned long long subsequences, unsigned long long numbers) const {
  static const std::vector<Jump> jumps = make_jumps();
  Bits bits = std::to_array(v);
  for (auto rest = numbers; rest != 0; rest &= rest - 1) bits = after(jumps[std::countr_zero(rest)], bits);
  for (auto rest = subsequences; rest != 0; rest &= rest - 1)
    bits = after(jumps[subsequence_bits + std::countr_zero(rest)], bits);
  return {counter + counter_step * static_cast<unsigned>(numbers), {bits[0], bits[1], bits[2], bits[3], bits[4]}};
}

Philox Philox::skipped(unsigned long long subsequences, unsigned long long numbers) const {
  const unsigned within = used + numbers % 4;
  const unsigned long long at = position + numbers / 4 + within / 4;
  const unsigned long long sequence = subsequence + subsequences + (at < position ? 1 : 0);
  const auto low = [](unsigned long long word) { return static_cast<unsigned>(word); };
  const philox4x32_ctr_t counter{{low(at), low(at >> 32), low(sequence), low(sequence >> 32)}};
  const philox4x32_key_t halves{{low(key), low(key >> 32)}};
  const philox4x32_ctr_t made = philox4x32(counter, halves);
  return {key, sequence, at, {made.v[0], made.v[1], made.v[2], made.v[3]}, within % 4};
}

}  // namespace simt::random
