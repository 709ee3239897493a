/// @file
/// One problem set up on one library: its seeded inputs, its descriptors, and the call to make.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <utility>

#include "tools/problems/buffer.hpp"
#include "tools/problems/library.hpp"

namespace tierdnn::tools {

/// What an operation hands back once its arguments are ready.
struct Work {
  using Ways = std::vector<std::function<void()>>;

  std::string operation;  ///< As in `tierdnn list`.
  /// The call. Where NVIDIA's library offers several algorithms there is one for each, to be raced.
  Ways ways;
  double flops = 0;            ///< By the direct method; 0 where memory is what counts.
  double tolerance = 0;        ///< If the operation explains a larger error than its type does.
  std::function<Ways()> plan;  ///< Makes the ways, where they depend on the tier and the rung.
  double window_cells = 0;     ///< How many cells a pooling visits, for forecasting its time.
  bool has_find = false;       ///< Whether the line takes `algo` and `find=1`.
};

/// A tensor as the C interface takes it.
struct Argument {
  cudnnTensorDescriptor_t desc;
  void* data;
};

struct Scratch {
  void* data;
  std::size_t bytes;
};

/// Every written tensor's values, by name.
using Results = std::map<std::string, Values>;

/// The element type or the layout that an option names.
cudnnDataType_t type_in(const Line& line, const std::string& key, cudnnDataType_t fallback);
std::string layout_in(const Line& line, const std::string& key, const std::string& fallback);

class Trial {
 public:
  /// A dry run touches no tensor, so their memory can stay as it was allocated. For timing alone, a large tensor
  /// can repeat a few values.
  enum class Contents { seeded, repeated, none };

  /// Memory comes from `memory`, where its tier computes. Throws BadInput for a line that it cannot read.
  Trial(const std::string& problem, const Handle& memory, const Library& library, Contents contents = Contents::seeded);
  Trial(const std::string& problem, const Handle& handle) : Trial(problem, handle, Library(handle)) {}

  const Work& work() const { return work_; }
  /// Fits the algorithm and the workspace to a new rung, and keeps the tensors.
  void plan_again() {
    if (work_.plan) work_.ways = work_.plan();
  }
  /// Makes the call, checks every fence, and reads the outputs.
  Results run() const;
  /// The bytes that the call must move. A tensor that is both read and written counts twice.
  double bytes() const { return bytes_; }
  /// The largest error that rounding explains.
  double tolerance() const { return work_.tolerance; }
  const Buffer& buffer(const std::string& name) const;
  Buffer& buffer(const std::string& name) { return const_cast<Buffer&>(std::as_const(*this).buffer(name)); }

  // The rest is for the operations, which call it while the trial is being made.

  /// How to fill and place a tensor, where that is not what the line says.
  struct Options {
    const char* data = nullptr;
    const char* layout = nullptr;
    std::optional<cudnnDataType_t> type;
    bool written = false;
    const char* like = nullptr;    ///< An earlier tensor, whose descriptor the call uses for this one too.
    std::optional<double> passes;  ///< How often the call must move it, where that is not as bytes() assumes.
    Dims strides;                  ///< In place of those of the line's layout.
  };
  Argument input(const std::string& name, const Dims& dims, const Options& options);
  Argument input(const std::string& name, const Dims& dims) { return input(name, dims, {}); }
  /// Starts as NaN if beta is 0, since it must then go unread.
  Argument output(const std::string& name, const Dims& dims, Options options);
  Argument output(const std::string& name, const Dims& dims) { return output(name, dims, {}); }
  /// An output, or with `in_place=1` the tensor `source`, which must have been made with `written = in_place()`.
  Argument output_over(const Argument& source, const std::string& name, const Dims& dims);
  bool in_place() const { return line.flag("in_place"); }
  /// Null for 0 bytes.
  Scratch scratch(std::size_t bytes);
  /// Room for a result of prepare() that the call itself does not use.
  Argument spare(const Dims& dims);
  cudnnTensorDescriptor_t describe(const Arrangement& arrangement);
  Arrangement arrange(const std::string& name, const Dims& dims, const Options& options) const;

  /// `value` as the type that goes with the line's tensors.
  const void* scalar(double value);
  /// Runs a forward pass whose result is an input here. On TierDNN it uses `forward_tier=`, by default tier 0, so that
  /// all tiers get the same.
  void prepare(const std::function<void()>& call) const;

  template <class Object>
  Object* make(const char* create, const char* destroy) {
    Object* object = nullptr;
    library.check(library.find<cudnnStatus_t(Object**)>(create)(&object));
    owned_.emplace_back(object, library.find<cudnnStatus_t(Object*)>(destroy));
    return object;
  }

  const Line line;
  const Library library;
  cudnnContext* const handle;
  const cudnnDataType_t type;
  const cudnnDataType_t wide_type;  ///< Double for double, and otherwise float.
  const std::string layout;

 private:
  const Handle& memory_;
  const Contents contents_;
  double bytes_ = 0;
  std::vector<std::shared_ptr<void>> owned_;
  std::deque<Buffer> buffers_;
  std::vector<ScratchBuffer> scratch_;
  Work work_;
};

}  // namespace tierdnn::tools

/// `NEW_DESCRIPTOR(trial, Pooling)` is a cudnnPoolingDescriptor_t that lasts as long as the trial.
#define NEW_DESCRIPTOR(trial, Kind) \
  (trial).make<cudnn##Kind##Struct>("cudnnCreate" #Kind "Descriptor", "cudnnDestroy" #Kind "Descriptor")
