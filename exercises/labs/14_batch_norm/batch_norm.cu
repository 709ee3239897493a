// Lab 14: mergeable statistics. The handout is docs/labs/14-batch-norm.md.
#include "exercises/labs/14_batch_norm/interface.cuh"

// What is known of some elements. m2 is the sum of their squared distances from their mean.
struct Moments {
  float count, mean, m2;
};

__device__ Moments merge(Moments a, Moments b) {
  return a;  // TODO
}

void batch_norm_forward(BatchNorm norm, const float* x, const float* scale, const float* bias, float* y,
                        float* running_mean, float* running_variance, float* saved_mean, float* saved_inverse_std) {
  // TODO: a block for each channel.
}

void batch_norm_backward(BatchNorm norm, const float* x, const float* dy, const float* scale, const float* saved_mean,
                         const float* saved_inverse_std, float* dx, float* dscale, float* dbias) {
  // TODO
}
