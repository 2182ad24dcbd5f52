// Into and out of quantised values. With constant parameters these are a Convert and a change of
// label, which a pass folds into the nodes between them. Otherwise they are arithmetic.
#include "formats/onnx/operators/quantize.h"

#include <cmath>

#include "core/integers.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/products.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

template <class T>
std::vector<T> known_parameters(Builder& builder, Value x, std::string_view role) {
  const Value converted = cast(builder, x, dtype_of<T>());
  // A constant may be larger than known_value allows: a vocabulary has a scale for each word.
  const Constant* constant = builder.graph().constant(converted);
  const Tensor tensor = constant ? constant->value() : known_value(builder, converted, role);
  const std::span<const T> values = tensor.values<T>();
  return {values.begin(), values.end()};
}

/// Whether the node's parameters can be part of the type of a tensor that stores `dtype`.
bool fits_a_type(const Operation& op, DType dtype) {
  const Graph& graph = op.builder.graph();
  const bool storable = dtype == DType::int8 || dtype == DType::uint8 || dtype == DType::int16 ||
                        dtype == DType::uint16 || dtype == DType::int32;
  if (!storable || op.attributes.integer("block_size", 0) != 0 || !graph.constant(op.input(1)) ||
      (op.has_input(2) && !graph.constant(op.input(2)))) {
    return false;
  }
  return std::ranges::all_of(known_parameters<float>(op.builder, op.input(1), "the scale"),
                             [](float scale) { return scale > 0 && std::isfinite(scale); });
}

Quantization node_quantization(const Operation& op) {
  return known_quantization(op.builder, op.input(1), op.optional_input(2),
                            op.type(1).elements() == 1 ? 0 : op.axis(1));
}

/// The node's scale or zero point as float32 that broadcasts against its input.
Value spread_parameter(const Operation& op, size_t index) {
  Builder& builder = op.builder;
  const Value parameter = cast(builder, op.input(index), DType::float32);
  if (op.type(index).elements() == 1) return builder.reshape(parameter, {});
  const int axis = op.axis(1);
  const int64_t block = op.attributes.integer("block_size", 0);
  if (block == 0) return along_axis(builder, parameter, axis, op.rank(0));
  ops::require_within(block, 1, std::numeric_limits<int32_t>::max(), "block size");
  Shape blocks = op.shape(0);
  blocks[axis] = ceil_div(blocks[axis], block);
  require(op.shape(index) == blocks, "{} in blocks of {} needs parameters of {}, but they are {}",
          op.shape(0), block, blocks, op.shape(index));
  const Value owners =
      binary(builder, div, iota(builder, op.shape(0)[axis]), static_cast<double>(block));
  return builder.add(ops::Gather{axis}, {parameter, owners});
}

/// Whole numbers in float32 as a plain integer type, saturated.
Value store_steps(Builder& builder, Value steps, DType dtype) {
  if (dtype == DType::uint8 || dtype == DType::int8 || dtype == DType::int16) {
    return builder.relabel(builder.convert(steps, {dtype, {1, 0}}), {});
  }
  const auto [lowest, highest] = range_of(dtype);
  return cast(builder,
              builder.clamp(steps, static_cast<float>(lowest), static_cast<float>(highest)), dtype);
}

DType output_dtype(const Operation& op, DType fallback) {
  const int64_t number = op.attributes.integer("output_dtype", 0);
  return number != 0 ? to_dtype(number) : fallback;
}

Results quantize_linear(const Operation& op) {
  Builder& builder = op.builder;
  const DType dtype = op.has_input(2) ? op.dtype(2) : output_dtype(op, DType::uint8);
  const Value x = cast(builder, op.input(0), DType::float32);
  if (fits_a_type(op, dtype)) {
    return {builder.relabel(builder.convert(x, {dtype, node_quantization(op)}), {})};
  }
  Value steps = binary(builder, div, x, spread_parameter(op, 1));
  const bool is_whole = is_integer(dtype) || is_coded_integer(dtype);
  if (is_whole) steps = unary(builder, ops::UnaryFn::round, steps);
  if (op.has_input(2)) steps = plus(builder, steps, spread_parameter(op, 2));
  return {is_whole ? store_steps(builder, steps, dtype)
                   : cast(builder, steps, dtype, op.attributes.flag("saturate", true))};
}

/// Dequantises a matrix of 4- or 2-bit weights in the form that lets a backend keep it packed.
Value dequantize_packed(const Operation& op, Value packed) {
  Builder& builder = op.builder;
  const Shape& shape = op.shape(0);
  const DType dtype = op.dtype(0);
  Dims block = shape;
  if (const int64_t size = op.attributes.integer("block_size", 0); op.type(1).elements() > 1) {
    ops::require_within(size, 0, max_elements, "block size");
    if (size > 0) block = {1, 1};
    block[op.axis(1)] = std::max<int64_t>(size, 1);
  }
  const auto parameter = [&](size_t index) {
    return builder.reshape(cast(builder, op.input(index), DType::float32),
                           {ceil_div(shape[0], block[0]), ceil_div(shape[1], block[1])});
  };
  const ops::DequantizeBlocks dequantize = {shape, block, shape[1],
                                            dtype == DType::int4 || dtype == DType::uint4 ? 4 : 2,
                                            dtype == DType::int4 || dtype == DType::int2};
  return builder.add(
      dequantize,
      {packed, parameter(1), op.has_input(2) ? parameter(2) : scalar(builder, DType::float32, 0)});
}

