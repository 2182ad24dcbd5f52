#include "conformance/draft.h"

#include <algorithm>

namespace ulna::test {

Tensor stored_as(const Tensor& tensor, const ElementType& element) {
  const Tensor plain({tensor.dtype(), tensor.shape()}, tensor.bytes());
  const Tensor converted = Op(ops::Convert{{element.dtype}})({&plain, 1}).front();
  return {converted.type().with_element(element), converted.bytes(), converted.storage()};
}

int64_t Draft::channels() {
  if (one_in(16)) return integer(100, 400);
  return one_in(4) ? pick({1, 2, 3, 4, 8, 16, 24, 32, 48, 64}) : integer(1, 70);
}

int64_t Draft::width() { return one_in(20) ? integer(100, 600) : integer(1, 40); }

Shape Draft::any_shape(int rank) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t length = axis == 0 ? channels() : (one_in(3) ? width() : integer(1, 4));
    shape.insert(0, std::clamp<int64_t>(6000 / shape.product(), 1, length));
  }
  if (rank > 1 && one_in(5)) std::swap(shape.back(), shape[index(rank)]);
  return shape;
}

Shape Draft::broadcastable_to(Shape shape) {
  const bool all = one_in(5);
  for (int64_t& length : shape) {
    if (all || one_in(2)) length = 1;
  }
  while (!shape.empty() && one_in(3)) shape.erase(0);
  return shape;
}

ElementType Draft::element_like(DType dtype, double span) {
  if (!is_integer(dtype)) return {dtype};
  const auto [lowest, highest] = range_of(dtype);
  const int64_t steps = highest - lowest;
  double scale = span * real(0.6, 1.6) / static_cast<double>(steps);
  // Powers of two make results fall exactly between two steps.
  if (one_in(5)) scale = std::ldexp(1, std::ilogb(scale) + 1);
  int64_t zero_point = integer(lowest + steps / 4, highest - steps / 4);
  if (one_in(4)) zero_point = pick({lowest, lowest, integer(lowest, highest), highest});
  if (one_in(5) || (dtype == DType::int16 && !one_in(4))) zero_point = lowest + steps / 2 + 1;
  return {dtype, {static_cast<float>(scale), static_cast<int32_t>(zero_point)}};
}

ElementType Draft::activation() {
  using enum DType;
  return element_like(pick({float32, float32, float32, int8, int8, int8, uint8, uint8, int16}));
}

ElementType Draft::any_element() {
  return one_in(3) ? ElementType{between(DType::float32, DType::boolean)} : activation();
}

std::optional<ElementType> Draft::result_for(Value x, double span) {
  if (!type(x).quantization) return std::nullopt;
  return element_like(type(x).dtype, span);
}

Tensor Draft::floats(const TensorType& type, double lowest, double highest) {
  Tensor values({DType::float64, type.shape});
  for (double& value : values.values<double>()) value = real(lowest, highest);
  return stored_as(values, type.element());
}

Tensor Draft::integers(const TensorType& type, IntegerRange range) {
  Tensor values({DType::int64, type.shape});
  for (int64_t& value : values.values<int64_t>()) value = integer(range.lowest, range.highest);
  return stored_as(values, type.element());
}

Tensor Draft::noise(const ElementType& element, const Shape& shape) {
  const TensorType type{element.dtype, shape, element.quantization};
  if (is_float(type.dtype)) return floats(type, -2, 2);
  constexpr int64_t far = int64_t{1} << 61;
  return integers(type, size_of(type.dtype) == 8 ? IntegerRange{-far, far} : range_of(type.dtype));
}

Value Draft::feed(Tensor tensor) {
  arguments.push_back(std::move(tensor));
  return input("x" + std::to_string(arguments.size()), arguments.back().type());
}

Value Draft::feed_or_constant(Tensor tensor) {
  return one_in(2) ? feed(std::move(tensor)) : constant(std::move(tensor));
}

void Draft::expose(Value value) { output("y" + std::to_string(graph().outputs().size()), value); }

Tensor Draft::quantized_weights(DType x, const Shape& shape, int channel_axis, double reach) {
  const DType dtype = x == DType::uint8 && !one_in(4) ? DType::uint8 : DType::int8;
  const int64_t centre = dtype == DType::uint8 ? 128 : 0;
  const bool centred = x == DType::int16 || (dtype == DType::uint8 ? one_in(6) : !one_in(6));
  const int64_t shift = centred ? 0 : integer(-30, 30);
  const bool own_zero_points = !centred && one_in(4);
  std::vector<float> scales(one_in(2) ? shape[channel_axis] : 1);
  std::vector<int32_t> zero_points;
  for (float& scale : scales) {
    scale = static_cast<float>(one_in(8) ? std::ldexp(1, std::ilogb(reach / 100))
                                         : reach / 110 * real(0.6, 1.4));
    zero_points.push_back(
        static_cast<int32_t>(centre + shift + (own_zero_points ? integer(-3, 3) : 0)));
  }
  // The values lie evenly about the zero point, so that long sums do not all saturate.
  const int64_t radius = pick({127, 128}) - std::abs(shift);
  return integers({dtype, shape, Quantization(scales, zero_points, channel_axis)},
                  {centre + shift - radius, centre + std::min<int64_t>(shift + radius, 127)});
}

std::vector<Value> Draft::weigh(Value x, const Shape& weight_shape, int channel_axis, int64_t depth,
                                bool constant_weights) {
  const TensorType& input = type(x);
  const Shape bias_shape = {weight_shape[channel_axis]};
  const double reach = std::sqrt(3.0 / static_cast<double>(depth));
  const bool is_real = is_float(input.dtype);
  const Tensor weights = is_real
                             ? floats(input.with_shape(weight_shape), -reach, reach)
                             : quantized_weights(input.dtype, weight_shape, channel_axis, reach);
  std::vector<Value> inputs = {x, constant_weights ? constant(weights) : feed(weights)};
  if (one_in(5)) return inputs;
  const double unit = input.quantization.scale() * weights.type().quantization.scale();
  const auto most = static_cast<int64_t>(0.5 / unit);
  const DType bias_dtype = input.dtype == DType::int16 && !one_in(4) ? DType::int64 : DType::int32;
  const Tensor bias = is_real ? floats(input.with_shape(bias_shape), -0.5, 0.5)
                              : integers({bias_dtype, bias_shape}, {-most, most});
  inputs.push_back(constant_weights ? constant(bias) : feed_or_constant(bias));
  return inputs;
}

Value Draft::activate(Value x) {
  switch (index(6)) {
    case 0:
    case 1: return clamp(x, 0, INFINITY);
    case 2: return clamp(x, 0, 6);
    case 3: return clamp(x, static_cast<float>(real(-2, -0.5)), static_cast<float>(real(0.5, 2)));
    default: return x;
  }
}

}  // namespace ulna::test
