// A block for each channel: one sweep reduces, and a second writes.
#include "exercises/labs/14_batch_norm/interface.cuh"

constexpr int threads = 256, warps = threads / 32;

struct Moments {
  float count, mean, m2;
};

__device__ Moments merge(Moments a, Moments b) {
  const float count = a.count + b.count, delta = b.mean - a.mean;
  const float share = count > 0 ? b.count / count : 0;
  return {count, a.mean + delta * share, a.m2 + b.m2 + delta * delta * a.count * share};
}

__device__ float2 merge(float2 a, float2 b) { return make_float2(a.x + b.x, a.y + b.y); }

__device__ float below(float value, int distance) { return __shfl_down_sync(all_lanes, value, distance); }
__device__ float2 below(float2 pair, int distance) {
  return make_float2(below(pair.x, distance), below(pair.y, distance));
}
__device__ Moments below(Moments m, int distance) {
  return {below(m.count, distance), below(m.mean, distance), below(m.m2, distance)};
}

/// Every thread gets the result.
template <class T>
__device__ T merge_block(T mine) {
  __shared__ T of_warps[warps];
  for (int distance = 16; distance > 0; distance /= 2) mine = merge(mine, below(mine, distance));
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = mine;
  __syncthreads();
  T all{};
  for (const T part : of_warps) all = merge(all, part);
  return all;
}

/// The offset of the i-th element of this block's channel.
__device__ int at(const BatchNorm& norm, int i) { return (i / norm.S * norm.C + blockIdx.x) * norm.S + i % norm.S; }

__global__ void forward_kernel(BatchNorm norm, const float* x, const float* scale, const float* bias, float* y,
                               float* running_mean, float* running_variance, float* saved_mean,
                               float* saved_inverse_std) {
  const int c = blockIdx.x, count = norm.N * norm.S;
  Moments mine{};
  for (int i = threadIdx.x; i < count; i += threads) mine = merge(mine, {1, x[at(norm, i)], 0});
  const Moments all = merge_block(mine);
  const float mean = all.mean, m2 = all.m2;
  const float inverse_std = 1 / sqrtf(m2 / count + norm.epsilon);

  const float gain = scale[c] * inverse_std, shift = bias[c];
  for (int i = threadIdx.x; i < count; i += threads) y[at(norm, i)] = (x[at(norm, i)] - mean) * gain + shift;
  if (threadIdx.x > 0) return;
  saved_mean[c] = mean;
  saved_inverse_std[c] = inverse_std;
  running_mean[c] += norm.factor * (mean - running_mean[c]);
  running_variance[c] += norm.factor * (m2 / (count - 1) - running_variance[c]);
}

__global__ void backward_kernel(BatchNorm norm, const float* x, const float* dy, const float* scale,
                                const float* saved_mean, const float* saved_inverse_std, float* dx, float* dscale,
                                float* dbias) {
  const int c = blockIdx.x, count = norm.N * norm.S;
  const float mean = saved_mean[c], inverse_std = saved_inverse_std[c], gain = scale[c] * inverse_std;
  float2 mine{};
  for (int i = threadIdx.x; i < count; i += threads) {
    const float gradient = dy[at(norm, i)];
    mine = merge(mine, make_float2(gradient * (x[at(norm, i)] - mean) * inverse_std, gradient));
  }
  const auto [for_scale, for_bias] = merge_block(mine);

  for (int i = threadIdx.x; i < count; i += threads) {
    const float normalised = (x[at(norm, i)] - mean) * inverse_std;
    dx[at(norm, i)] = gain * (dy[at(norm, i)] - (for_bias + normalised * for_scale) / count);
  }
  if (threadIdx.x > 0) return;
  dscale[c] = for_scale;
  dbias[c] = for_bias;
}

void batch_norm_forward(BatchNorm norm, const float* x, const float* scale, const float* bias, float* y,
                        float* running_mean, float* running_variance, float* saved_mean, float* saved_inverse_std) {
  forward_kernel<<<norm.C, threads>>>(norm, x, scale, bias, y, running_mean, running_variance, saved_mean,
                                      saved_inverse_std);
}

void batch_norm_backward(BatchNorm norm, const float* x, const float* dy, const float* scale, const float* saved_mean,
                         const float* saved_inverse_std, float* dx, float* dscale, float* dbias) {
  backward_kernel<<<norm.C, threads>>>(norm, x, dy, scale, saved_mean, saved_inverse_std, dx, dscale, dbias);
}
