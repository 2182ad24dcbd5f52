// Activations, arithmetic, conversions and reductions.
#include <cmath>

#include "core/text.h"
#include "formats/armnn/layers.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"

namespace ulna::armnn {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::ReduceFn;
using ops::UnaryFn;

Results map(const Call& call, UnaryFn fn, float alpha = 0, float beta = 0) {
  const Value x = call.input(0);
  return {call.builder.add(ops::Unary{fn, alpha, beta, call.result_for(x)}, {x})};
}

/// Both as they are if a primitive takes them so, or else both as float32.
std::vector<Value> operands(const Call& call, size_t first, size_t second) {
  const TensorType& a = call.type(first);
  const TensorType& b = call.type(second);
  if (a.element() == b.element() || (a.quantization && b.quantization)) {
    return {call.input(first), call.input(second)};
  }
  return {to_float(call.builder, call.input(first)), to_float(call.builder, call.input(second))};
}

Results combine(const Call& call, BinaryFn fn, size_t second = 1) {
  const std::vector<Value> both = operands(call, 0, second);
  return {call.builder.add(ops::Binary{fn, call.result_for(both[0])}, both)};
}

template <BinaryFn fn>
Results arithmetic(const Call& call) {
  return combine(call, fn);
}

Results activation(const Call& call) {
  using enum ActivationFunction;
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<ActivationDescriptor>();
  const float a = descriptor.m_A;
  const float b = descriptor.m_B;
  const auto times = [&](Value x, float factor) {
    return binary(builder, BinaryFn::mul, x, factor);
  };
  switch (descriptor.m_Function) {
    case Sigmoid: return map(call, UnaryFn::sigmoid);
    case TanH:
      if (a == 1 && b == 1) return map(call, UnaryFn::tanh);
      return {times(unary(builder, UnaryFn::tanh, times(call.real(0), b)), a)};
    case Linear: return {binary(builder, BinaryFn::add, times(call.real(0), a), b)};
    case ReLu: return map(call, UnaryFn::clamp, 0, INFINITY);
    case BoundedReLu: return map(call, UnaryFn::clamp, std::min(a, b), a);
    case SoftReLu: return map(call, UnaryFn::softplus);
    case LeakyReLu: return map(call, UnaryFn::leaky_relu, a);
    case Abs: return map(call, UnaryFn::abs);
    case Sqrt: return map(call, UnaryFn::sqrt);
    case Square: return combine(call, BinaryFn::mul, 0);
    case Elu: return map(call, UnaryFn::elu, a);
    case HardSwish: return map(call, UnaryFn::hard_swish);
    case Gelu: return map(call, UnaryFn::gelu);
  }
  refuse_choice(static_cast<int>(descriptor.m_Function));
}

Results elementwise_unary(const Call& call) {
  return map(call,
             entry(functions::unary, call.descriptor<ElementwiseUnaryDescriptor>().m_Operation));
}

Results elementwise_binary(const Call& call) {
  return combine(
      call, entry(functions::binary, call.descriptor<ElementwiseBinaryDescriptor>().m_Operation));
}

Results round_down(const Call& call) { return map(call, UnaryFn::floor); }

Results comparison(const Call& call) {
  using enum ComparisonOperation;
  const ComparisonOperation operation = call.descriptor<ComparisonDescriptor>().m_Operation;
  const size_t first = operation == Greater || operation == GreaterOrEqual ? 1 : 0;
  return {call.builder.add(ops::Binary{entry(functions::comparison, operation)},
                           operands(call, first, 1 - first))};
}

Results logical_binary(const Call& call) {
  return combine(call,
                 entry(functions::logical, call.descriptor<LogicalBinaryDescriptor>().m_Operation));
}

/// The conversion to the output's type does the work.
Results pass_on(const Call& call) { return {call.input(0)}; }

/// It takes no notice of either side's quantisation.
Results cast(const Call& call) {
  return {call.builder.convert(call.builder.relabel(call.input(0), {}), {call.result().dtype})};
}

Results reduce_axes(const Call& call, ReduceFn fn, const std::vector<uint32_t>& given, bool keep) {
  const Shape& shape = call.shape(0);
  const std::vector<int64_t> listed(given.begin(), given.end());
  Dims axes = normalize_axes(listed, shape.rank());
  for (int axis = 0; given.empty() && axis < shape.rank(); ++axis) axes.push_back(axis);
  const Value x = call.input(0);
  if (axes.empty()) return {x};
  const bool picks = fn == ReduceFn::min || fn == ReduceFn::max;
  const Value y =
      call.builder.add(ops::Reduce{fn, axes, picks ? std::nullopt : call.result_for(x)}, {x});
  if (keep) return {y};
  return {
      call.builder.reshape(y, axes.rank() == shape.rank() ? Shape{1} : without_axes(shape, axes))};
}

Results mean(const Call& call) {
  const auto& descriptor = call.descriptor<MeanDescriptor>();
  return reduce_axes(call, ReduceFn::mean, descriptor.m_Axis, descriptor.m_KeepDims);
}

Results reduce(const Call& call) {
  const auto& descriptor = call.descriptor<ReduceDescriptor>();
  return reduce_axes(call, entry(functions::reduce, descriptor.m_ReduceOperation),
                     descriptor.m_vAxis, descriptor.m_KeepDims);
}

Results arg_min_max(const Call& call) {
  const auto& descriptor = call.descriptor<ArgMinMaxDescriptor>();
  const Shape& shape = call.shape(0);
  const ops::ArgReduce pick{
      descriptor.m_Function == ArgMinMaxFunction::Min ? ReduceFn::min : ReduceFn::max,
      normalize_axis(descriptor.m_Axis, shape.rank()),
      call.result().dtype == DType::int64 ? DType::int64 : DType::int32};
  return {call.builder.reshape(call.builder.add(pick, {call.input(0)}),
                               shape.rank() == 1 ? Shape{1} : without_axes(shape, {pick.axis}))};
}

template <bool log>
Results softmax(const Call& call) {
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<SoftmaxDescriptor>();
  const Value given =
      descriptor.m_Beta < 0 ? unary(builder, UnaryFn::neg, call.real(0)) : call.input(0);
  const Value x = swap_axes(builder, given, descriptor.m_Axis, -1);
  const Value y =
      builder.add(ops::Softmax{std::abs(descriptor.m_Beta), log, call.result_for(x)}, {x});
  return {swap_axes(builder, y, descriptor.m_Axis, -1)};
}

constexpr Rule rules[] = {
    {LayerType::Activation, activation},
    {LayerType::Addition, arithmetic<BinaryFn::add>},
    {LayerType::ArgMinMax, arg_min_max},
    {LayerType::Cast, cast, true},
    {LayerType::Comparison, comparison},
    {LayerType::ConvertFp16ToFp32, pass_on},
    {LayerType::ConvertFp32ToFp16, pass_on},
    {LayerType::Debug, pass_on, true},
    {LayerType::Dequantize, pass_on},
    {LayerType::Division, arithmetic<BinaryFn::div>},
    {LayerType::ElementwiseBinary, elementwise_binary},
    {LayerType::ElementwiseUnary, elementwise_unary},
    {LayerType::Floor, round_down},
    {LayerType::LogSoftmax, softmax<true>},
    {LayerType::LogicalBinary, logical_binary},
    {LayerType::Maximum, arithmetic<BinaryFn::max>},
    {LayerType::Mean, mean},
    {LayerType::MemCopy, pass_on, true},
    {LayerType::MemImport, pass_on, true},
    {LayerType::Minimum, arithmetic<BinaryFn::min>},
    {LayerType::Multiplication, arithmetic<BinaryFn::mul>},
    {LayerType::Prelu, arithmetic<BinaryFn::prelu>},
    {LayerType::Quantize, pass_on},
    {LayerType::Reduce, reduce},
    {LayerType::Softmax, softmax<false>},
    {LayerType::Subtraction, arithmetic<BinaryFn::sub>},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return rules; }

}  // namespace ulna::armnn
