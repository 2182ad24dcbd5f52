// Operators that write a few slices into a larger tensor.
#include <cfloat>
#include <functional>

#include "core/text.h"
#include "formats/lowering/selection.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"
#include "ops/rules.h"

namespace ulna::tflite {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::ScatterFn;

/// Gives x trailing axes of length one, so that it runs along the first axes of `rank`.
Value along_first_axes(Builder& builder, Value x, int rank) {
  Shape shape = builder.shape(x);
  while (shape.rank() < rank) shape.push_back(1);
  return builder.reshape(x, shape);
}

Results dynamic_update_slice(const Operation& op) {
  Builder& builder = op.builder;
  const Shape& whole = op.shape(0);
  const Shape& part = op.shape(1);
  require(part.rank() == whole.rank() && std::ranges::equal(part, whole, std::less_equal{}),
          "the update {} must fit in the input {}", part, whole);
  require(op.shape(2) == Shape{whole.rank()},
          "the start must have a value for each axis of {}, but is {}", whole, op.type(2));
  if (part.product() == 0) return {op.input(0)};
  // The last axes, which the update fills, need no index.
  int indexed = whole.rank();
  while (indexed > 0 && part[indexed - 1] == whole[indexed - 1]) --indexed;
  if (indexed == 0) return {op.input(1)};

  Tensor room({DType::int64, {indexed}});
  for (int axis = 0; axis < indexed; ++axis)
    room.values<int64_t>()[axis] = whole[axis] - part[axis];
  Value start = builder.convert(builder.slice(op.plain(2), 0, {0, indexed}), {DType::int64});
  start = binary(builder, BinaryFn::min, binary(builder, BinaryFn::max, start, 0),
                 builder.constant(std::move(room)));

  const Shape grid = ops::axes_of(part, 0, indexed);
  const Value positions = builder.convert(iota(builder, grid.product()), {DType::int64});
  const Value places =
      binary(builder, BinaryFn::add, swap_last_axes(builder, coordinates(builder, positions, grid)),
             start);
  const Shape slices = ops::joined({grid.product()}, ops::axes_of(part, indexed, part.rank()));
  return {
      builder.add(ops::ScatterNd{}, {op.plain(0), places, builder.reshape(op.plain(1), slices)})};
}

Results sparse_to_dense(const Operation& op) {
  Builder& builder = op.builder;
  const Shape shape = op.dims(1, "the shape");
  const int64_t count = op.shape(0).empty() ? 1 : op.shape(0)[0];
  return {builder.add(ops::ScatterNd{}, {builder.broadcast(builder.reshape(op.plain(3), {}), shape),
                                         builder.reshape(op.input(0), {count, shape.rank()}),
                                         builder.broadcast(op.plain(2), {count})})};
}

/// What an empty segment holds. Integers saturate to their own limits.
constexpr double empty_segment(ScatterFn fn) {
  if (fn == ScatterFn::min) return FLT_MAX;
  if (fn == ScatterFn::max) return -FLT_MAX;
  return fn == ScatterFn::mul ? 1 : 0;
}

/// Combines the slices of input 0 by their ids in input 1, and leaves out those with a negative
/// one.
Value combine_segments(const Operation& op, ScatterFn fn, int64_t count) {
  Builder& builder = op.builder;
  const Shape& data = op.shape(0);
  const Shape& ids = op.shape(1);
  require(ids.rank() <= data.rank() && ids == ops::axes_of(data, 0, ids.rank()),
          "the shape of the data {} must start with that of the ids {}", data, ids);
  const Value empty = scalar(builder, op.type(0).dtype, empty_segment(fn));
  const Value left_out =
      along_first_axes(builder, binary(builder, BinaryFn::less, op.input(1), 0), data.rank());
  const Value places =
      builder.reshape(binary(builder, BinaryFn::max, op.input(1), 0), with_unit_axis(ids, -1));
  const Shape shape = ops::joined({count}, ops::axes_of(data, ids.rank(), data.rank()));
  return builder.add(ops::ScatterNd{fn},
                     {builder.broadcast(empty, shape), places,
                      builder.add(ops::Select{}, {left_out, empty, op.input(0)})});
}

template <ScatterFn fn>
Results unsorted_segments(const Operation& op) {
  return {combine_segments(op, fn, op.integer(2, "the number of segments"))};
}

Results segment_sum(const Operation& op) {
  require_rank(op.shape(1), 1, "the list of ids");
  if (op.shape(1)[0] == 0) return {op.input(0)};
  const Value largest = op.builder.add(ops::Reduce{ops::ReduceFn::max, {0}}, {op.input(1)});
  const int64_t last = known_integers(op.builder, largest, "the list of ids").front();
  require(last >= 0 && last < INT32_MAX, "the largest id must be a position, but is {}", last);
  return {combine_segments(op, ScatterFn::add, last + 1)};
}

// The inputs are the ids, their places in a sparse tensor, its shape, their weights and the table.
// The rows of the table are combined along the sparse tensor's last axis.
Results embedding_lookup_sparse(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(0), 1, "the list of ids");
  const Shape sparse = op.dims(2, "the sparse tensor's shape");
  const int kept = normalize_axis(-1, sparse.rank());
  require(op.shape(1) == Shape{op.shape(0)[0], sparse.rank()} && op.shape(3) == op.shape(0),
          "the places {} and weights {} must suit the ids {} in a tensor {}", op.shape(1),
          op.shape(3), op.shape(0), sparse);
  const Value places = builder.slice(op.input(1), 1, {0, kept});
  const auto total = [&](Value terms) {
    const TensorType& type = builder.type(terms);
    const Shape shape =
        ops::joined(ops::axes_of(sparse, 0, kept), ops::axes_of(type.shape, 1, type.rank()));
    return builder.add(ops::ScatterNd{ScatterFn::add},
                       {builder.broadcast(scalar(builder, type.dtype, 0), shape), places, terms});
  };
  const Value weights = along_first_axes(builder, op.input(3), op.shape(4).rank());
  const Value rows = builder.add(ops::Gather{}, {op.input(4), op.input(0)});
  const Value sum = total(binary(builder, BinaryFn::mul, rows, weights));
  const auto combiner = op.options<Combiner>();
  if (combiner == Combiner::sum) return {sum};

  const Value divisor = combiner == Combiner::mean
                            ? total(weights)
                            : unary(builder, ops::UnaryFn::sqrt,
                                    total(binary(builder, BinaryFn::mul, weights, weights)));
  const Value has_ids =
      total(builder.broadcast(scalar(builder, DType::boolean, 1), builder.shape(weights)));
  return {builder.add(ops::Select{}, {has_ids, binary(builder, BinaryFn::div, sum, divisor), sum})};
}

constexpr Operator operators[] = {
    {"DYNAMIC_UPDATE_SLICE", dynamic_update_slice},
    {"EMBEDDING_LOOKUP_SPARSE", embedding_lookup_sparse},
    {"SEGMENT_SUM", segment_sum},
    {"SPARSE_TO_DENSE", sparse_to_dense},
    {"UNSORTED_SEGMENT_MAX", unsorted_segments<ScatterFn::max>},
    {"UNSORTED_SEGMENT_MIN", unsorted_segments<ScatterFn::min>},
    {"UNSORTED_SEGMENT_PROD", unsorted_segments<ScatterFn::mul>},
    {"UNSORTED_SEGMENT_SUM", unsorted_segments<ScatterFn::add>},
};

}  // namespace

Family scatter_operators() { return {"Updates and segments", operators}; }

}  // namespace ulna::tflite
