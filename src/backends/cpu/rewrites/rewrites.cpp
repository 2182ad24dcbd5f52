#include "backends/cpu/rewrites/rewrites.h"

#include <algorithm>
#include <array>

#include "backends/cpu/layer.h"
#include "backends/cpu/layers/storage.h"
#include "ops/rules.h"
#include "ops/tabulate.h"
#include "passes/patterns.h"

namespace ulna::cpu {

Graph rewrite_for_kernels(Graph graph, const Target& target) {
  static constexpr std::array rules = {
      widen_half_floats,   untranspose_convolution,    flatten_window,
      normalize_product,   group_reduced_axes,         quantize_pooled_bytes,
      concatenate_padding, replace_quantized_function, widen_mask};
  const auto first_that_applies = [&](Rewriter& rewriter,
                                      const Node& node) -> std::optional<Value> {
    for (const auto rule : rules) {
      if (const std::optional<Value> replacement = rule(rewriter, node)) return replacement;
    }
    if (node.op.is<ops::Conv>()) return join_groups(rewriter, node, target.lanes() / 2);
    return target.threads > 1 ? reduce_rows_first(rewriter, node) : std::nullopt;
  };
  while (Rewriter::apply(graph, first_that_applies)) {
  }
  merge_narrow_siblings(graph, target.lanes());
  use_native_bytes(graph);
  return graph;
}

std::optional<Value> widen_half_floats(Rewriter& rewriter, const Node& node) {
  const DType dtype = rewriter.type(node.inputs[0]).dtype;
  if (!is_half_float(dtype) || !computes_reals(node.op)) return std::nullopt;
  std::vector<Value> inputs = node.inputs;
  for (Value& input : inputs) {
    if (rewriter.type(input).dtype == dtype) input = rewriter.convert(input, {DType::float32});
  }
  using namespace ops;  // NOLINT(google-build-using-namespace)
  const Op op = with_result<Conv, ConvTranspose, MatMul, Unary, Binary, Reduce, Softmax>(
                    node.op, {DType::float32})
                    .value_or(node.op);
  return rewriter.convert(rewriter.add(op, std::move(inputs)),
                          rewriter.type(node.output()).element());
}

std::optional<Value> group_reduced_axes(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<ops::Reduce>();
  if (!op || op->axes.empty()) return std::nullopt;
  const Shape& shape = rewriter.shape(node.inputs[0]);
  const int64_t results = rewriter.shape(node.output()).product();
  const int64_t length = shape.product() / results;
  const auto first = static_cast<int>(op->axes[0]);
  const auto end = static_cast<int>(op->axes.back() + 1);
  constexpr int64_t short_row = 16;
  const bool has_short_rows =
      shape.product(end, shape.rank()) == 1 && length < short_row && results >= short_row;
  if (length == 0 || (shape.product(first, end) == length && !has_short_rows)) return std::nullopt;

  Dims order = op->axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::find(op->axes, axis) == op->axes.end()) order.push_back(axis);
  }
  const Value matrix =
      rewriter.reshape(rewriter.transpose(node.inputs[0], order), {length, results});
  const Value reduced = rewriter.add(ops::Reduce{op->fn, {0}, op->result}, {matrix});
  return rewriter.reshape(reduced, rewriter.shape(node.output()));
}

std::optional<Value> reduce_rows_first(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<ops::Reduce>();
  const TensorType& result = rewriter.type(node.output());
  if (!op || op->axes.empty() || result.dtype != DType::float32) return std::nullopt;
  const bool takes_all = result.elements() == 1;
  const Value x = takes_all ? passes::before_reshapes(rewriter, node.inputs[0]) : node.inputs[0];
  const TensorType& input = rewriter.type(x);
  constexpr size_t least_bytes = 64 << 10;
  constexpr size_t least_row_bytes = 1024;
  const int64_t rows = row_count(input.shape);
  if (input.dtype != DType::float32 || input.bytes() < least_bytes || rows == 1 ||
      input.bytes() < rows * least_row_bytes)
    return std::nullopt;
  Dims across;
  Dims within;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input.shape[axis] > 1 && (takes_all || std::ranges::count(op->axes, axis) > 0))
      (axis < row_axes(input.shape) ? across : within).push_back(axis);
  }
  if (across.empty() || within.empty()) return std::nullopt;
  const Value partial = rewriter.add(ops::Reduce{op->fn, within}, {x});
  return rewriter.reshape(rewriter.add(ops::Reduce{op->fn, across}, {partial}), result.shape);
}

