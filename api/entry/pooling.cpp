/// @file
/// Pooling's descriptor and entry points.
#include "api/contract/problems/pooling.hpp"

#include <climits>

#include "api/entry/tensor_operations.hpp"

using namespace tierdnn;

struct PoolingSettings {
  cudnnPoolingMode_t mode;
  bool propagate_nan;
  Shape window, pad, stride;
};

struct cudnnPoolingStruct : Descriptor<PoolingSettings> {};

namespace {

void set(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode, cudnnNanPropagation_t nanOption, int rank,
         const int* window, const int* pad, const int* stride) {
  REQUIRE_NON_NULL(poolingDesc);
  require_enumerator(mode, CUDNN_POOLING_MAX_DETERMINISTIC, "mode");
  poolingDesc->settings = {mode, propagates(nanOption), read_array(rank, 3, window, 1, "window"),
                           read_array(rank, 3, pad, INT_MIN, "pad"), read_array(rank, 3, stride, 1, "stride")};
}

/// The input's sizes with the padding on both sides, along its spatial axes.
Shape padded_sizes(const PoolingSettings& pool, const Shape& x) {
  require(x.rank == pool.window.rank + 2, "the input is {}, but a {} window needs rank {}", x, pool.window,
          pool.window.rank + 2);
  Shape padded = pool.window;
  for (int axis = 0; axis < padded.rank; ++axis) {
    const std::int64_t size = x[axis + 2] + std::int64_t{2} * pool.pad[axis];
    require(size >= 1, "pad is {}, which crops away all of the input, {}", pool.pad, x);
    require_support(size + pool.window[axis] + pool.stride[axis] <= INT_MAX,
                    "the input {} with pad {}, window {} and stride {} reaches past 2^31", x, pool.pad, pool.window,
                    pool.stride);
    padded.dims[axis] = static_cast<int>(size);
  }
  return padded;
}

Shape output_shape(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc, int rank) {
  const PoolingSettings& pool = settings_of(poolingDesc, "pooling");
  const Shape& x = settings_of(xDesc, "x").shape;
  require(x.rank == rank, "xDesc is {}, but the result has room for rank {}", x, rank);
  const Shape padded = padded_sizes(pool, x);
  Shape y = x;
  for (int axis = 0; axis < padded.rank; ++axis) {
    require(pool.window[axis] <= padded[axis], "the window is {}, but the padded input only {}", pool.window, padded);
    y.dims[axis + 2] = (padded[axis] - pool.window[axis]) / pool.stride[axis] + 1;
  }
  return y;
}

/// The cells of a tensor from `first` to `first + count` along one axis.
Tensor slice(Tensor tensor, int axis, int first, int count) {
  const std::int64_t offset = first * tensor.strides[axis] * size_of(tensor.type);
  if (tensor.data != nullptr) tensor.data = static_cast<std::byte*>(tensor.data) + offset;
  tensor.shape.dims[axis] = count;
  return tensor;
}

/// Negative padding crops the image. The tiers get a view of what is left, and never meet such padding.
struct Cropped {
  Tensor image;
  std::vector<Tensor> margins;  ///< What was cut off, in pieces that do not overlap.
};

Cropped crop(cudnnPoolingDescriptor_t poolingDesc, const Tensor& x) {
  Cropped cropped{x};
  Tensor& image = cropped.image;
  for (int axis = 2; axis < x.shape.rank; ++axis) {
    const int cut = -poolingDesc->settings->pad[axis - 2];
    if (cut <= 0) continue;
    for (const int first : {0, x.shape[axis] - cut}) cropped.margins.push_back(slice(image, axis, first, cut));
    image = slice(image, axis, cut, x.shape[axis] - 2 * cut);
  }
  return cropped;
}

/// Programs round the output's size up or down as they please, so any size passes whose windows are not absurd.
Pooling pooling_of(cudnnPoolingDescriptor_t poolingDesc, const Tensor& x, const Tensor& y) {
  const PoolingSettings& pool = settings_of(poolingDesc, "pooling");
  const Shape padded = padded_sizes(pool, x.shape);
  require_same_images(x, y);
  for (int axis = 0; axis < padded.rank; ++axis) {
    const std::int64_t last_start = (y.shape[axis + 2] - 1) * std::int64_t{pool.stride[axis]};
    require(last_start < padded[axis] + std::max(pool.stride[axis] - pool.window[axis], 0),
            "{}Desc is {}, but with stride {} its last window would start beyond the padded input, {}", y.name, y.shape,
            pool.stride, padded);
  }
  Shape pad = pool.pad;
  for (int& cells : pad.dims) cells = std::max(cells, 0);
  return {.N = x.shape[0],
          .C = x.shape[1],
          .H = to_point(crop(poolingDesc, x).image.shape, 2, 1),
          .R = to_point(pool.window, 0, 1),
          .P = to_point(y.shape, 2, 1),
          .pad = to_point(pad, 0, 0),
          .stride = to_point(pool.stride, 0, 1),
          .is_max = pool.mode == CUDNN_POOLING_MAX || pool.mode == CUDNN_POOLING_MAX_DETERMINISTIC,
          .propagate_nan = pool.propagate_nan,
          .count_padding = pool.mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING};
}

template <class Problem>
void describe_pooling(ProblemLine& line, const Problem& p) {
  const Pooling& pool = p.pool;
  const int rank = p.x.shape.rank - 2;
  const char* mean = pool.count_padding ? "mean_padded" : "mean";
  line.start("pooling").add("x", p.x.shape).add("mode", pool.is_max ? "max" : mean);
  line.add("r", pool.R, rank).add("pad", pool.pad, rank).add("stride", pool.stride, rank).add("to", pool.P, rank);
  line.flag("propagate", pool.propagate_nan).flag("backward", std::is_same_v<Problem, PoolingBackward>).add(p.blend);
}

}  // namespace

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* poolingDesc) { return create(poolingDesc); }
cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc) { return destroy(poolingDesc); }

