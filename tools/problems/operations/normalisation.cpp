/// @file
/// Problem lines for batch normalisation, LRN and divisive normalisation.
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

/// What batch normalisation's three steps share.
class BatchNorm {
 public:
  explicit BatchNorm(Trial& t)
      : t_(&t),
        mode_(t.line.choice<cudnnBatchNormMode_t>("mode", {"0", "1", "2"}, "1")),
        epsilon_(t.line.number("epsilon", 1e-5)),
        dims_(t.line.integers("x")),
        each_(mode_ == CUDNN_BATCHNORM_PER_ACTIVATION ? dims_ : per_channel(dims_)) {
    each_.at(0) = 1;
    scale_ = parameter("scale", "normal");
    bias_ = parameter("bias", "normal").data;
  }

  Work infer() const {
    Trial& t = *t_;
    const Scalars s(t);
    const Argument x = t.input("x", dims_, {.written = t.in_place()}), y = t.output_over(x, "y", dims_);
    void *mean = parameter("mean", "normal").data, *variance = parameter("variance", "positive").data;
    return {"batch_norm_inference", {[=, *this, &t] {
              CALL(t.library, cudnnBatchNormalizationForwardInference, t.handle, mode_, s.alpha, s.beta, x.desc, x.data,
                   y.desc, y.data, scale_.desc, scale_.data, bias_, mean, variance, epsilon_);
            }}};
  }

  Work train() {
    Trial& t = *t_;
    const Scalars s(t);
    const Argument x = t.input("x", dims_, {.written = t.in_place()}), y = t.output_over(x, "y", dims_);
    read_training_options(x, true);
    const Argument z = adds() ? t.input("z", dims_) : Argument{};
    if (t.line.integer("running", 1) != 0) {
      running_mean_ = parameter("mean", "normal", true).data;
      running_variance_ = parameter("variance", "positive", true).data;
    }
    return {"batch_norm_training", {training_call(s.alpha, s.beta, x, z, y)}};
  }

  Work backward() {
    Trial& t = *t_;
    const Scalars s(t), ps(t, "parameter_");
    const Argument x = t.input("x", dims_), dy = t.input("dy", dims_, {.data = "normal", .written = t.in_place()});
    read_training_options(x, false);
    const Argument y = f_ ? t.input("y", dims_, {.data = "unset"}) : t.spare(dims_);
    const Argument z = adds() ? t.input("z", dims_, {.passes = 0}) : Argument{};
    t.prepare(training_call(t.scalar(1), t.scalar(0), x, z, y));

    const Argument dx = t.output_over(dy, "dx", dims_), dz = adds() ? t.output("dz", dims_) : Argument{};
    const char* prior = t.line.number("parameter_beta", 0) == 0 ? "unset" : "normal";
    void *dscale = parameter("dscale", prior, true).data, *dbias = parameter("dbias", prior, true).data;
    std::size_t bytes = 0;
    CALL(t.library, cudnnGetBatchNormalizationBackwardExWorkspaceSize, t.handle, mode_, ops_, x.desc, y.desc, dy.desc,
         dz.desc, dx.desc, scale_.desc, f_, &bytes);
    return {"batch_norm_backward", {[=, *this, &t, workspace = t.scratch(bytes)] {
              CALL(t.library, cudnnBatchNormalizationBackwardEx, t.handle, mode_, ops_, s.alpha, s.beta, ps.alpha,
                   ps.beta, x.desc, x.data, y.desc, y.data, dy.desc, dy.data, dz.desc, dz.data, dx.desc, dx.data,
                   scale_.desc, scale_.data, bias_, dscale, dbias, epsilon_, saved_mean_, saved_inverse_std_, f_,
                   workspace.data, workspace.bytes, reserve_.data, reserve_.bytes);
            }}};
  }

 private:
  bool adds() const { return ops_ == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION; }

  Argument parameter(const char* name, const char* data, bool written = false) const {
    return t_->input(name, each_, {data, "nchw", t_->wide_type, written});
  }

  void read_training_options(const Argument& x, bool saved_are_results) {
    Trial& t = *t_;
    factor_ = t.line.number("factor", 0.1);
    if (const bool add = t.line.flag("add"); add || t.line.has("then")) {
      ops_ = add ? CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION : CUDNN_BATCHNORM_OPS_BN_ACTIVATION;
      f_ = activation_descriptor(t, "then", "identity");
    }
    if (t.line.integer("saved", 1) != 0) {
      saved_mean_ = parameter("saved_mean", "unset", saved_are_results).data;
      saved_inverse_std_ = parameter("saved_inverse_std", "unset", saved_are_results).data;
    }
    std::size_t bytes = 0;
    CALL(t.library, cudnnGetBatchNormalizationTrainingExReserveSpaceSize, t.handle, mode_, ops_, f_, x.desc, &bytes);
    reserve_ = t.scratch(bytes);
  }

