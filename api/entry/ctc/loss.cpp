/// @file
/// The CTC loss's three calls. They differ in where the targets are, and in how they lie there.
#include <climits>

#include "api/contract/problems/ctc.hpp"
#include "api/entry/ctc/descriptor.hpp"
#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"
#include "api/runtime/staging.hpp"

using namespace tierdnn;

namespace {

/// Without its targets. In every call the tensors are named as in a problem line.
CtcLoss ctc_of(cudnnLossNormalizationMode_t normMode, cudnnTensorDescriptor_t xDesc, const void* x, void* costs,
               bool with_gradient, cudnnTensorDescriptor_t dxDesc, void* dx) {
  require_enumerator(normMode, CUDNN_LOSS_NORMALIZATION_SOFTMAX, "normMode");
  CtcLoss p{.softmax = normMode == CUDNN_LOSS_NORMALIZATION_SOFTMAX, .x = bind("x", xDesc, x)};
  p.costs = packed("costs", wide_type(p.x.type), {p.N()}, costs);
  if (with_gradient) p.dx = bind("dx", dxDesc, dx);
  require_valid(p);
  return p;
}

const CtcSettings& ctc_settings(cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t ctcLossDesc) {
  require_enumerator(algo, CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC, "algo");
  return settings_of(ctcLossDesc, "ctcLoss");
}

void bind_targets(CtcLoss& p, std::int64_t label_count, const int* labels, const int* label_lengths,
                  const int* input_lengths) {
  require_support(label_count <= INT_MAX, "the targets have {} labels, which is past the limit of 2^31", label_count);
  if (label_count > 0) p.labels = packed("labels", CUDNN_DATA_INT32, {static_cast<int>(label_count)}, labels);
  p.label_lengths = packed("labelLengths", CUDNN_DATA_INT32, {p.N()}, label_lengths);
  p.input_lengths = packed("inputLengths", CUDNN_DATA_INT32, {p.N()}, input_lengths);
}

/// Unlike most operations, this one has no rung on a GPU that does without a workspace.
void dispatch_ctc(Handle& handle, const CtcLoss& p, Workspace workspace, std::size_t bytes_taken = 0) {
  workspace = aligned_part(workspace);
  const std::size_t needed = plan_for_query(handle, p, {}, workspace.bytes)->workspace_bytes;
  require_room("workspace", bytes_taken + workspace.bytes, bytes_taken + needed);
  dispatch(static_cast<cudnnHandle_t>(&handle), p, workspace);
}

bool computes_on_gpu(Handle& handle) { return !handle.dry_run && handle.device().properties().is_gpu; }

/// How many concatenated labels there are. Only a call that copies them needs to know, and such a call waits anyway.
/// For any other, one stands for all.
std::int64_t count_labels(Handle& handle, int N, const int* labels, const int* labelLengths) {
  REQUIRE_NON_NULL(labelLengths);
  const bool stay_put =
      computes_on_gpu(handle) && labels != nullptr &&
      (handle.gpu()->capturing(handle.stream) || (handle.gpu()->owns(labels) && !handle.verifier.is_on()));
  if (stay_put || handle.dry_run) return 1;

  std::vector<int> lengths(N);
  copy_now(handle, lengths.data(), labelLengths, N * sizeof(int));
  std::int64_t count = 0;
  for (const int length : lengths) count += std::max(length, 0);
  return count;
}

/// Checks the host's lengths, and gives the longest target's.
int longest_target(const CtcLoss& p, const int* labelLengths, const int* inputLengths) {
  REQUIRE_NON_NULL(labelLengths, inputLengths);
  for (int n = 0; n < p.N(); ++n) {
    require(labelLengths[n] >= 0, "labelLengths[{}] is {}, but must be 0 or more", n, labelLengths[n]);
    require(inputLengths[n] >= 0 && inputLengths[n] <= p.T(), "inputLengths[{}] is {}, but must be 0 to {}", n,
            inputLengths[n], p.T());
  }
  return *std::max_element(labelLengths, labelLengths + p.N());
}

/// The host's targets travel as one table, at the head of the workspace: both kinds of lengths, then padded labels.
std::size_t table_bytes(const CtcLoss& p) {
  const std::size_t bytes = (p.longest + std::size_t{2}) * p.N() * sizeof(int);
  return simt::divide_up(bytes, simt::allocation_alignment) * simt::allocation_alignment;
}

void bind_table(CtcLoss& p, const int* table) {
  const std::int64_t N = p.N();
  bind_targets(p, N * p.longest, table + 2 * N, table, table + N);
}

std::vector<int> table_of(const CtcLoss& p, const int* labels, const int* label_lengths, const int* input_lengths) {
  require(labels != nullptr || p.longest == 0, "labels is null");
  std::vector<int> table(label_lengths, label_lengths + p.N());
  table.insert(table.end(), input_lengths, input_lengths + p.N());
  for (int n = 0; n < p.N(); ++n) {
    for (int j = 0; j < label_lengths[n]; ++j, ++labels) {
      require(is_label(p, *labels), "label {} of sequence {} is {}, but must be 1 to {}, since 0 is the blank", j, n,
              *labels, p.C() - 1);
      table.push_back(*labels);
    }
    table.resize(table.size() + p.longest - label_lengths[n]);
  }
  return table;
}

}  // namespace