std::optional<Value> quantize_pooled_bytes(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<ops::Pool>();
  const TensorType& type = rewriter.type(node.output());
  if (!op || op->fn != ops::PoolFn::max || !is_8_bit(type.dtype) || type.quantization)
    return std::nullopt;
  return rewriter.relabel(rewriter.add(node.op, {rewriter.relabel(node.inputs[0], {1, 0})}), {});
}

std::optional<Value> widen_mask(Rewriter& rewriter, const Node& node) {
  if (!node.op.is<ops::Attention>() || node.inputs.size() < 4) return std::nullopt;
  const Shape& keys = rewriter.shape(node.inputs[1]);
  std::vector<Value> inputs = node.inputs;
  for (Value& mask : std::span(inputs).subspan(3)) {
    mask = rewriter.broadcast(mask,
                              ops::broadcast_shapes(rewriter.shape(mask), {keys[keys.rank() - 2]}));
  }
  if (inputs == node.inputs) return std::nullopt;
  return rewriter.add(node.op, std::move(inputs));
}

std::optional<Value> concatenate_padding(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<ops::Pad>();
  if (!op) return std::nullopt;
  Value padded = node.inputs[0];
  const Value filler = node.inputs.size() > 1
                           ? rewriter.reshape(node.inputs[1], {})
                           : rewriter.convert(rewriter.constant(Tensor::scalar(0.0F)),
                                              rewriter.type(padded).element());
  const int64_t edge = op->mode == ops::PadMode::reflect ? 1 : 0;
  for (int axis = op->before.rank() - 1; axis >= 0; --axis) {
    const auto margin = [&](int64_t count, int64_t mirror_start) {
      if (op->mode != ops::PadMode::constant)
        return rewriter.slice(padded, axis, {mirror_start, count, -1});
      Shape shape = rewriter.shape(padded);
      shape[axis] = count;
      return rewriter.broadcast(filler, shape);
    };
    std::vector<Value> pieces;
    if (op->before[axis] > 0)
      pieces.push_back(margin(op->before[axis], op->before[axis] - 1 + edge));
    pieces.push_back(padded);
    if (op->after[axis] > 0)
      pieces.push_back(margin(op->after[axis], rewriter.shape(padded)[axis] - 1 - edge));
    if (pieces.size() > 1) padded = rewriter.add(ops::Concat{axis}, std::move(pieces));
  }
  return padded;
}

std::optional<Value> replace_quantized_function(Rewriter& rewriter, const Node& node) {
  const TensorType& input = rewriter.type(node.inputs[0]);
  const TensorType& output = rewriter.type(node.output());
  if (!input.quantization || input.quantization.per_channel() || size_of(input.dtype) > 2)
    return std::nullopt;
  if (node.op.is<ops::Binary>() && output.dtype == DType::boolean) {
    return rewriter.add(node.op, {rewriter.convert(node.inputs[0], {DType::float32}),
                                  rewriter.convert(node.inputs[1], {DType::float32})});
  }
  const auto* unary = node.op.as<ops::Unary>();
  if (!unary || (unary->fn == ops::UnaryFn::clamp && input == output)) return std::nullopt;
  const Value table = rewriter.add(node.op, {rewriter.constant(ops::every_value(input.element()))});
  return rewriter.add(ops::Table{}, {node.inputs[0], table});
}

}  // namespace ulna::cpu
