#include "formats/armnn/expand.h"

#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/values.h"
#include "graph/rewriter.h"

namespace ulna::armnn {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::UnaryFn;

std::optional<Value> expand_unary(Builder& builder, const ops::Unary& op, Value given) {
  if (op.fn != UnaryFn::silu && op.fn != UnaryFn::gelu_tanh) return std::nullopt;
  const Value x = to_float(builder, given);
  Value gate = x;
  if (op.fn == UnaryFn::gelu_tanh) {
    // (1 + tanh(u)) / 2 is sigmoid(2 * u).
    const double slope = 2 * std::sqrt(2 / std::numbers::pi);
    gate = binary(builder, BinaryFn::mul, binary(builder, BinaryFn::mul, x, x), 0.044715 * slope);
    gate = binary(builder, BinaryFn::mul, x, binary(builder, BinaryFn::add, gate, slope));
  }
  return builder.convert(binary(builder, BinaryFn::mul, x, unary(builder, UnaryFn::sigmoid, gate)),
                         op.result.value_or(builder.type(given).element()));
}

/// An integer quotient is one too large where the remainder's sign is not the divisor's.
Value expand_floor_div(Builder& builder, Value a, Value b) {
  const Value quotient = binary(builder, BinaryFn::div, a, b);
  const ElementType element = builder.type(a).element();
  if (is_float(element.dtype)) return unary(builder, UnaryFn::floor, quotient);
  const Value rest = binary(builder, BinaryFn::sub, a, binary(builder, BinaryFn::mul, quotient, b));
  const Value signs_differ =
      binary(builder, BinaryFn::not_equal, binary(builder, BinaryFn::less, rest, 0),
             binary(builder, BinaryFn::less, b, 0));
  const Value too_large = binary(builder, BinaryFn::logical_and, signs_differ,
                                 binary(builder, BinaryFn::not_equal, rest, 0));
  return binary(builder, BinaryFn::sub, quotient, builder.convert(too_large, element));
}

Value expand_normalize(Builder& builder, const ops::Normalize& op, std::span<const Value> inputs) {
  Value x = inputs[0];
  const ops::Reduce mean{ops::ReduceFn::mean, {builder.shape(x).rank() - 1}};
  if (op.subtract_mean) x = binary(builder, BinaryFn::sub, x, builder.add(mean, {x}));
  const Value variance = builder.add(mean, {binary(builder, BinaryFn::mul, x, x)});
  x = binary(builder, BinaryFn::mul, x,
             unary(builder, UnaryFn::rsqrt, binary(builder, BinaryFn::add, variance, op.epsilon)));
  if (inputs.size() > 1) x = binary(builder, BinaryFn::mul, x, inputs[1]);
  return inputs.size() > 2 ? binary(builder, BinaryFn::add, x, inputs[2]) : x;
}

Value expand_attention(Builder& builder, const ops::Attention& op, std::span<const Value> inputs) {
  Value scores = builder.add(ops::MatMul{true}, {inputs[0], inputs[1]});
  scores = binary(builder, BinaryFn::mul, scores, op.scale);
  if (inputs.size() > 3) scores = binary(builder, BinaryFn::add, scores, inputs[3]);
  return builder.add(ops::MatMul{}, {builder.add(ops::Softmax{}, {scores}), inputs[2]});
}

/// Some of the output channels of a convolution's weights or bias.
Value some_outputs(Builder& builder, Value tensor, int64_t first, int64_t count) {
  Quantization quantization = builder.type(tensor).quantization;
  if (quantization.per_channel()) {
    const auto scales = quantization.scales().subspan(first, count);
    const auto zero_points = quantization.zero_points().subspan(first, count);
    quantization = {{scales.begin(), scales.end()}, {zero_points.begin(), zero_points.end()}, 0};
  }
  return builder.relabel(builder.slice(builder.relabel(tensor, {}), 0, {first, count}),
                         quantization);
}

std::optional<Value> expand_groups(Builder& builder, ops::Conv op, std::span<const Value> inputs) {
  const Shape& shape = builder.shape(inputs[0]);
  if (op.groups == 1 || (op.groups == shape.back() && shape.rank() <= 4)) return std::nullopt;
  const int64_t outputs = builder.shape(inputs[1])[0] / op.groups;
  std::vector<Value> parts = split_evenly(builder, inputs[0], -1, std::exchange(op.groups, 1));
  for (int64_t group = 0; Value & part : parts) {
    std::vector<Value> operands = {part};
    for (const Value tensor : inputs.subspan(1)) {
      operands.push_back(some_outputs(builder, tensor, group * outputs, outputs));
    }
    part = builder.add(op, operands);
    ++group;
  }
  return builder.add(ops::Concat{shape.rank() - 1}, parts);
}

std::optional<Value> expand(Rewriter& builder, const Node& node) {
  const std::vector<Value> inputs = node.inputs;
  const Op op = node.op;
  if (const auto* map = op.as<ops::Unary>()) return expand_unary(builder, *map, inputs[0]);
  if (const auto* conv = op.as<ops::Conv>()) return expand_groups(builder, *conv, inputs);
  if (const auto* norm = op.as<ops::Normalize>()) return expand_normalize(builder, *norm, inputs);
  if (const auto* attention = op.as<ops::Attention>(); attention && !attention->zero_nan_weights) {
    return expand_attention(builder, *attention, inputs);
  }
  if (op == Op(ops::Binary{BinaryFn::floor_div}) && !builder.type(inputs[0]).quantization) {
    return expand_floor_div(builder, inputs[0], inputs[1]);
  }
  if (op.is<ops::MatMul>() && inputs.size() == 3 && builder.shape(inputs[1]).rank() > 2 &&
      is_float(builder.type(inputs[0]).dtype)) {
    return binary(builder, BinaryFn::add, builder.add(op, {inputs[0], inputs[1]}), inputs[2]);
  }
  return std::nullopt;
}

/// The Copy with no axis of length one, and with neighbours that run on from each other joined.
ops::Copy compacted(const ops::Copy& copy) {
  ops::Copy compact{.offset = copy.offset};
  for (int axis = 0; axis < copy.shape.rank(); ++axis) {
    const int64_t length = copy.shape[axis];
    if (length == 1) continue;
    if (!compact.shape.empty() && compact.strides.back() == length * copy.strides[axis]) {
      compact.shape.back() *= length;
      compact.strides.back() = copy.strides[axis];
    } else {
      compact.shape.push_back(length);
      compact.strides.push_back(copy.strides[axis]);
    }
  }
  return compact;
}

/// Succeeds if each axis of the Copy stays within an axis of `view` that no other uses.
std::optional<CopySteps> steps_in_view(const ops::Copy& copy, const Shape& view) {
  const Dims dense = dense_strides(view);
  CopySteps steps{view};
  for (int axis = 0; axis < view.rank(); ++axis) {
    steps.slice.push_back({copy.offset / dense[axis] % view[axis], 1});
  }
  for (int axis = 0; axis < copy.shape.rank(); ++axis) {
    const int64_t count = copy.shape[axis];
    const int64_t stride = copy.strides[axis];
    steps.shape.push_back(stride == 0 ? 1 : count);
    steps.repeats.push_back(stride == 0 ? count : 1);
    if (stride == 0) continue;
    int along = 0;
    while (dense[along] > std::abs(stride)) ++along;
    Stride& part = steps.slice[along];
    const int64_t last = part.start + (count - 1) * stride / dense[along];
    if (stride % dense[along] != 0 || part.count > 1 || last < 0 || last >= view[along]) return {};
    part = {part.start, count, stride / dense[along]};
    steps.order.push_back(along);
  }
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (steps.slice[axis].count == 1) {
      steps.order.insert(std::min(axis, steps.order.rank()), axis);
    }
  }
  if (steps.shape.empty()) steps.shape = steps.repeats = {1};
  return steps;
}

/// The view with an axis for each of the Copy's strides, where they nest.
Shape view_of_strides(const ops::Copy& copy, int64_t elements) {
  std::vector<int64_t> strides = {1};
  for (const int64_t stride : copy.strides) strides.push_back(std::abs(stride));
  std::ranges::sort(strides, std::greater{});
  Shape view;
  for (const int64_t stride : strides) {
    if (stride == 0 || stride == elements || elements % stride != 0) continue;
    view.push_back(std::exchange(elements, stride) / stride);
  }
  return view.empty() ? Shape{1} : view;
}

}  // namespace

void expand_for_layers(Graph& graph) { Rewriter::apply(graph, expand); }

CopySteps steps_of(const ops::Copy& copy, const Shape& input) {
  const ops::Copy compact = compacted(copy);
  if (const auto steps = steps_in_view(compact, view_of_strides(compact, input.product()))) {
    return *steps;
  }
  if (const auto steps = input.empty() ? std::nullopt : steps_in_view(copy, input)) return *steps;
  fail("it is no slice, transpose or broadcast");
}

}  // namespace ulna::armnn