cudnnStatus_t cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nanOption, int windowH, int windowW, int padH, int padW,
                                          int strideH, int strideW) {
  return entry([&] {
    const std::array window{windowH, windowW}, pad{padH, padW}, stride{strideH, strideW};
    set(poolingDesc, mode, nanOption, 2, window.data(), pad.data(), stride.data());
  });
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nanOption, int rank, const int window[],
                                          const int pad[], const int stride[]) {
  return entry([&] { set(poolingDesc, mode, nanOption, rank, window, pad, stride); });
}

cudnnStatus_t cudnnGetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t* mode,
                                          cudnnNanPropagation_t* nanOption, int* windowH, int* windowW, int* padH,
                                          int* padW, int* strideH, int* strideW) {
  return entry([&] {
    const PoolingSettings pool = settings_or_zeros(poolingDesc, "pooling");
    require(pool.window.rank == 2 || !poolingDesc->settings, "the window is {}; use the Nd getter", pool.window);
    REQUIRE_NON_NULL(mode, nanOption, windowH, windowW, padH, padW, strideH, strideW);
    *mode = pool.mode;
    *nanOption = nan_option(pool.propagate_nan);
    write_each(pool.window, {windowH, windowW});
    write_each(pool.pad, {padH, padW});
    write_each(pool.stride, {strideH, strideW});
  });
}

cudnnStatus_t cudnnGetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc, int capacity, cudnnPoolingMode_t* mode,
                                          cudnnNanPropagation_t* nanOption, int* rank, int window[], int pad[],
                                          int stride[]) {
  return entry([&] {
    const PoolingSettings pool = settings_or_zeros(poolingDesc, "pooling");
    REQUIRE_NON_NULL(mode, nanOption, rank, window, pad, stride);
    *mode = pool.mode;
    *nanOption = nan_option(pool.propagate_nan);
    *rank = pool.window.rank;
    write_array(pool.window, capacity, window);
    write_array(pool.pad, capacity, pad);
    write_array(pool.stride, capacity, stride);
  });
}

cudnnStatus_t cudnnGetPooling2dForwardOutputDim(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc,
                                                int* n, int* c, int* h, int* w) {
  return entry([&] {
    REQUIRE_NON_NULL(n, c, h, w);
    write_each(output_shape(poolingDesc, xDesc, 4), {n, c, h, w});
  });
}

cudnnStatus_t cudnnGetPoolingNdForwardOutputDim(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc,
                                                int rank, int dims[]) {
  return entry([&] {
    REQUIRE_NON_NULL(dims);
    write_array(output_shape(poolingDesc, xDesc, rank), rank, dims);
  });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc, const void* alpha,
                                  cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    PoolingForward p{.x = bind_any("x", xDesc, x), .y = bind_any("y", yDesc, y)};
    p.pool = pooling_of(poolingDesc, p.x, p.y);
    require_support(p.pool.is_max || !is_integer(p.x.type), "xDesc is {}, and integers have only max pooling",
                    type_name(declared_type(p.x)));
    p.blend = blend_of(alpha, beta, p.y.type);
    p.x = crop(poolingDesc, p.x).image;
    dispatch(handle, {p, {reads(p.x), writes(p.y)}, describe_pooling});
  });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc, const void* alpha,
                                   cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t dyDesc,
                                   const void* dy, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    PoolingBackward p{.dy = bind("dy", dyDesc, dy), .dx = bind("dx", dxDesc, dx)};
    p.pool = pooling_of(poolingDesc, p.dx, p.dy);
    p.blend = blend_of(alpha, beta, p.dx.type);
    p.x = p.pool.is_max ? bind("x", xDesc, x) : bind("x", dxDesc, nullptr);
    require_alike(p.dx, {p.x});
    if (yDesc != nullptr) require_alike(p.dy, {bind("y", yDesc, y)});
    const Call call{
        p, {writes(p.dx), reads(p.dy), p.pool.is_max ? reads(p.x) : reads(p.x).if_given()}, describe_pooling};

    const auto [image, margins] = crop(poolingDesc, p.dx);
    if (!margins.empty()) check_memory(call);  // Before anything is written.
    for (const Tensor& margin : margins) {     // No window reaches these, so their gradient is 0.
      p.blend.beta == 0 ? fill(handle, margin, 0) : scale(handle, margin, p.blend.beta);
    }
    p.dx = image;
    p.x = crop(poolingDesc, p.x).image;
    dispatch(handle, call);
  });
}