cudnnStatus_t tierdnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, int longest,
                                             cudnnTensorDescriptor_t dxDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    CtcLoss p = ctc_of(CUDNN_LOSS_NORMALIZATION_SOFTMAX, xDesc, nullptr, nullptr, dxDesc != nullptr, dxDesc, nullptr);
    p.longest = longest;
    *bytes = workspace_for(*handle, p);
  });
}

cudnnStatus_t tierdnnCTCLoss(cudnnHandle_t handle, cudnnLossNormalizationMode_t normMode, int blank,
                             cudnnTensorDescriptor_t xDesc, const void* x, int longest, const int* labels,
                             const int* labelLengths, const int* inputLengths, void* workspace, size_t workspaceBytes,
                             void* costs, cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    CtcLoss p = ctc_of(normMode, xDesc, x, costs, dx != nullptr, dxDesc, dx);
    p.blank = blank;
    p.longest = longest;
    bind_targets(p, std::int64_t{longest} * p.N(), labels, labelLengths, inputLengths);
    dispatch_ctc(handle_of(handle), p, {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnGetCTCLossWorkspaceSize_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algo,
                                              cudnnCTCLossDescriptor_t ctcLossDesc, cudnnTensorDescriptor_t probsDesc,
                                              cudnnTensorDescriptor_t gradientsDesc, size_t* sizeInBytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, probsDesc, sizeInBytes);
    const CtcSettings& settings = ctc_settings(algo, ctcLossDesc);
    CtcLoss p =
        ctc_of(settings.normalization, probsDesc, nullptr, nullptr, gradientsDesc != nullptr, gradientsDesc, nullptr);
    p.longest = settings.longest_or_usual();
    *sizeInBytes = workspace_for(*handle, p);
  });
}

cudnnStatus_t cudnnCTCLoss_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t ctcLossDesc,
                              cudnnTensorDescriptor_t probsDesc, const void* probs, const int labels[],
                              const int labelLengths[], const int inputLengths[], void* costs,
                              cudnnTensorDescriptor_t gradientsDesc, void* gradients, size_t workSpaceSizeInBytes,
                              void* workspace) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, probsDesc, probs);
    const CtcSettings& settings = ctc_settings(algo, ctcLossDesc);
    CtcLoss p = ctc_of(settings.normalization, probsDesc, probs, costs, gradients != nullptr, gradientsDesc, gradients);
    p.longest = settings.longest_or_usual();
    p.concatenated = p.zero_infinity = true;
    bind_targets(p, count_labels(*handle, p.N(), labels, labelLengths), labels, labelLengths, inputLengths);
    dispatch_ctc(*handle, p, {workspace, workSpaceSizeInBytes});
  });
}

cudnnStatus_t cudnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t probsDesc,
                                           cudnnTensorDescriptor_t gradientsDesc, const int*, const int* labelLengths,
                                           const int* inputLengths, cudnnCTCLossAlgo_t algo,
                                           cudnnCTCLossDescriptor_t ctcLossDesc, size_t* sizeInBytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, probsDesc, sizeInBytes);
    CtcLoss p = ctc_of(ctc_settings(algo, ctcLossDesc).normalization, probsDesc, nullptr, nullptr,
                       gradientsDesc != nullptr, gradientsDesc, nullptr);
    p.longest = longest_target(p, labelLengths, inputLengths);
    *sizeInBytes = table_bytes(p) + workspace_for(*handle, p);
  });
}

cudnnStatus_t cudnnCTCLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t probsDesc, const void* probs,
                           const int hostLabels[], const int hostLabelLengths[], const int hostInputLengths[],
                           void* costs, cudnnTensorDescriptor_t gradientsDesc, void* gradients, cudnnCTCLossAlgo_t algo,
                           cudnnCTCLossDescriptor_t ctcLossDesc, void* workspace, size_t workSpaceSizeInBytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, probsDesc, probs, workspace);
    CtcLoss p = ctc_of(ctc_settings(algo, ctcLossDesc).normalization, probsDesc, probs, costs, gradients != nullptr,
                       gradientsDesc, gradients);
    p.longest = longest_target(p, hostLabelLengths, hostInputLengths);
    p.zero_infinity = true;
    const Workspace room = aligned_part({workspace, workSpaceSizeInBytes});
    const std::size_t head = table_bytes(p);
    require_room("workspace", room.bytes, head);
    const std::vector<int> table = table_of(p, hostLabels, hostLabelLengths, hostInputLengths);

    // Staging would allocate and wait. CUDA has read pageable memory by the time that this copy returns.
    const bool uploads = computes_on_gpu(*handle) && handle->gpu()->owns(room.data);
    if (uploads) {
      handle->forbid_capture("a CTC loss whose labels are on the host");
      handle->gpu()->copy(handle->stream, room.data, table.data(), {table.size() * sizeof(int)});
    }
    bind_table(p, uploads ? static_cast<const int*>(room.data) : table.data());
    dispatch_ctc(*handle, p, {static_cast<std::byte*>(room.data) + head, room.bytes - head}, head);
  });
}
