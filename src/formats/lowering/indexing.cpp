#include "formats/lowering/indexing.h"

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"

namespace ulna::lowering {
namespace {

using ops::BinaryFn;

Shape only_along(const Shape& shape, int axis) {
  Shape along = Shape::filled(shape.rank(), 1);
  along[axis] = shape[axis];
  return along;
}

}  // namespace

Value positions_along(Builder& builder, const Shape& shape, int axis, DType dtype) {
  return builder.reshape(builder.convert(iota(builder, shape[axis]), {dtype}),
                         only_along(shape, axis));
}

Value progression(Builder& builder, Value start, Value step, int64_t count) {
  const Value counts = builder.convert(iota(builder, count), builder.type(start).element());
  const Value offsets = binary(builder, BinaryFn::mul, counts, builder.reshape(step, {}));
  return binary(builder, BinaryFn::add, offsets, builder.reshape(start, {}));
}

Value one_hot(Builder& builder, Value indices, const OneHot& settings) {
  Shape shape = with_unit_axis(builder.shape(indices), settings.axis);
  indices = builder.reshape(indices, shape);
  const int axis = normalize_axis(settings.axis, shape.rank());
  shape[axis] = settings.depth;
  const Value positions = positions_along(builder, shape, axis, builder.type(indices).dtype);
  return builder.add(ops::Select{},
                     {binary(builder, BinaryFn::equal, indices, positions),
                      builder.reshape(settings.on, {}), builder.reshape(settings.off, {})});
}

Value take_along_axis(Builder& builder, Value x, Value indices, int axis) {
  const Shape& shape = builder.shape(indices);
  const int last = shape.rank() - 1;
  require_rank(builder.shape(x), shape.rank(), "the input");
  std::vector<Stride> kept;
  for (const int64_t length : shape) kept.push_back({.count = length});
  kept[axis].count = builder.shape(x)[axis];
  const Value picked = builder.add(ops::Gather{last, last, true},
                                   {swap_axes(builder, builder.slice(x, kept), axis, last),
                                    swap_axes(builder, indices, axis, last)});
  return swap_axes(builder, picked, axis, last);
}

Value reverse_sequences(Builder& builder, Value x, Value lengths, int64_t time_axis,
                        int64_t batch_axis) {
  const Shape& shape = builder.shape(x);
  const int time = normalize_axis(time_axis, shape.rank());
  const int batch = normalize_axis(batch_axis, shape.rank());
  require(time != batch, "time and the batch must be different axes, but both are {}", time);
  const Value steps = positions_along(builder, shape, time, builder.type(lengths).dtype);
  const Value last =
      binary(builder, BinaryFn::sub, builder.reshape(lengths, only_along(shape, batch)), 1);
  const Value sources =
      builder.add(ops::Select{}, {binary(builder, BinaryFn::less_equal, steps, last),
                                  binary(builder, BinaryFn::sub, last, steps), steps});
  return take_along_axis(builder, x, builder.broadcast(sources, shape), time);
}

}  // namespace ulna::lowering
