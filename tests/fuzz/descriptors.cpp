/// @file
/// Any bytes as a series of calls that set descriptors, and of the queries that compute with them.
#include <climits>
#include <cstdlib>
#include <sstream>

#include <tierdnn/tierdnn.hpp>

#include "tests/fuzz/fuzz.hpp"

using namespace tierdnn;

namespace {

/// Converts to any argument. Most bytes stand for themselves, and the highest for the sizes at which things overflow.
struct Value {
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  operator T() const {
    return static_cast<T>(number);
  }
  int number;
};

class Bytes {
 public:
  explicit Bytes(std::span<const std::uint8_t> bytes) : rest_(bytes) {}
  bool empty() const { return rest_.empty(); }

  Value next() {
    constexpr std::array edges{-1, 1024, 46341, 65536, 1 << 28, 1 << 30, INT_MAX - 1, INT_MAX, INT_MIN};
    if (empty()) return {1};
    const std::size_t byte = rest_.front(), first_edge = 256 - edges.size();
    rest_ = rest_.subspan(1);
    return {byte < first_edge ? static_cast<int>(byte) : edges[byte - first_edge]};
  }

  /// Exactly `count` numbers, so that a sanitizer sees a read past them.
  std::vector<int> array(int count) {
    std::vector<int> numbers(std::clamp(count, 0, 300));
    for (int& number : numbers) number = next();
    return numbers;
  }

  /// Calls a setter all of whose arguments are numbers.
  template <class Raw, class... Arguments>
  cudnnStatus_t set(cudnnStatus_t (*setter)(Raw, Arguments...), std::type_identity_t<Raw> descriptor) {
    return std::apply(setter, std::tuple<Raw, Arguments...>{descriptor, static_cast<Arguments>(next())...});
  }

