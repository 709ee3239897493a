/// @file
/// Any bytes as a graph's tensors and nodes, which are planned on each tier, saved, loaded and run.
#include <array>
#include <climits>
#include <map>
#include <span>
#include <vector>

#include <tierdnn/handle.hpp>

#include "api/contract/pointwise_modes.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tools/problems/backend.hpp"

using namespace tierdnn;
using tools::Descriptor;
using Numbers = std::vector<std::int64_t>;

namespace {

/// A kind of descriptor, and the range of its attributes.
struct Kind {
  int kind, first, last;
};

/// Each node comes with the descriptor of its options, if it has one.
constexpr std::array<std::array<Kind, 2>, 18> nodes{{
    {{{13, 750, 758}, {0, 0, 9}}},
    {{{13, 750, 753}, {0, 0, 1}}},
    {{{10, 700, 705}, {1, 100, 106}}},
    {{{12, 706, 711}, {1, 100, 106}}},
    {{{11, 712, 717}, {1, 100, 106}}},
    {{{19, 1520, 1527}, {18, 1500, 1503}}},
    {{{22, 1610, 1612}, {21, 1600, 1602}}},
    {{{25, 1710, 1716}, {24, 1700, 1708}}},
    {{{26, 1720, 1727}, {24, 1700, 1708}}},
    {{{33, 2310, 2313}, {32, 2300, 2305}}},
    {{{14, 770, 774}}},
    {{{27, 1800, 1803}}},
    {{{29, 2000, 2014}}},
    {{{30, 2100, 2110}}},
    {{{31, 2200, 2201}}},
    {{{41, 2800, 2810}}},
    {{{43, 2851, 2862}}},
    {{{35, 1950, 1953}}},
}};

constexpr int takes_options = -1;

class Fuzzer {
 public:
  Fuzzer(const Handle& handle, std::span<const std::uint8_t> bytes)
      : handle_(handle), backend_(tools::Library(handle)), rest_(bytes) {}

  void run() {
    rank_ = 1 + byte() % 5;
    std::vector<Descriptor> made;
    while (!rest_.empty() && made.size() < 6) {
      const auto [node, options] = nodes[byte() % nodes.size()];
      made.push_back(fill(node, options.last > 0 ? fill(options, nullptr) : nullptr));
    }
    for (const int tier : {2, 0}) {
      handle_.set_tier(tier);
      for (Descriptor configuration : backend_.configurations(backend_.graph(made))) {
        Descriptor plan = reloaded(backend_.plan(configuration));
        if (tier == 0) execute(plan);
      }
    }
  }

 private:
  std::size_t byte() {
    const std::size_t first = rest_.empty() ? 0 : rest_.front();
    rest_ = rest_.subspan(rest_.empty() ? 0 : 1);
    return first;
  }

  std::size_t two_bytes() {
    const std::size_t high = byte();
    return high * 256 + byte();
  }

  /// Mostly small, and now and then a size at which things overflow.
  std::int64_t number(int least) {
    constexpr std::array<std::int64_t, 8> edges{-1, 0, 65536, 1 << 30, INT_MAX, 1LL << 31, INT64_MAX, INT64_MIN};
    const std::size_t chosen = byte();
    return chosen < 256 - edges.size() ? least + static_cast<int>(chosen % 4) : edges[255 - chosen];
  }

  /// An old one, or a new one whose sizes are the last one's but for a few.
  Descriptor tensor() {
    const std::size_t choice = byte();
    if (choice % 4 == 3 && !tensors_.empty()) return tensors_[choice / 4 % tensors_.size()];
    sizes_.resize(rank_, 2);
    for (std::size_t changes = choice % 4; changes > 0; --changes) sizes_[byte() % rank_] = number(1);
    Numbers strides(rank_);
    double span = 1;
    std::uint64_t stride = 1;
    for (std::size_t axis = rank_; axis-- > 0; stride *= sizes_[axis]) {
      strides[axis] = choice / 4 % 8 == 7 ? number(0) : static_cast<std::int64_t>(stride);
      span += (static_cast<double>(sizes_[axis]) - 1) * static_cast<double>(strides[axis]);
    }
    const std::size_t flags = choice / 32 > 2 ? byte() : 0;
    const auto type = static_cast<cudnnDataType_t>(flags % 16);
    const std::vector<char> is_virtual{choice / 32 == 1 || flags / 16 % 4 == 1}, by_value{flags / 16 % 4 == 2};
    const int size = type == CUDNN_DATA_DOUBLE || type == CUDNN_DATA_INT64    ? 8
                     : type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16 ? 2
                                                                              : 4;
    is_small_ = is_small_ && span >= 1 && span < 5000 && std::ranges::max(sizes_) < 5000;
    memory_.emplace_back(is_small_ ? static_cast<std::size_t>(span) * size : 1, '\1');
    return tensors_.emplace_back(backend_.make(CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                                               {{CUDNN_ATTR_TENSOR_UNIQUE_ID, Numbers{std::ssize(tensors_)}},
                                                {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type},
                                                {CUDNN_ATTR_TENSOR_DIMENSIONS, sizes_},
                                                {CUDNN_ATTR_TENSOR_STRIDES, strides},
                                                {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual},
                                                {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, by_value}}));
  }

