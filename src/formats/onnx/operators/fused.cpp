// Operators that ONNX Runtime's optimiser leaves in the models that it saves.
#include "formats/lowering/layout.h"
#include "formats/onnx/operators/products.h"
#include "formats/onnx/operators/reals.h"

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
    {"FusedMatMul", fused_matmul},
    {"Gelu", biased_activation<ops::UnaryFn::gelu>},
    {"QuickGelu", quick_gelu},
};

}  // namespace

Family microsoft_fused_operators() {
  return {"Fused operators (com.microsoft)", operators, microsoft_domain};
}

}  // namespace ulna::onnx