 private:
  std::span<const std::uint8_t> rest_;
};

struct Descriptors {
  cudnnStatus_t call(Bytes& in) {
    static const Handle handle(0);
    const int which = in.next();
    const Value rank = in.next(), first = in.next(), second = in.next();
    const TensorDescriptor& tensor = which % 2 == 0 ? x : y;
    const auto arrays = [&] { return std::array{in.array(rank), in.array(rank), in.array(rank)}; };
    std::array<int, CUDNN_DIM_MAX> out{};
    std::size_t bytes = 0;
    switch (which / 2) {
      case 0: return in.set(cudnnSetTensor4dDescriptor, tensor);
      case 1: return in.set(cudnnSetTensor4dDescriptorEx, tensor);
      case 2: {
        const auto a = arrays();
        return cudnnSetTensorNdDescriptor(tensor, first, rank, a[0].data(), a[1].data());
      }
      case 3: return cudnnSetTensorNdDescriptorEx(tensor, first, second, rank, in.array(rank).data());
      case 4: return in.set(cudnnSetFilter4dDescriptor, w);
      case 5: return cudnnSetFilterNdDescriptor(w, first, second, rank, in.array(rank).data());
      case 6: return in.set(cudnnSetConvolution2dDescriptor, conv);
      case 7: {
        const auto a = arrays();
        return cudnnSetConvolutionNdDescriptor(conv, rank, a[0].data(), a[1].data(), a[2].data(), first, second);
      }
      case 8: return in.set(cudnnSetConvolutionGroupCount, conv);
      case 9: return in.set(cudnnSetConvolutionMathType, conv);
      case 10: return in.set(cudnnSetPooling2dDescriptor, pool);
      case 11: {
        const auto a = arrays();
        return cudnnSetPoolingNdDescriptor(pool, first, second, rank, a[0].data(), a[1].data(), a[2].data());
      }
      case 12: return in.set(cudnnSetActivationDescriptor, activation);
      case 13: return in.set(cudnnSetOpTensorDescriptor, elementwise);
      case 14: return in.set(cudnnSetReduceTensorDescriptor, reduction);
      case 15: return in.set(cudnnSetLRNDescriptor, local_norm);
      case 16: return cudnnSetSpatialTransformerNdDescriptor(sampler, first, second, rank, in.array(rank).data());
      case 17: {
        const std::array<Value, 10> v{in.next(), in.next(), in.next(), in.next(), in.next(),
                                      in.next(), in.next(), in.next(), in.next(), in.next()};
        return cudnnSetRNNDescriptor_v8(rnn, first, second, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9],
                                        nullptr, rank);
      }
      case 18: return in.set(cudnnRNNSetClip_v8, rnn);
      case 19: {
        const Value steps = in.next(), size = in.next();
        const std::vector<int> lengths = in.array(rank);
        return cudnnSetRNNDataDescriptor(sequences, first, second, steps, std::min<int>(rank, 300), size,
                                         lengths.data(), nullptr);
      }
      case 20: return cudnnGetConvolutionNdForwardOutputDim(conv, x, w, rank, out.data());
      case 21: return cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, conv, y, first, &bytes);
      case 22: return cudnnGetPoolingNdForwardOutputDim(pool, x, rank, out.data());
      case 23: return cudnnDeriveBNTensorDescriptor(y, x, first);
      case 24:
        return cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, first, second, activation, x, &bytes);
      case 25: return cudnnGetReductionIndicesSize(handle, reduction, x, y, &bytes);
      case 26: return cudnnDropoutGetReserveSpaceSize(x, &bytes);
      case 27: return cudnnGetRNNTempSpaceSizes(handle, rnn, first, sequences, &bytes, &bytes);
      case 28: return cudnnGetRNNWeightSpaceSize(handle, rnn, &bytes);
      case 29: return tierdnnDeriveSpreadDescriptor(x, x, y, first, second);
      case 30: return tierdnnGetSpreadOutputDim(x, first, second, &out[0], &out[1], &out[2], &out[3]);
      case 31:
        return tierdnnGetBatchToSpaceOutputDim(x, rank, in.next(), first, second, &out[0], &out[1], &out[2], &out[3]);
      case 32:
        return tierdnnGetSpaceToBatchOutputDim(x, rank, in.next(), first, second, &out[0], &out[1], &out[2], &out[3],
                                               &out[4], &out[5]);
      default: return cudnnGetTensorSizeInBytes(tensor, &bytes);
    }
  }

  /// Reads them all back.
  std::string state() const {
    std::ostringstream out;
    out << x << y << w << conv << pool << activation << elementwise << reduction << local_norm << rnn << sequences;
    return out.str();
  }

  // They start out valid, so that one call can take a query to an edge.
  TensorDescriptor x{CUDNN_DATA_FLOAT, {2, 4, 8, 8}}, y{CUDNN_DATA_FLOAT, {2, 4, 8, 8}};
  FilterDescriptor w{CUDNN_DATA_FLOAT, {4, 4, 1, 1}};
  ConvolutionDescriptor conv{Convolution{}};
  PoolingDescriptor pool{Pooling{}};
  ActivationDescriptor activation{Activation{}};
  ElementwiseDescriptor elementwise{Elementwise{}};
  ReductionDescriptor reduction{Reduction{}};
  LocalNormDescriptor local_norm;
  SamplerDescriptor sampler;
  RecurrentDescriptor rnn{Recurrent{.inputs = 3, .hidden = 4}};
  SequenceDescriptor sequences{View<float>(nullptr, {2, 2, 3})};
};

}  // namespace

/// A call succeeds, or is refused and changes nothing.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Descriptors descriptors;
  std::string before = descriptors.state();
  for (Bytes in({data, size}); !in.empty();) {
    const cudnnStatus_t status = descriptors.call(in);
    const bool refused = status == CUDNN_STATUS_BAD_PARAM || status == CUDNN_STATUS_NOT_SUPPORTED;
    const std::string after = descriptors.state();
    if (status != CUDNN_STATUS_SUCCESS && (!refused || after != before)) std::abort();
    before = after;
  }
  return 0;
}
