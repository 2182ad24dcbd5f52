// Operators that ONNX Runtime's optimiser leaves in the models that it saves.
#include <cmath>

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/onnx/operators/products.h"
#include "formats/onnx/operators/reals.h"
#include "formats/onnx/operators/windows.h"

namespace ulna::onnx {
namespace {

using namespace lowering;

template <ops::UnaryFn fn>
Results biased_activation(const Operation& op) {
  const Value x = plus(op.builder, wide_input(op, 0), optional_wide_input(op, 1));
  return {like_input(op, unary(op.builder, fn, x))};
}

Results quick_gelu(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = wide_input(op, 0);
  const Value gate = unary(builder, ops::UnaryFn::sigmoid,
                           scaled(builder, x, op.attributes.real("alpha", 1.702F)));
  return {like_input(op, binary(builder, ops::BinaryFn::mul, x, gate))};
}

Value fused_activation(const Operation& op, Value x) {
  enum : uint8_t { none, relu, sigmoid, tanh, leaky_relu, clip, hard_sigmoid };
  const size_t kind = op.attributes.choice(
      "activation", {"", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "Clip", "HardSigmoid"});
  const auto given = op.attributes.reals("activation_params");
  const auto parameter = [&](size_t index) {
    require(index < given.size(), "the activation needs more than its {} activation_params",
            given.size());
    return given[index];
  };
  Builder& builder = op.builder;
  switch (kind) {
    case relu: return builder.clamp(x, 0, INFINITY);
    case sigmoid: return unary(builder, ops::UnaryFn::sigmoid, x);
    case tanh: return unary(builder, ops::UnaryFn::tanh, x);
    case leaky_relu: return builder.add(ops::Unary{ops::UnaryFn::leaky_relu, parameter(0)}, {x});
    case clip: return builder.clamp(x, parameter(0), parameter(1));
    case hard_sigmoid:
      return builder.clamp(
          binary(builder, ops::BinaryFn::add, scaled(builder, x, parameter(0)), parameter(1)), 0,
          1);
    default: return x;
  }
}

Results fused_conv(const Operation& op) {
  Builder& builder = op.builder;
  std::vector<Value> inputs = {channels_last(builder, wide_input(op, 0)),
                               channels_last(builder, wide_input(op, 1))};
  if (op.has_input(2)) inputs.push_back(wide_input(op, 2));
  const Value y = channels_first(builder, builder.add(read_conv(op, inputs[0], inputs[1]), inputs));
  return {like_input(op, fused_activation(op, plus(builder, y, optional_wide_input(op, 3))))};
}

Results fused_matmul(const Operation& op) {
  Builder& builder = op.builder;
  const auto operand = [&](size_t index, const char* batch_flag, const char* flag) {
    Value x = wide_input(op, index);
    if (op.attributes.flag(batch_flag)) x = move_axis(builder, x, 0, -2);
    return op.attributes.flag(flag) && op.rank(index) > 1 ? swap_last_axes(builder, x) : x;
  };
  const Value a = operand(0, "transBatchA", "transA");
  const Value y = matmul(builder, a, operand(1, "transBatchB", "transB"));
  return {like_input(op, scaled(builder, y, op.attributes.real("alpha", 1)))};
}

constexpr Operator operators[] = {
    {"BiasGelu", biased_activation<ops::UnaryFn::gelu>},
    {"FastGelu", biased_activation<ops::UnaryFn::gelu_tanh>},
    {"FusedConv", fused_conv},
    {"FusedMatMul", fused_matmul},
    {"Gelu", biased_activation<ops::UnaryFn::gelu>},
    {"QuickGelu", quick_gelu},
};

}  // namespace

Family microsoft_fused_operators() {
  return {"Fused operators (com.microsoft)", operators, microsoft_domain};
}

}  // namespace ulna::onnx
