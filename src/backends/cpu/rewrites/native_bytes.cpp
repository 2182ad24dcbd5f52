#include <algorithm>
#include <unordered_map>

#include "backends/cpu/layers/storage.h"
#include "backends/cpu/rewrites/rewrites.h"

namespace ulna::cpu {
namespace {

bool is_foreign(const TensorType& type) {
  return is_8_bit(type.dtype) && type.dtype != byte_dtype && type.quantization &&
         !type.quantization.per_channel();
}

ElementType native(const TensorType& type) {
  if (!is_foreign(type)) return type.element();
  const int32_t shift = byte_dtype == DType::uint8 ? 128 : -128;
  return {byte_dtype, {type.quantization.scale(), type.quantization.zero_point() + shift}};
}

/// The primitive that gives `result`, for those that see only real values or their order.
std::optional<Op> shifted(const Op& op, const ElementType& result) {
  using namespace ops;  // NOLINT(google-build-using-namespace)
  if (op.is<Convert>()) return Convert{result};
  const auto* cast = op.as<Bitcast>();
  if (cast && is_foreign(cast->to)) return Bitcast{cast->to.with_element(result)};
  if (op.is<Table, Select, Pool, Resize, ArgReduce, Reshape, Copy, Concat, Gather, GatherNd>())
    return op;
  return with_result<Conv, MatMul, Unary, Binary, Reduce, Softmax>(op, result);
}

}  // namespace

// Each node converts its inputs, and converts its result back. Between two such nodes the
// conversions cancel, so they remain only at the graph's borders.
void use_native_bytes(Graph& graph) {
  std::unordered_map<int32_t, Value> natives;
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<Value> {
    const TensorType& output = rewriter.type(node.output());
    std::vector<Value> inputs = node.inputs;
    // Only a change of quantisation commutes with the shift.
    if (node.op.is<ops::Bitcast>() && !is_foreign(rewriter.type(inputs[0]))) return std::nullopt;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorType& type = rewriter.type(inputs[i]);
      if (!is_foreign(type) || !shifted(node.op, {})) continue;
      const bool is_weights =
          i == 1 && rewriter.graph().constant(inputs[i]) &&
          (node.op.is<ops::Conv>() || (node.op.is<ops::MatMul>() && type.rank() == 2));
      if (is_weights) continue;
      const auto [entry, is_new] = natives.try_emplace(inputs[i].id);
      if (is_new) entry->second = rewriter.convert(inputs[i], native(type));
      inputs[i] = entry->second;
    }
    if (inputs == node.inputs && !is_foreign(output)) return std::nullopt;
    const std::optional<Op> op = shifted(node.op, native(output));
    if (!op) return std::nullopt;

    const bool changes_nothing =
        node.op.is<ops::Convert>() && rewriter.type(inputs[0]).element() == native(output);
    const Value result = changes_nothing ? inputs[0] : rewriter.add(*op, std::move(inputs));
    const Value restored = rewriter.convert(result, output.element());
    if (restored != result) natives[restored.id] = result;
    return restored;
  });
}

}  // namespace ulna::cpu