Value dequantize_to_float32(const Operation& op) {
  Builder& builder = op.builder;
  if (fits_a_type(op, op.dtype(0))) {
    return to_float(builder, builder.relabel(op.input(0), node_quantization(op)));
  }
  const std::optional<Value> packed = op.packed_input(0);
  if (packed && is_coded_integer(op.dtype(0)) && op.rank(0) == 2 && op.type(0).elements() > 0) {
    return dequantize_packed(op, *packed);
  }
  Value steps = cast(builder, op.input(0), DType::float32);
  if (op.has_input(2)) steps = binary(builder, sub, steps, spread_parameter(op, 2));
  return binary(builder, mul, steps, spread_parameter(op, 1));
}

Results dequantize_linear(const Operation& op) {
  return {cast(op.builder, dequantize_to_float32(op), output_dtype(op, op.dtype(1)))};
}

Results dynamic_quantize_linear(const Operation& op) {
  return quantize_dynamically(op.builder, op.input(0));
}

Results matmul_n_bits(const Operation& op) {
  Builder& builder = op.builder;
  require(!op.has_input(4) && !op.attributes.flag("weight_prepacked"),
          "reordered weights are not supported; quantise without g_idx and without prepacking");
  const Shape shape = {op.attributes.integer("N"), op.attributes.integer("K")};
  const int64_t block = op.attributes.integer("block_size");
  const int64_t bits = op.attributes.integer("bits", 4);
  TensorType{.shape = shape}.validate();
  ops::require_within(block, 1, max_elements, "block size");
  ops::require_within(bits, 2, 8, "number of bits");
  const Shape blocks = {shape[0], ceil_div(shape[1], block)};
  // Each row of the weights holds whole blocks, and each row of zero points whole bytes.
  const auto unpack = [&](Value data, const Shape& matrix, int64_t size, Value scales,
                          Value zero_points) {
    const int64_t row_step = round_up(round_up(matrix[1], size), 8 / bits);
    return builder.add(ops::DequantizeBlocks{matrix, {1, size}, row_step, static_cast<int>(bits)},
                       {data, scales, zero_points});
  };
  const auto number = [&](double value) { return scalar(builder, DType::float32, value); };

  Value zero_points = number(1 << (bits - 1));
  if (op.has_input(3) && op.dtype(3) == DType::uint8) {
    zero_points = unpack(op.input(3), blocks, std::max<int64_t>(blocks[1], 1),
                         builder.broadcast(number(1), {blocks[0], 1}), number(0));
  } else if (op.has_input(3)) {
    zero_points = builder.reshape(wide_input(op, 3), blocks);
  }
  const Value weights =
      unpack(op.input(1), shape, block, builder.reshape(wide_input(op, 2), blocks), zero_points);
  const Value y = matmul(builder, wide_input(op, 0), weights, {.transpose_b = true});
  return {like_input(op, plus(builder, y, optional_wide_input(op, 5)))};
}

constexpr Operator operators[] = {
    {"DequantizeLinear", dequantize_linear, "4-bit weights of a MatMul stay packed."},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"QuantizeLinear", quantize_linear},
};

constexpr Operator microsoft_operators[] = {
    {"DequantizeLinear", dequantize_linear},
    {"MatMulNBits", matmul_n_bits, "Sums are float32. 4- and 2-bit weights stay packed."},
    {"QuantizeLinear", quantize_linear},
};

}  // namespace

Quantization known_quantization(Builder& builder, std::optional<Value> scale,
                                std::optional<Value> zero_point, int axis) {
  std::vector<float> scales = {1};
  std::vector<int32_t> zero_points = {0};
  if (scale) scales = known_parameters<float>(builder, *scale, "the scale");
  if (zero_point) zero_points = known_parameters<int32_t>(builder, *zero_point, "the zero point");
  if (scales.size() == 1) scales = std::vector(zero_points.size(), scales.front());
  if (zero_points.size() == 1) zero_points = std::vector(scales.size(), zero_points.front());
  return {std::move(scales), std::move(zero_points), axis};
}

std::vector<Value> quantize_dynamically(Builder& builder, Value x) {
  const auto extreme = [&](ops::ReduceFn fn, ops::BinaryFn with_zero) {
    const Value found = reduce(builder, fn, flatten_from(builder, x, 0), {0});
    return binary(builder, with_zero, builder.reshape(found, {}), 0);
  };
  const Value lowest = extreme(ops::ReduceFn::min, min);
  const Value span = binary(builder, sub, extreme(ops::ReduceFn::max, max), lowest);
  const Value scale =
      where(builder, binary(builder, not_equal, span, 0), binary(builder, div, span, 255), 1);
  const auto steps = [&](Value real) {
    return unary(builder, ops::UnaryFn::round, binary(builder, div, real, scale));
  };
  const Value zero_point = builder.clamp(unary(builder, ops::UnaryFn::neg, steps(lowest)), 0, 255);
  return {store_steps(builder, plus(builder, steps(x), zero_point), DType::uint8), scale,
          store_steps(builder, zero_point, DType::uint8)};
}

Family quantization_operators() { return {"Quantisation", operators}; }
Family microsoft_quantization_operators() {
  return {"Quantisation (com.microsoft)", microsoft_operators, microsoft_domain};
}

}  // namespace ulna::onnx
