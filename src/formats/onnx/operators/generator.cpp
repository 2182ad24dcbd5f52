// Operators that make a tensor out of little or nothing.
#include <bit>
#include <cmath>

#include "core/text.h"
#include "formats/lowering/indexing.h"
#include "formats/lowering/random.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::Distribution;

Results constant_of_shape(const Operation& op) {
  Builder& builder = op.builder;
  const Value value = op.attributes.has("value")
                          ? builder.reshape(builder.constant(op.attributes.tensor("value")), {})
                          : builder.constant(Tensor::scalar(0.0F));
  return {builder.broadcast(value, op.dims(0, "the shape"))};
}

/// The operands of Range as numbers of a type that holds them, and their differences, exactly.
template <class Number>
Number range_operand(const Operation& op, size_t index) {
  constexpr std::string_view roles[] = {"the start", "the limit", "the step"};
  if constexpr (std::is_same_v<Number, double>) {
    return op.real(index, roles[index]);
  } else {
    return static_cast<Number>(
        known_integers(op.builder,
                       op.builder.convert(op.builder.reshape(op.input(index), {}), {DType::int64}),
                       roles[index])
            .front());
  }
}

template <class Number>
double count_steps(const Operation& op) {
  const auto start = range_operand<Number>(op, 0);
  const auto limit = range_operand<Number>(op, 1);
  const auto step = range_operand<Number>(op, 2);
  require(step != 0, "the step cannot be zero");
  return std::ceil(static_cast<double>(limit - start) / static_cast<double>(step));
}

Results range(const Operation& op) {
  Builder& builder = op.builder;
  const DType dtype = op.dtype(0);
  const double count = is_float(dtype) ? count_steps<double>(op) : count_steps<__int128_t>(op);
  require(count <= INT32_MAX, "it would have {} elements", count);
  // Half floats cannot count far.
  const ElementType wide{is_float(dtype) && size_of(dtype) == 2 ? DType::float32 : dtype};
  const Value values =
      progression(builder, builder.convert(op.input(0), wide), builder.convert(op.input(2), wide),
                  static_cast<int64_t>(std::max(count, 0.0)));
  return {builder.convert(values, {dtype})};
}

Seed seed_of(const Operation& op) {
  return op.attributes.has("seed") ? Seed(std::bit_cast<uint32_t>(op.attributes.real("seed")))
                                   : std::nullopt;
}

template <Distribution distribution>
Results random_tensor(const Operation& op, const Shape& shape, DType dtype) {
  const bool normal = distribution == Distribution::normal;
  const float offset = op.attributes.real(normal ? "mean" : "low", 0);
  const float scale =
      normal ? op.attributes.real("scale", 1) : op.attributes.real("high", 1) - offset;
  const Value y = draw(op.builder, seed_of(op), distribution, shape, offset, scale);
  return {op.builder.convert(y, {op.attributes.dtype("dtype", dtype)})};
}

template <Distribution distribution>
Results random_of_shape(const Operation& op) {
  return random_tensor<distribution>(op, op.attributes.dims("shape"), DType::float32);
}

template <Distribution distribution>
Results random_like(const Operation& op) {
  return random_tensor<distribution>(op, op.shape(0), op.dtype(0));
}

Results bernoulli(const Operation& op) {
  const Value hit = binary(op.builder, BinaryFn::less,
                           draw(op.builder, seed_of(op), Distribution::uniform, op.shape(0)),
                           to_float(op.builder, op.input(0)));
  return {op.builder.convert(hit, {op.attributes.dtype("dtype", op.dtype(0))})};
}

Results multinomial(const Operation& op) {
  return {draw_classes(op.builder, seed_of(op), op.input(0),
                       op.attributes.integer("sample_size", 1),
                       op.attributes.dtype("dtype", DType::int32))};
}

constexpr Operator operators[] = {
    {"Bernoulli", bernoulli, own_numbers},
    {"Constant", nullptr},
    {"ConstantOfShape", constant_of_shape},
    {"Multinomial", multinomial, own_numbers},
    {"RandomNormal", random_of_shape<Distribution::normal>, own_numbers},
    {"RandomNormalLike", random_like<Distribution::normal>, own_numbers},
    {"RandomUniform", random_of_shape<Distribution::uniform>, own_numbers},
    {"RandomUniformLike", random_like<Distribution::uniform>, own_numbers},
    {"Range", range},
};

}  // namespace

Family generator_operators() { return {"Generators", operators}; }

}  // namespace ulna::onnx
