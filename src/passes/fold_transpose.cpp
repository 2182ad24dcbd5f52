#include "passes/copies.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {

std::optional<Value> fold_transpose(Rewriter& rewriter, const Node& node) {
  const auto* matmul = node.op.as<ops::MatMul>();
  const Value b = node.inputs[1];
  const Value copied = before_reshapes(rewriter, b);
  const auto copy = rewriter.match<ops::Copy>(copied);
  if (!copy || matmul->transpose_b || !rewriter.used_once(b) || !rewriter.used_once(copied)) {
    return std::nullopt;
  }
  const Shape& shape = rewriter.shape(b);
  const std::optional<ops::Copy> view = compose(copy->op, plain_copy(shape));
  if (!view || view->shape != shape || view->strides[shape.rank() - 2] != 1) return std::nullopt;
  std::vector<Value> inputs(node.inputs.begin(), node.inputs.end());
  inputs[1] = rewriter.transpose(b, matrix_transposition(shape.rank()));
  return rewriter.add(ops::MatMul{true, matmul->result}, std::move(inputs));
}

}  // namespace ulna::passes
