// Operators that read or change shapes, or make a tensor of a given shape.
#include <cmath>

#include "core/text.h"
#include "formats/lowering/indexing.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"
#include "ops/rules.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

/// A constant vector of the output's dtype.
Value vector_of(const Operation& op, const Dims& dims) {
  const Tensor values = Tensor::of<int64_t>({dims.rank()}, {dims.begin(), dims.end()});
  return op.builder.convert(op.builder.constant(values), {op.outputs[0].dtype});
}

Results shape(const Operation& op) { return {vector_of(op, op.shape(0))}; }

Results rank(const Operation& op) { return {scalar(op.builder, DType::int32, op.shape(0).rank())}; }

Results reshape(const Operation& op) {
  if (op.optional_input(1) && op.shape(1).rank() == 1) {
    return {op.builder.reshape(op.input(0), op.dims(1, "the new shape"))};
  }
  // Old converters write a scalar's shape as [0].
  const Shape shape = op.options<DimsOptions>().dims;
  return {op.builder.reshape(op.input(0), shape == Shape{0} ? Shape{} : shape)};
}

Results expand_dims(const Operation& op) {
  return {op.builder.reshape(op.input(0), with_unit_axis(op.shape(0), op.integer(1, "the axis")))};
}

Results squeeze(const Operation& op) {
  return {op.builder.reshape(op.input(0), squeezed(op.shape(0), op.options<DimsOptions>().dims))};
}

Results bitcast(const Operation& op) {
  const auto from = static_cast<int64_t>(size_of(op.type(0).dtype));
  const auto to = static_cast<int64_t>(size_of(op.outputs[0].dtype));
  require(op.outputs[0].dtype != DType::boolean, "not every byte is a boolean");
  Shape shape = op.shape(0);
  if (from > to) shape.push_back(from / to);
  if (from < to) shape.erase(normalize_axis(-1, shape.rank()));
  return {op.builder.add(ops::Bitcast{{op.outputs[0].dtype, shape}}, {op.input(0)})};
}

Results broadcast_to(const Operation& op) {
  return {op.builder.broadcast(op.input(0), op.dims(1, "the new shape"))};
}

Results broadcast_args(const Operation& op) {
  const Shape a = op.dims(0, "the first shape");
  const Shape b = op.dims(1, "the second shape");
  return {vector_of(op, ops::broadcast_shapes(a, b))};
}

Results fill(const Operation& op) {
  return {op.builder.broadcast(op.builder.reshape(op.input(1), {}), op.dims(0, "the shape"))};
}

Results zeros_like(const Operation& op) {
  return {op.builder.broadcast(scalar(op.builder, op.type(0).dtype, 0), op.shape(0))};
}

Results range(const Operation& op) {
  Builder& builder = op.builder;
  const auto number = [&](size_t index, std::string_view role) {
    const Value value = builder.convert(builder.reshape(op.input(index), {}), {DType::float64});
    return known_value(builder, value, role).values<double>().front();
  };
  const double start = number(0, "the start");
  const double limit = number(1, "the limit");
  const double step = number(2, "the step");
  // Floats are counted in float32, where 0.3 / 0.1 is 3.
  const double steps = is_float(op.type(0).dtype)
                           ? static_cast<float>(limit - start) / static_cast<float>(step)
                           : (limit - start) / step;
  require(steps >= 0 && steps <= INT32_MAX, "steps of {} do not lead from {} to {}", step, start,
          limit);
  return {progression(builder, op.input(0), op.input(2), static_cast<int64_t>(std::ceil(steps)))};
}

constexpr Operator operators[] = {
    {"BITCAST", bitcast},
    {"BROADCAST_ARGS", broadcast_args},
    {"BROADCAST_TO", broadcast_to},
    {"EXPAND_DIMS", expand_dims},
    {"FILL", fill},
    {"RANGE", range},
    {"RANK", rank},
    {"RESHAPE", reshape},
    {"SHAPE", shape},
    {"SQUEEZE", squeeze},
    {"ZEROS_LIKE", zeros_like},
};

}  // namespace

Family shape_operators() { return {"Shapes", operators}; }

}  // namespace ulna::tflite
