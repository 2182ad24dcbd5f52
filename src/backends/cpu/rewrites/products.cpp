#include "backends/cpu/layers/storage.h"
#include "backends/cpu/rewrites/rewrites.h"
#include "ops/quantized.h"
#include "passes/patterns.h"

namespace ulna::cpu {
namespace {

bool is_plain_byte(const TensorType& type) { return is_8_bit(type.dtype) && !type.quantization; }

/// Repeats each channel, so that a depthwise convolution has as many inputs as outputs.
Value repeat_channels(Rewriter& rewriter, Value x, int64_t times) {
  Shape shape = rewriter.shape(x);
  const Value repeated =
      rewriter.broadcast(rewriter.reshape(x, {shape.product(), 1}), {shape.product(), times});
  shape.back() *= times;
  return rewriter.reshape(repeated, shape);
}

/// The integer depthwise kernels give no 32-bit results, but float32 sums of a few small integers
/// are exact.
Value sum_in_floats(Rewriter& rewriter, ops::Conv op, std::vector<Value> inputs, DType result) {
  const Quantization& input = rewriter.type(inputs[0]).quantization;
  const Quantization& weights = rewriter.type(inputs[1]).quantization;
  std::vector<float> multipliers;
  std::vector<int32_t> zero_points;
  for (int64_t channel = 0; channel < op.groups; ++channel) {
    multipliers.push_back(ops::sum_multiplier(input.scale(), weights.scale(channel), 1));
    zero_points.push_back(weights.zero_point(channel));
  }
  inputs[0] = rewriter.relabel(inputs[0], {1, input.zero_point()});
  inputs[1] = rewriter.relabel(inputs[1], {std::vector<float>(op.groups, 1), zero_points, 0});
  for (Value& value : inputs) value = rewriter.convert(value, {DType::float32});
  op.result.reset();
  const Value sums = rewriter.add(op, std::move(inputs));
  if (result == DType::int32) return rewriter.convert(sums, {result});
  return rewriter.add(ops::Binary{ops::BinaryFn::mul},
                      {sums, rewriter.constant(Tensor::of({op.groups}, multipliers))});
}

std::optional<Value> normalize_depthwise(Rewriter& rewriter, ops::Conv op,
                                         std::vector<Value> inputs, const TensorType& output) {
  const TensorType& input = rewriter.type(inputs[0]);
  if (op.groups == 1 || op.groups != input.shape.back()) return std::nullopt;
  const int64_t multiplier = output.shape.back() / op.groups;
  if (multiplier > 1) {
    inputs[0] = repeat_channels(rewriter, inputs[0], multiplier);
    op.groups *= multiplier;
    return rewriter.add(op, std::move(inputs));
  }
  constexpr int64_t exact_taps = (1 << 24) / (255 * 255);
  const bool sums_in_floats = is_8_bit(input.dtype) && size_of(output.dtype) == 4 &&
                              inputs.size() == 2 &&
                              rewriter.type(inputs[1]).elements() <= exact_taps * op.groups;
  return sums_in_floats ? std::optional(sum_in_floats(rewriter, op, inputs, output.dtype))
                        : std::nullopt;
}

/// An integer matrix that is packed at run time must be [n, k], with k in whole groups.
std::optional<Value> normalize_integer_matmul(Rewriter& rewriter, ops::MatMul op,
                                              std::vector<Value> inputs) {
  const TensorType& right = rewriter.type(inputs[1]);
  if (right.dtype == DType::float32 || (rewriter.graph().constant(inputs[1]) && right.rank() == 2))
    return std::nullopt;
  const int64_t depth = rewriter.shape(inputs[0]).back();
  if (op.transpose_b && depth % 4 == 0 && right.quantization) return std::nullopt;
  if (!right.quantization) inputs[1] = rewriter.relabel(inputs[1], {1, 0});
  if (!std::exchange(op.transpose_b, true)) {
    inputs[1] = rewriter.transpose(inputs[1], passes::matrix_transposition(right.rank()));
  }
  for (size_t i = 0; i < 2 && depth % 4 != 0; ++i) {
    const Dims none = Dims::filled(rewriter.shape(inputs[i]).rank(), 0);
    Dims after = none;
    after.back() = 4 - depth % 4;
    inputs[i] = rewriter.add(ops::Pad{none, after}, {inputs[i]});
  }
  return rewriter.add(op, std::move(inputs));
}

}  // namespace

std::optional<Value> join_groups(Rewriter& rewriter, const Node& node, int64_t channels) {
  ops::Conv op = *node.op.as<ops::Conv>();
  const TensorType& weights = rewriter.type(node.inputs[1]);
  const int64_t outputs = weights.shape[0] / op.groups;
  const int64_t inputs = weights.shape.back();
  if (weights.dtype != DType::float32 || op.groups % 2 != 0 || inputs == 1 ||
      2 * outputs > channels)
    return std::nullopt;
  op.groups /= 2;
  const Value halves = rewriter.reshape(node.inputs[1], {op.groups, 2, -1, 1, inputs});
  const Value diagonal =
      rewriter.constant(Tensor::of({2, 1, 2, 1}, std::vector<float>{1, 0, 0, 1}));
  Shape joined = weights.shape;
  joined.back() *= 2;
  std::vector<Value> operands = node.inputs;
  operands[1] =
      rewriter.reshape(rewriter.add(ops::Binary{ops::BinaryFn::mul}, {halves, diagonal}), joined);
  return rewriter.add(op, std::move(operands));
}

std::optional<Value> normalize_product(Rewriter& rewriter, const Node& node) {
  if (!node.op.is<ops::Conv, ops::MatMul>()) return std::nullopt;
  std::vector<Value> inputs = node.inputs;
  if (is_plain_byte(rewriter.type(inputs[0]))) {
    inputs[0] = rewriter.relabel(inputs[0], {1, 0});
    return rewriter.add(node.op, std::move(inputs));
  }
  if (inputs.size() > 2 && !rewriter.graph().constant(inputs[2])) {
    inputs.pop_back();
    return rewriter.add(ops::Binary{ops::BinaryFn::add},
                        {rewriter.add(node.op, std::move(inputs)), node.inputs[2]});
  }
  if (const auto* conv = node.op.as<ops::Conv>()) {
    return normalize_depthwise(rewriter, *conv, std::move(inputs), rewriter.type(node.output()));
  }
  return normalize_integer_matmul(rewriter, *node.op.as<ops::MatMul>(), std::move(inputs));
}

}  // namespace ulna::cpu
