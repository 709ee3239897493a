/// @file
/// wgmma. Each instruction is a meeting of a warpgroup's 128 threads, at which the last to arrive does the work.
#include <cstring>
#include <vector>

#include "simt/emulator/hopper/block.hpp"
#include "simt/emulator/hopper/tensor_core.hpp"

namespace simt::hopper {
namespace {

using Instruction = Warpgroup::Instruction;

constexpr int rows_of_a = 64, depth_bytes = 32;

/// Where an operand has byte `byte` of the depth of its row `row`.
const std::byte* place_in(Product::Operand operand, int row, int byte) {
  const auto field = [&](int first_bit) { return (operand.descriptor >> first_bit & 0x3FFF) * 16; };
  const std::uint64_t start = field(0), next_block = field(16), next_8_rows = field(32);
  const auto in_tile = [&](int r, int b) { return start + r / 8 * next_8_rows + r % 8 * row_bytes + b; };
  return swizzled(operand.transposed ? row / 64 * next_block + in_tile(byte / 2, row % 64 * 2) : in_tile(row, byte));
}

/// The 16-byte vectors that both operands are made of.
std::vector<Bytes> vectors_of(const Product& product) {
  std::vector<Bytes> vectors;
  for (const auto& [operand, rows] :
       {std::pair(product.a, product.a_in_registers ? 0 : rows_of_a), std::pair(product.b, product.columns)}) {
    for (int row = 0; row < rows; row += operand.transposed ? 8 : 1) {
      for (int byte = 0; byte < depth_bytes; byte += operand.transposed ? 2 : 16)
        vectors.emplace_back(place_in(operand, row, byte), 16);
    }
  }
  return vectors;
}

template <class T>
T read(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

Factor factor_at(const std::byte* place, Element element) {
  constexpr float least_float = std::numeric_limits<float>::min();
  if (element == Element::float16) return {read<Half>(place), 0x1p-14F};
  if (element == Element::bfloat16) return {read<BFloat16>(place), least_float};
  return {std::bit_cast<float>(read<unsigned>(place) & 0xFFFFE000), least_float};  // TF32.
}

std::vector<Factor> read_rows(Product::Operand operand, int rows, Element element, int depth) {
  std::vector<Factor> factors;
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < depth; ++k)
      factors.push_back(factor_at(place_in(operand, row, k * depth_bytes / depth), element));
  }
  return factors;
}

std::vector<Factor> read_fragments(const Warpgroup::Registers& registers, Element element, int depth) {
  std::vector<Factor> factors;
  for (int row = 0; row < rows_of_a; ++row) {
    for (int byte = 0; byte < depth_bytes; byte += depth_bytes / depth) {
      const unsigned* fragment = registers[row / 16 * warp_size + row % 8 * 4 + byte % 16 / 4].fragment;
      const unsigned* word = fragment + (byte / 16 * 2 + row / 8 % 2);
      factors.push_back(factor_at(reinterpret_cast<const std::byte*>(word) + byte % 4, element));
    }
  }
  return factors;
}

/// Each row's sum of magnitudes.
std::vector<double> sizes_of_rows(const std::vector<Factor>& factors, int depth) {
  std::vector<double> sizes(factors.size() / depth);
  for (std::size_t i = 0; i < factors.size(); ++i) sizes[i / depth] += std::abs(factors[i].value);
  return sizes;
}

void multiply(const Product& product, const Warpgroup::Registers& registers) {
  const int depth = product.element == Element::float32 ? 8 : 16;
  const std::vector<Factor> a = product.a_in_registers ? read_fragments(registers, product.element, depth)
                                                       : read_rows(product.a, rows_of_a, product.element, depth);
  const std::vector<Factor> b = read_rows(product.b, product.columns, product.element, depth);
  const std::vector<double> size_a = sizes_of_rows(a, depth), size_b = sizes_of_rows(b, depth);
  for (int thread = 0; thread < warpgroup_size; ++thread) {
    const int warp = thread / warp_size, lane = thread % warp_size;
    for (int i = 0; i < product.columns / 2; ++i) {
      const int row = 16 * warp + lane / 4 + i / 2 % 2 * 8, column = i / 4 * 8 + lane % 4 * 2 + i % 2;
      float& sum = registers[thread].sums[i];
      if (!product.add) sum = 0;
      if (size_a[row] * size_b[column] == 0) continue;  // Most of a small problem's tile is padding.
      sum = add_products(sum, std::span(a).subspan(row * depth, depth), std::span(b).subspan(column * depth, depth));
    }
  }
}

/// Returns the warpgroup to the last of its threads to arrive, and null to the others once that has.
Warpgroup* meet(const Instruction& instruction, Warpgroup::OfThread mine = {}) {
  const int thread = emulator::running_thread();
  Warpgroup& group = this_block().warpgroups[thread / warpgroup_size];
  if (checks()) checks()->join_warpgroup(instruction.kind == Instruction::multiply);
  if (group.arrived > 0 && instruction != group.instruction)
    misuse("the threads of a warpgroup are at different wgmma instructions, or give different operands");
  group.instruction = instruction;
  group.registers[thread % warpgroup_size] = mine;
  if (++group.arrived < warpgroup_size) {
    emulator::sleep_on(&group);
    return nullptr;
  }
  group.arrived = 0;
  emulator::wake_all(&group);
  return &group;
}

}  // namespace

void start_wgmma(float* sums, const Product& product, const unsigned* fragment) {
  const emulator::Intrinsic inside(SIMT_CALLER());
  Warpgroup* group = meet({Instruction::multiply, product}, {sums, fragment});
  if (group == nullptr) return;
  if ((!product.a_in_registers && product.a.descriptor >> 62 != 1) || product.b.descriptor >> 62 != 1)
    misuse("the emulator's wgmma reads only tiles with the 128-byte swizzle");
  if (checks()) checks()->start_wgmma(vectors_of(product));
  group->in_flight.push_back({product, group->registers, group->open_group});
}

void commit_wgmmas() {
  const emulator::Intrinsic inside(SIMT_CALLER());
  if (Warpgroup* group = meet({Instruction::commit})) ++group->open_group;
}

void finish_wgmmas(int groups_left_in_flight) {
  const emulator::Intrinsic inside(SIMT_CALLER());
  Warpgroup* group = meet({Instruction::wait, {}, groups_left_in_flight});
  if (group == nullptr) return;
  auto& in_flight = group->in_flight;
  for (; !in_flight.empty() && in_flight.front().group < group->open_group - groups_left_in_flight;
       in_flight.pop_front()) {
    multiply(in_flight.front().product, in_flight.front().registers);
    if (checks()) checks()->finish_wgmma();
  }
}

}  // namespace simt::hopper
