// Operators that dilate any axis, or slide a window along it.
#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"

namespace ulna::tflite {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::ReduceFn;

void require_each_axis(const Dims& values, const Shape& shape, std::string_view role) {
  require(values.rank() == shape.rank(), "{} {} must have a value for each axis of {}", role,
          values, shape);
}

/// Puts `fill` between neighbours, so that they lie `steps` apart.
Value dilate_axes(Builder& builder, Value x, const Dims& steps, Value fill) {
  Shape shape = builder.shape(x);
  require_each_axis(steps, shape, "the dilations");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t length = shape[axis];
    if (length == 0 || steps[axis] == 1) continue;
    const int64_t extent = kernel_extent(length, steps[axis]);
    x = builder.reshape(x, {shape.product(0, axis + 1), 1, shape.product(axis + 1, shape.rank())});
    x = builder.add(ops::Pad{{0, 0, 0}, {0, steps[axis] - 1, 0}}, {x, fill});
    shape[axis] = checked_product(length, steps[axis]);
    x = builder.slice(builder.reshape(x, shape), axis, {0, extent});
    shape[axis] = extent;
  }
  return x;
}

/// Dilates, and then pads or crops.
Value spread(Builder& builder, Value x, const SpreadOptions& options, Value fill) {
  x = dilate_axes(builder, x, options.steps, fill);
  const Shape& shape = builder.shape(x);
  require_each_axis(options.before, shape, "the padding at the start");
  require_each_axis(options.after, shape, "the padding at the end");
  ops::Pad pad;
  std::vector<Stride> kept;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t before = options.before[axis];
    const int64_t after = options.after[axis];
    pad.before.push_back(std::max<int64_t>(before, 0));
    pad.after.push_back(std::max<int64_t>(after, 0));
    kept.push_back({pad.before.back() - before, before + shape[axis] + after});
  }
  return builder.slice(builder.add(pad, {x, fill}), kept);
}

Results dilate(const Operation& op) {
  return {dilate_axes(op.builder, op.plain(0), op.dims(1, "the list of dilations"), op.plain(2))};
}

Results stablehlo_pad(const Operation& op) {
  return {spread(op.builder, op.plain(0), op.options<SpreadOptions>(), op.plain(1))};
}

BinaryFn step_of(ReduceFn fn, DType dtype) {
  const bool logical = dtype == DType::boolean;
  if (fn == ReduceFn::min) return logical ? BinaryFn::logical_and : BinaryFn::min;
  if (fn == ReduceFn::max) return logical ? BinaryFn::logical_or : BinaryFn::max;
  return fn == ReduceFn::sum ? BinaryFn::add : BinaryFn::mul;
}

/// Takes one axis at a time: lays its windows side by side, and reduces each.
Value reduce_windows(Builder& builder, Value x, const ReduceWindowOptions& options, Value initial) {
  if (!options.fn)
    fail("its function must be a sum, product, minimum, maximum or logical operator");
  Shape shape = builder.shape(x);
  require_each_axis(options.kernel, shape, "the window");
  require_each_axis(options.strides, shape, "the strides");
  require_each_axis(options.dilations, shape, "the dilations");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t length = shape[axis];
    const int64_t stride = options.strides[axis];
    require(stride > 0, "strides must be positive, but they are {}", options.strides);
    const int64_t extent = kernel_extent(options.kernel[axis], options.dilations[axis]);
    if (extent == 1 && stride == 1) continue;
    const int64_t inner = shape.product(axis + 1, shape.rank());
    shape[axis] = length < extent ? 0 : (length - extent) / stride + 1;
    const ops::Copy windows{{shape.product(0, axis), shape[axis], options.kernel[axis], inner},
                            {length * inner, checked_product(stride, inner),
                             checked_product(options.dilations[axis], inner), 1}};
    x = builder.reshape(builder.add(ops::Reduce{*options.fn, {2}}, {builder.add(windows, {x})}),
                        shape);
  }
  return binary(builder, step_of(*options.fn, builder.type(x).dtype), x,
                builder.reshape(initial, {}));
}

Results reduce_window(const Operation& op) {
  const ReduceWindowOptions options{op.options<ReduceWindowOptions>().fn, op.dims(2, "the window"),
                                    op.dims(3, "the list of strides"),
                                    op.dims(4, "the list of dilations")};
  return {reduce_windows(op.builder, op.plain(0), options, op.plain(1))};
}

Results stablehlo_reduce_window(const Operation& op) {
  const auto options = op.options<ReduceWindowOptions>();
  const Value initial = op.plain(1);
  return {reduce_windows(op.builder, spread(op.builder, op.plain(0), options.spread, initial),
                         options, initial)};
}

constexpr Operator operators[] = {
    {"DILATE", dilate},
    {"REDUCE_WINDOW", reduce_window},
    {"STABLEHLO_PAD", stablehlo_pad},
    {"STABLEHLO_REDUCE_WINDOW", stablehlo_reduce_window,
     "Its body is one sum, product, minimum, maximum or logical operator."},
};

}  // namespace

Family window_operators() { return {"Dilation and windows", operators}; }

}  // namespace ulna::tflite