  std::function<void()> training_call(const void* alpha, const void* beta, Argument x, Argument z, Argument y) const {
    Trial& t = *t_;
    std::size_t bytes = 0;
    CALL(t.library, cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize, t.handle, mode_, ops_, x.desc, z.desc,
         y.desc, scale_.desc, f_, &bytes);
    return [=, *this, &t, workspace = t.scratch(bytes)] {
      CALL(t.library, cudnnBatchNormalizationForwardTrainingEx, t.handle, mode_, ops_, alpha, beta, x.desc, x.data,
           z.desc, z.data, y.desc, y.data, scale_.desc, scale_.data, bias_, factor_, running_mean_, running_variance_,
           epsilon_, saved_mean_, saved_inverse_std_, f_, workspace.data, workspace.bytes, reserve_.data,
           reserve_.bytes);
    };
  }

  Trial* t_;
  cudnnBatchNormMode_t mode_;
  double epsilon_, factor_ = 0;
  Dims dims_, each_;
  Argument scale_{};
  void* bias_ = nullptr;
  void *running_mean_ = nullptr, *running_variance_ = nullptr, *saved_mean_ = nullptr, *saved_inverse_std_ = nullptr;
  cudnnBatchNormOps_t ops_ = CUDNN_BATCHNORM_OPS_BN;
  cudnnActivationDescriptor_t f_ = nullptr;
  Scratch reserve_{};
};

cudnnLRNDescriptor_t local_norm_descriptor(Trial& t) {
  cudnnLRNDescriptor_t norm = NEW_DESCRIPTOR(t, LRN);
  CALL(t.library, cudnnSetLRNDescriptor, norm, t.line.integer("n", 5), t.line.number("a", 1e-4),
       t.line.number("b", 0.75), t.line.number("k", 2));
  return norm;
}

Work batch_norm(Trial& t) {
  const std::string step = t.line.word("step", {"infer", "train", "backward"});
  BatchNorm layer(t);
  if (step == "infer") return layer.infer();
  return step == "train" ? layer.train() : layer.backward();
}

Work lrn(Trial& t) {
  cudnnLRNDescriptor_t norm = local_norm_descriptor(t);
  const auto forward = [=, &t](const void* alpha, Argument x, const void* beta, Argument y) {
    CALL(t.library, cudnnLRNCrossChannelForward, t.handle, norm, CUDNN_LRN_CROSS_CHANNEL_DIM1, alpha, x.desc, x.data,
         beta, y.desc, y.data);
  };
  const auto backward = [=, &t](const void* alpha, Argument y, Argument dy, Argument x, const void* beta, Argument dx) {
    CALL(t.library, cudnnLRNCrossChannelBackward, t.handle, norm, CUDNN_LRN_CROSS_CHANNEL_DIM1, alpha, y.desc, y.data,
         dy.desc, dy.data, x.desc, x.data, beta, dx.desc, dx.data);
  };
  const Dims dims = t.line.integers("x");
  return forward_or_backward(t, {"lrn", dims, dims, forward, backward});
}

Work divisive_norm(Trial& t) {
  cudnnLRNDescriptor_t norm = local_norm_descriptor(t);
  const Scalars s(t);
  const Dims dims = t.line.integers("x");
  const bool centred = t.line.integer("means", 1) != 0;
  const Argument x = t.input("x", dims);
  void* means = centred ? t.input("means", dims, {.like = "x"}).data : nullptr;
  void *temp = t.spare(dims).data, *temp2 = t.spare(dims).data;

  if (!t.line.flag("backward")) {
    const Argument y = t.output("y", dims);
    return {"divisive_norm_forward", {[=, &t] {
              CALL(t.library, cudnnDivisiveNormalizationForward, t.handle, norm, CUDNN_DIVNORM_PRECOMPUTED_MEANS,
                   s.alpha, x.desc, x.data, means, temp, temp2, s.beta, y.desc, y.data);
            }}};
  }
  const Argument dy = t.input("dy", dims, {.data = "normal", .like = "x"}), dx = t.output("dx", dims);
  void* dmeans = centred ? t.output("dmeans", dims, {.like = "dx"}).data : nullptr;
  return {"divisive_norm_backward", {[=, &t] {
            CALL(t.library, cudnnDivisiveNormalizationBackward, t.handle, norm, CUDNN_DIVNORM_PRECOMPUTED_MEANS,
                 s.alpha, x.desc, x.data, means, dy.data, temp, temp2, s.beta, dx.desc, dx.data, dmeans);
          }}};
}

}  // namespace

Lines batch_norm_lines() { return {{"batch_norm", batch_norm}}; }
Lines local_norm_lines() { return {{"lrn", lrn}, {"divisive_norm", divisive_norm}}; }

}  // namespace tierdnn::tools