  /// Sets most attributes, with the first type that the library takes for each.
  Descriptor fill(Kind kind, Descriptor options) {
    Descriptor descriptor = backend_.create(static_cast<cudnnBackendDescriptorType_t>(kind.kind));
    const std::size_t left_out = byte() % 2 == 0 ? 0 : two_bytes();
    for (int name = kind.first; name <= kind.last; ++name) {
      const auto set = [&](int type, std::int64_t count, const void* elements) {
        return cudnnBackendSetAttribute(descriptor, static_cast<cudnnBackendAttributeName_t>(name),
                                        static_cast<cudnnBackendAttributeType_t>(type), count,
                                        elements) == CUDNN_STATUS_SUCCESS;
      };
      static std::map<int, int> types;  // A refusal is slow under the sanitizers, so each is found once.
      if (!types.contains(name)) {
        int& found = types[name] = CUDNN_TYPE_MOE_GROUPED_MATMUL_MODE;
        while (found > 0 && (found == CUDNN_TYPE_FRACTION || !set(found, 0, nullptr))) --found;
        if (options && set(CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &options)) found = takes_options;
      }
      const int type = types[name];
      if (type == takes_options) set(CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &options);
      if (left_out >> (name - kind.first) & 1) continue;
      if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR || kind.kind == 35) {
        const std::array pair{tensor(), name == CUDNN_ATTR_OPERATION_CONCAT_INPUT_DESCS ? tensor() : nullptr};
        set(CUDNN_TYPE_BACKEND_DESCRIPTOR, pair[1] ? 2 : 1, pair.data());
      } else if (type == CUDNN_TYPE_DOUBLE) {
        const double value = static_cast<double>(number(0)) / 2;
        set(type, 1, &value);
      } else if (type > 0) {
        const std::int64_t value = type == CUDNN_TYPE_POINTWISE_MODE
                                       ? std::int64_t{pointwise_modes[byte() % pointwise_modes.size()].mode}
                                       : number(0);
        const Numbers values(rank_, value);
        if (!set(type, std::max<std::int64_t>(1, std::ssize(values) - 2), values.data())) set(type, 1, &value);
      }
    }
    check(cudnnBackendFinalize(descriptor));
    return descriptor;
  }

  Descriptor reloaded(Descriptor plan) try {
    std::int64_t count = 0;
    const auto name = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
    check(cudnnBackendGetAttribute(plan, name, CUDNN_TYPE_CHAR, 0, &count, nullptr));
    std::vector<char> text(count);
    check(cudnnBackendGetAttribute(plan, name, CUDNN_TYPE_CHAR, count, &count, text.data()));
    return backend_.make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                         {{name, CUDNN_TYPE_CHAR, text},
                          {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{handle_.get()}}});
  } catch (const Error& error) {
    throw std::logic_error(std::string("a plan's own text is refused: ") + error.what());
  }

  /// Each tensor has just its own bytes, so that a sanitizer sees any access past them.
  void execute(Descriptor plan) {
    if (!is_small_ || backend_.workspace_bytes(plan) > 1 << 20) return;
    std::vector<char> workspace(backend_.workspace_bytes(plan));
    Numbers uids;
    std::vector<void*> pointers;
    for (std::vector<char>& bytes : memory_) {
      uids.push_back(std::ssize(uids));
      pointers.push_back(bytes.data());
    }
    backend_.execute(plan, backend_.pack(uids, pointers, workspace.data()));
  }

  const Handle& handle_;
  tools::Backend backend_;
  std::span<const std::uint8_t> rest_;
  std::size_t rank_ = 1;
  Numbers sizes_;
  std::vector<Descriptor> tensors_;
  std::vector<std::vector<char>> memory_;
  bool is_small_ = true;
};

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Handle handle(0);
  try {
    Fuzzer(handle, {data, size}).run();
  } catch (const Error& error) {
    if (error.status() >= CUDNN_STATUS_INTERNAL_ERROR) throw;
  }
  return 0;
}
