#include "formats/tflite/operation.h"

#include <cmath>
#include <utility>

#include "core/text.h"
#include "formats/lowering/values.h"

namespace ulna::tflite {

std::optional<Value> Operation::optional_input(size_t index) const {
  return index < inputs.size() ? inputs[index] : std::nullopt;
}

Value Operation::input(size_t index) const {
  const std::optional<Value> value = optional_input(index);
  if (!value) fail("input {} is missing", index);
  return *value;
}

std::vector<Value> Operation::all_inputs() const {
  std::vector<Value> values = {input(0)};
  for (size_t index = 1; index < inputs.size(); ++index) values.push_back(input(index));
  return values;
}

std::optional<ElementType> Operation::result_for(Value input) const {
  return builder.type(input).quantization ? std::optional(outputs[0]) : std::nullopt;
}

std::vector<int64_t> Operation::integers(size_t index, std::string_view role) const {
  std::vector<int64_t> values = lowering::known_integers(builder, input(index), role);
  for (const int64_t value : values) {
    require(std::in_range<int32_t>(value), "{} must fit int32, but holds {}", role, value);
  }
  return values;
}

int64_t Operation::integer(size_t index, std::string_view role) const {
  require(type(index).elements() == 1, "{} must be one number, but is {}", role, type(index));
  return integers(index, role).front();
}

Dims Operation::dims(size_t index, std::string_view role) const {
  const std::vector<int64_t> values = integers(index, role);
  return {values.begin(), values.end()};
}

lowering::Margins Operation::margins(size_t index, std::string_view role) const {
  require(shape(index).rank() == 2 && shape(index)[1] == 2,
          "{} must be a matrix [axes, 2], but has the shape {}", role, shape(index));
  const std::vector<int64_t> values = integers(index, role);
  lowering::Margins margins;
  for (size_t i = 0; i < values.size(); i += 2) {
    margins.before.push_back(values[i]);
    margins.after.push_back(values[i + 1]);
  }
  return margins;
}

Value Operation::activate(Value x, Activation activation) const {
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return builder.clamp(x, 0, INFINITY);
    case Activation::relu_n1_to_1: return builder.clamp(x, -1, 1);
    case Activation::relu6: return builder.clamp(x, 0, 6);
    case Activation::tanh: return lowering::unary(builder, ops::UnaryFn::tanh, x);
  }
  return x;
}

}  // namespace ulna::tflite
