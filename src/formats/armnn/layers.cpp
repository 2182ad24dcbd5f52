#include "formats/armnn/layers.h"

#include "core/text.h"

namespace ulna::armnn {
namespace {

Value move_axis(Builder& builder, Value x, int from, int to) {
  const int rank = builder.shape(x).rank();
  require(rank >= 3, "a tensor with channels first needs three or more axes, but is {}",
          builder.type(x));
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  order.erase(from);
  order.insert(to, from);
  return builder.transpose(x, order);
}

}  // namespace

Value Call::input(size_t index) const {
  require(index < inputs.size(), "input {} is missing", index);
  return inputs[index];
}

Value Call::real(size_t index) const {
  return is_float(type(index).dtype) ? input(index)
                                     : builder.convert(input(index), {DType::float32});
}

std::optional<Value> Call::optional_weights(size_t index) const {
  if (index >= layer.weights.size() || !layer.weights[index]) return std::nullopt;
  const auto& [info, value] = *layer.weights[index];
  if (value) return builder.constant(*value);
  return builder.input(format("weights {}", builder.graph().value_count()), type_of(info));
}

Value Call::weights(size_t index) const {
  const std::optional<Value> found = optional_weights(index);
  if (!found) fail("constant tensor {} is missing", index);
  return *found;
}

ElementType Call::result() const {
  require(!layer.outputs.empty(), "it has no output");
  return element_of(layer.outputs[0]);
}

std::optional<ElementType> Call::result_for(Value x) const {
  const ElementType from = builder.type(x).element();
  const ElementType to = result();
  if (!from.quantization || from == to) return std::nullopt;
  return to.quantization ? to : ElementType{DType::float32};
}

std::optional<Shape> Call::declared_shape(size_t index) const {
  if (index >= layer.outputs.size()) return std::nullopt;
  const TensorShape& shape = layer.outputs[index].GetShape();
  if (!shape.AreAllDimensionsSpecified() || shape.GetNumDimensions() == 0) return std::nullopt;
  return shape_of(shape);
}

Value from_layout(Builder& builder, Value x, DataLayout layout) {
  return is_channels_first(layout) ? move_axis(builder, x, 1, builder.shape(x).rank() - 1) : x;
}

Value to_layout(Builder& builder, Value x, DataLayout layout) {
  return is_channels_first(layout) ? move_axis(builder, x, builder.shape(x).rank() - 1, 1) : x;
}

void refuse_choice(int number) { fail("its descriptor names function {}, which is none", number); }

}  // namespace ulna::armnn
