/// @file
/// Problem lines for arithmetic on whole tensors.
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {

Work add(Trial& t) {
  const Scalars s(t);
  const Argument a = t.input("a", t.line.integers("a"), {.written = t.in_place()});
  const Argument c = t.output_over(a, "c", t.line.integers("x"));
  return {"add",
          {[=, &t] { CALL(t.library, cudnnAddTensor, t.handle, s.alpha, a.desc, a.data, s.beta, c.desc, c.data); }}};
}

}  // namespace tierdnn::tools
