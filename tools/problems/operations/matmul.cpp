/// @file
/// The problem lines for matmul, and for its epilogue's backward pass.
#include <algorithm>
#include <climits>

#include "tools/common/bad_input.hpp"
#include "tools/problems/operations.hpp"
#include "tools/problems/operations/epilogue.hpp"

namespace tierdnn::tools {
namespace {

/// One size or two, as two.
Dims batch_in(const Line& line, const std::string& key, const Dims& fallback) {
  if (!line.has(key)) return fallback;
  const Dims batch = line.integers(key);
  if (batch.size() > 2) reject("{} has {} sizes, but takes one or two", key, batch.size());
  return {batch.size() == 2 ? batch[0] : 1, batch.back()};
}

/// Column-major if `transpose` names the matrix, with each row or column padded to a multiple of `align` elements.
Trial::Options storage_of(const Line& line, char matrix, const Dims& dims) {
  const std::string named = line.word("transpose", {"none", "a", "b", "c", "ab", "ac", "bc", "abc"}, "none");
  const bool transposed = named.find(matrix) != std::string::npos;
  const int align = line.integer("align", 1);
  if (align < 1) reject("align is {}, but must be at least 1", align);
  if (!transposed && align == 1) return {};

  count_of(dims);
  const std::int64_t pitch = (std::int64_t{dims[transposed ? 2 : 3]} + align - 1) / align * align;
  const std::int64_t whole = pitch * dims[transposed ? 3 : 2];
  const auto stride = [](std::int64_t elements) { return static_cast<int>(std::min<std::int64_t>(elements, INT_MAX)); };
  return {.strides = {stride(whole * dims[1]), stride(whole), transposed ? 1 : stride(pitch),
                      transposed ? stride(pitch) : 1}};
}

Work matmul_line(Trial& t) {
  const int m = t.line.integer("m"), n = t.line.integer("n"), k = t.line.integer("k");
  const Dims batch = batch_in(t.line, "batch", {1, 1});
  const Dims a_batch = batch_in(t.line, "a.batch", batch), b_batch = batch_in(t.line, "b.batch", batch);
  const Dims a_dims{a_batch[0], a_batch[1], m, k}, b_dims{b_batch[0], b_batch[1], k, n},
      c_dims{batch[0], batch[1], m, n};
  const Argument a = t.input("a", a_dims, storage_of(t.line, 'a', a_dims));
  const Argument b = t.input("b", b_dims, storage_of(t.line, 'b', b_dims));
  const LineEpilogue then(t, "c", c_dims, {1, 1, 1, n}, storage_of(t.line, 'c', c_dims));
  const cudnnMathType_t math = math_type(t);

  const auto plan = [=, &t]() -> Work::Ways {
    const tierdnnEpilogue_t asked = then.get();
    std::size_t bytes = 0;
    CALL(t.library, tierdnnGetMatmulWorkspaceSize, t.handle, math, a.desc, b.desc, &asked, then.result.desc, &bytes);
    return {[=, &t, workspace = t.scratch(bytes)] {
      const tierdnnEpilogue_t epilogue = then.get();
      CALL(t.library, tierdnnMatmul, t.handle, math, a.desc, a.data, b.desc, b.data, &epilogue, workspace.data,
           workspace.bytes, then.result.desc, then.result.data);
    }};
  };
  return {"matmul", plan(), 2.0 * static_cast<double>(count_of(c_dims)) * k, tf32_tolerance(t), plan};
}

Work bias_activation_backward_line(Trial& t) {
  const Dims dims{t.line.integer("m"), t.line.integer("n")};
  cudnnActivationDescriptor_t f = activation_descriptor(t, "mode");
  const Argument dy = t.input("dy", dims, {.written = t.in_place()});
  const Argument z = t.line.word("mode", activation_names) == "identity" ? Argument{} : t.input("z", dims);
  const Argument dz = t.line.flag("only_bias") ? Argument{} : t.output_over(dy, "dz", dims);
  const Argument dbias = t.output("dbias", {1, dims[1]});
  return {"bias_activation_backward", {[=, &t] {
            CALL(t.library, tierdnnBiasActivationBackward, t.handle, f, z.desc, z.data, dy.desc, dy.data, dz.desc,
                 dz.data, dbias.desc, dbias.data);
          }}};
}

}  // namespace

Lines matmul_lines() { return {{"matmul", matmul_line}, {"bias_activation_backward", bias_activation_backward_line}}; }

}  // namespace tierdnn::tools
