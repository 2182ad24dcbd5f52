// Cases of one sum of products each, with shapes that end in the middle of a vector or a tile.
#include <algorithm>

#include "conformance/node_parts.h"
#include "ops/rules.h"

namespace ulna::test {
namespace {

using ops::BinaryFn;

/// What a sum of products becomes. It also sets the tolerance.
std::optional<ElementType> sum_result(Draft& d, Value x, int64_t depth) {
  if (is_float(d.type(x).dtype)) {
    d.tolerance = sum_tolerance(depth, 2);
    return std::nullopt;
  }
  if (d.one_in(6)) return ElementType{d.pick({DType::float32, DType::int32})};
  if (d.one_in(12)) return d.element_like(d.pick({DType::int8, DType::uint8, DType::int16}));
  return d.result_for(x, 10);
}

/// Counts are for one group. They shrink until the case is quick.
void convolution(Draft& d, Slider slider, int64_t groups, int64_t inputs, int64_t outputs) {
  const Geometry g = any_geometry(d, slider);
  const int64_t products = g.image.product() * g.kernel.product();
  while (products * groups * inputs * outputs > 3'000'000 && groups * inputs * outputs > 1) {
    int64_t& largest =
        groups > std::max(inputs, outputs) ? groups : (inputs > outputs ? inputs : outputs);
    largest = (largest + 1) / 2;
  }
  const Value x = d.feed(d.activation(), ops::joined(g.image, {groups * inputs}));
  const Shape weights = ops::joined(ops::joined({groups * outputs}, g.kernel), {inputs});
  const int64_t depth = g.kernel.product() * inputs;
  const std::vector<Value> operands = d.weigh(x, weights, 0, depth, !d.one_in(16));
  const std::optional<ElementType> result = sum_result(d, x, depth);
  expose_activated(d, slider == Slider::conv
                          ? d.add(ops::Conv{g.window, groups, result}, operands)
                          : d.add(ops::ConvTranspose{g.window, groups, result}, operands));
}

void dense_conv(Draft& d) {
  const int64_t inputs = d.one_in(5) ? d.integer(1, 4) : d.channels();
  convolution(d, Slider::conv, 1, inputs, d.channels());
}

/// A wide convolution, mostly after a ReLU that leaves any share of zeros.
void rectified_conv(Draft& d) {
  const int64_t kernel = d.pick({1, 1, 3});
  const int64_t groups = d.one_in(8) ? 2 : 1;
  const int64_t inputs = d.integer(16, kernel == 1 ? 300 : 60);
  const int64_t outputs = groups * d.integer(25, 330 / groups);
  const Shape image = {1, d.integer(1, 4), d.one_in(6) ? 1 : d.integer(2, 30), groups * inputs};
  const Value x = d.clamp(d.feed(d.floats({DType::float32, image}, -d.real(0.3, 6), 2)),
                          d.one_in(3) ? -1 : 0, 6);
  const Dims pad = {kernel / 2, kernel / 2};
  const int64_t stride = d.pick({1, 1, 2});
  const int64_t depth = kernel * kernel * inputs;
  Value y = d.add(ops::Conv{{{stride, stride}, {}, pad, pad}, groups},
                  d.weigh(x, {outputs, kernel, kernel, inputs}, 0, depth));
  if (d.one_in(3)) y = d.add(ops::Binary{BinaryFn::add}, {y, d.feed({}, d.shape(y))});
  d.tolerance = sum_tolerance(depth, 2);
  expose_activated(d, y);
}

/// Large enough for Winograd's method, and at times with values that strain its 32-bit sums.
void integer_3x3_conv(Draft& d) {
  const DType dtype = d.pick({DType::int8, DType::uint8});
  const bool is_extreme = d.one_in(3);
  const int64_t inputs = 2 * d.integer(24, is_extreme ? 130 : 50);
  const int64_t outputs = d.integer(33, is_extreme ? 64 : 90);
  const Shape image = {d.pick({1, 1, 2}), d.pick({7, 8, 8, 12}), d.integer(18, 24), inputs};
  const Shape weights = {outputs, 3, 3, inputs};
  const ops::Window window{.pad_before = {d.index(2), d.index(2)}, .pad_after = {d.index(2), 1}};
  if (!is_extreme) {
    const Value x = d.feed(d.element_like(dtype), image);
    return expose_activated(
        d, d.add(ops::Conv{window, 1, d.result_for(x, 10)}, d.weigh(x, weights, 0, 9 * inputs)));
  }
  const IntegerRange range = range_of(dtype);
  const auto extreme = [&](const Shape& shape) {
    const int64_t end = d.pick({range.lowest, range.highest - 1});
    const auto zero_point = static_cast<int32_t>(d.integer(range.lowest, range.highest));
    return d.integers({dtype, shape, {1, zero_point}}, {end, end + 1});
  };
  const ElementType result = d.element_like(dtype, 9e5 * static_cast<double>(inputs));
  d.expose(
      d.add(ops::Conv{window, 1, result}, {d.feed(extreme(image)), d.constant(extreme(weights))}));
}

/// The heads of a detector.
void sibling_convs(Draft& d) {
  const int64_t inputs = d.channels();
  const Value x = d.feed({}, {1, d.integer(3, 6), d.integer(3, 20), inputs});
  for (int64_t head = d.integer(2, 5); head > 0; --head) {
    const int64_t kernel = d.pick({1, 1, 1, 3});
    const ops::Conv conv{{.pad_after = {0, d.one_in(5) ? 1 : 0}}};
    expose_activated(d, d.add(conv, d.weigh(x, {d.integer(1, 9), kernel, kernel, inputs}, 0,
                                            kernel * kernel * inputs)));
  }
  d.tolerance = sum_tolerance(9 * inputs, 2);
}

void grouped_conv(Draft& d) {
  const int64_t groups = d.integer(2, 6);
  const int64_t inputs = d.integer(2, 20);
  convolution(d, Slider::conv, groups, inputs,
              d.one_in(2) ? d.pick({2, 4, 8, 16}) : d.integer(1, 36));
}

void depthwise_conv(Draft& d) {
  const int64_t groups = d.channels();
  convolution(d, Slider::conv, groups, 1, d.one_in(4) ? d.integer(2, 8) : 1);
}

void transposed_conv(Draft& d) {
  const int64_t groups = d.one_in(5) ? d.integer(2, 9) : 1;
  const int64_t inputs = groups > 1 ? d.integer(1, 4) : d.channels();
  convolution(d, Slider::transposed, groups, inputs, groups > 1 ? d.integer(1, 4) : d.channels());
}

void matmul(Draft& d) {
  const Shape batch = d.one_in(2) ? Shape{} : Shape{d.integer(1, 3), d.integer(1, 3)};
  const int64_t k = d.one_in(10) ? d.integer(500, 2500) : d.channels();
  const int64_t n = d.channels();
  const int64_t most_rows = std::max<int64_t>(1, 2'000'000 / (k * n * batch.product()));
  const int64_t m = d.one_in(4) ? 1 : std::min(d.width(), most_rows);
  const bool transpose_b = d.one_in(2);
  const Shape a_shape = ops::joined(d.one_in(4) ? d.broadcastable_to(batch) : batch, {m, k});
  const Shape b_shape = ops::joined(d.one_in(2) ? d.broadcastable_to(batch) : Shape{},
                                    transpose_b ? Shape{n, k} : Shape{k, n});
  const ElementType element = d.activation();
  const bool constant_b = !d.one_in(3);
  const Tensor a = d.noise(element, a_shape);
  const Value x = constant_b || !d.one_in(5) ? d.feed(a) : d.constant(a);
  std::vector<Value> operands =
      d.weigh(x, b_shape, b_shape.rank() - (transpose_b ? 2 : 1), k, constant_b);
  if (!constant_b && element.quantization && d.one_in(2)) {  // Two activations, as in attention.
    const double span = 3 / std::sqrt(static_cast<double>(k));
    operands = {x, d.feed(d.element_like(element.dtype, span), b_shape)};
  }
  expose_activated(d, d.add(ops::MatMul{transpose_b, sum_result(d, x, k)}, operands));
}

void packed_matmul(Draft& d) {
  const bool transposed = d.one_in(2);
  const int64_t depth = d.integer(1, 400);
  const int64_t outputs = d.channels();
  ops::DequantizeBlocks op{{depth, outputs}, {d.pick({8, 12, 16, 32, 96, 256}), d.pick({1, 1, 3})}};
  if (transposed) {
    std::ranges::reverse(op.shape);
    std::ranges::reverse(op.block);
  }
  op.row_step = op.shape[1] + d.integer(0, 3);
  op.bits = d.pick({2, 4, 4});
  op.is_signed = d.one_in(2);
  const TensorType blocks = {
      DType::float32, {ceil_div(op.shape[0], op.block[0]), ceil_div(op.shape[1], op.block[1])}};
  const double reach = 0.1 / std::sqrt(static_cast<double>(depth));
  const Value weights =
      d.add(op, {d.constant(d.noise({DType::uint8}, {op.shape[0] * op.row_step})),
                 d.constant(d.floats(blocks, -reach, reach)),
                 d.constant(d.floats(d.one_in(2) ? blocks : blocks.with_shape({}), 0, 8))});
  std::vector<Value> operands = {
      d.feed({}, {d.integer(1, 2), d.one_in(2) ? 1 : d.integer(2, 15), depth}), weights};
  if (d.one_in(2)) operands.push_back(d.constant(d.noise({}, {outputs})));
  Value y = d.add(ops::MatMul{transposed}, operands);
  if (d.one_in(3)) y = d.add(ops::Binary{BinaryFn::add}, {y, d.feed({}, d.shape(y))});
  d.tolerance = sum_tolerance(depth, 4);
  expose_activated(d, y);
}

/// The two backends may round a sum to neighbouring 16-bit floats.
void half_float_matmul(Draft& d) {
  const DType dtype = d.pick({DType::float16, DType::bfloat16});
  const int64_t k = d.channels();
  std::vector<Value> operands =
      d.weigh(d.feed({DType::float32}, {d.width(), k}), {k, d.channels()}, 1, k);
  for (Value& operand : operands) operand = d.convert(operand, {dtype});
  d.tolerance = sum_tolerance(k, 2);
  d.tolerance.relative = dtype == DType::float16 ? 0x1p-10 : 0x1p-7;
  d.expose(d.add(ops::MatMul{}, operands));
}

/// Every operand lies at an end of its range, which saturates or overflows any narrow partial sum.
void extreme_sums(Draft& d) {
  double largest_product = 1;
  const auto extreme = [&](DType dtype, const Shape& shape) {
    const auto [lowest, highest] = range_of(dtype);
    const int64_t value = d.pick({lowest, highest});
    const int64_t zero_point = d.pick({int64_t{0}, lowest + highest - value});
    largest_product *= static_cast<double>(std::max<int64_t>(1, std::abs(value - zero_point)));
    return d.integers({dtype, shape, {1, static_cast<int32_t>(zero_point)}}, {value, value});
  };
  const bool depthwise = d.one_in(4);
  const int64_t kernel = depthwise ? d.pick({3, 5, 7, 25}) : d.pick({1, 1, 3});
  // The longest sums pass 32 bits even with 8-bit operands.
  const int64_t channels =
      depthwise ? d.channels() : (kernel == 1 && d.one_in(6) ? 70'000 : d.integer(2, 1500));
  const int64_t outputs = depthwise ? channels : d.integer(1, 20);
  const Shape weight_shape = {outputs, kernel, kernel, depthwise ? 1 : channels};
  const DType dtype = d.pick({DType::int8, DType::uint8, DType::int16});
  const Value x = d.feed(extreme(dtype, {1, kernel, kernel + d.integer(0, 4), channels}));
  const Tensor weights =
      extreme(dtype == DType::uint8 && d.one_in(2) ? dtype : DType::int8, weight_shape);
  const double largest_sum = largest_product * static_cast<double>(weight_shape.product(1, 4));
  const ElementType result = d.one_in(2) ? d.element_like(dtype, 4 * largest_sum)
                                         : ElementType{d.pick({DType::float32, DType::int32})};
  if (kernel == 1 && d.one_in(2)) {
    const Value b = d.reshape(d.feed_or_constant(weights), {outputs, channels});
    return d.expose(d.add(ops::MatMul{true, result}, {x, b}));
  }
  d.expose(d.add(ops::Conv{{}, depthwise ? channels : 1, result}, {x, d.constant(weights)}));
}

}  // namespace

std::vector<Family> product_families() {
  return {{"dense_conv", 900, dense_conv},
          {"rectified_conv", 120, rectified_conv},
          {"integer_3x3_conv", 40, integer_3x3_conv},
          {"sibling_convs", 100, sibling_convs},
          {"grouped_conv", 240, grouped_conv},
          {"depthwise_conv", 750, depthwise_conv},
          {"transposed_conv", 300, transposed_conv},
          {"matmul", 750, matmul},
          {"packed_matmul", 150, packed_matmul},
          {"half_float_matmul", 30, half_float_matmul},
          {"extreme_sums", 180, extreme_sums}};
}

}  // namespace ulna::test
