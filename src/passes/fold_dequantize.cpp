#include "passes/dequantized.h"
#include "passes/rules.h"

namespace ulna::passes {

std::optional<Value> fold_dequantize(Rewriter& rewriter, const Node& node) {
  const std::optional<Value> x = integers_behind(rewriter, node.inputs[0]);
  if (!x || rewriter.type(*x).quantization.per_channel()) return std::nullopt;
  const std::optional<Value> weights = integers_behind(rewriter, node.inputs[1]);
  if (!weights) return std::nullopt;
  const TensorType& type = rewriter.type(*weights);
  if (size_of(type.dtype) != 1) return std::nullopt;
  if (type.quantization.per_channel()) {
    const auto* matmul = node.op.as<ops::MatMul>();
    const int output_axis = matmul && !matmul->transpose_b ? 1 : 0;
    if (type.quantization.axis() != output_axis || (matmul && type.rank() != 2)) {
      return std::nullopt;
    }
  }
  const Value sums = rewriter.add(product_giving(node.op, {DType::float32}), {*x, *weights});
  if (node.inputs.size() == 2) return sums;
  return rewriter.add(ops::Binary{ops::BinaryFn::add}, {sums, node.inputs[2]});
}

}  // namespace ulna::passes
