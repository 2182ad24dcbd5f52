// Operators that take or give positions.
#include <bit>
#include <cmath>
#include <functional>

#include "core/text.h"
#include "formats/lowering/indexing.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/operators/common.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

Value indices(const Operation& op, size_t index) {
  const Value plain = op.plain(index);
  return op.type(index).dtype == DType::int16 ? op.builder.convert(plain, {DType::int32}) : plain;
}

Results gather(const Operation& op) {
  const auto [axis, batch_rank] = op.options<GatherOptions>();
  const ops::Gather gather{normalize_axis(axis, op.shape(0).rank()),
                           batch_rank < 0 ? batch_rank + op.shape(1).rank() : batch_rank};
  return {op.builder.add(gather, {op.input(0), indices(op, 1)})};
}

Results gather_nd(const Operation& op) {
  return {op.builder.add(ops::GatherNd{}, {op.input(0), indices(op, 1)})};
}

// A quantised table stays so, and only the rows that are picked become floats.
Results embedding_lookup(const Operation& op) {
  Builder& builder = op.builder;
  const Value ids = indices(op, 0);
  require_rank(op.shape(0), 1, "the list of ids");
  const auto pick = [&](Value table) { return builder.add(ops::Gather{}, {table, ids}); };
  if (!is_float(op.outputs[0].dtype)) return {pick(op.plain(1))};
  const Value table = dynamic_range_weights(builder, op.input(1));
  const Quantization& quantization = builder.type(table).quantization;
  if (!quantization.per_channel()) return {builder.convert(pick(table), op.outputs[0])};

  const bool symmetric = std::ranges::all_of(quantization.zero_points(), std::logical_not{});
  require(quantization.axis() == 0 && symmetric,
          "the table {} must have a scale for each row, and no zero points", op.type(1));
  Shape per_row = Shape::filled(op.shape(1).rank(), 1);
  per_row[0] = op.shape(1)[0];
  const std::span<const float> scales = quantization.scales();
  const Value row_scales =
      builder.constant(Tensor::of<float>(per_row, {scales.begin(), scales.end()}));
  const Value rows = to_float(builder, pick(builder.relabel(table, {})));
  return {binary(builder, ops::BinaryFn::mul, rows, pick(row_scales))};
}

// Updates to one place add up, as stored values.
Results scatter_nd(const Operation& op) {
  const Value zeros =
      op.builder.broadcast(scalar(op.builder, op.type(1).dtype, 0), op.dims(2, "the shape"));
  return {
      op.builder.add(ops::ScatterNd{ops::ScatterFn::add}, {zeros, indices(op, 0), op.plain(1)})};
}

Results one_hot_vectors(const Operation& op) {
  const OneHot settings{op.integer(1, "the depth"), op.options<AxisOptions>().axis, op.as_output(2),
                        op.as_output(3)};
  return {one_hot(op.builder, op.plain(0), settings)};
}

Results topk_v2(const Operation& op) {
  const Results top = op.builder.add_multiple(ops::TopK{op.integer(1, "k")}, {op.input(0)});
  return {top[0], op.builder.convert(top[1], {op.outputs.back().dtype})};
}

Results reverse_sequence(const Operation& op) {
  const auto [time_axis, batch_axis] = op.options<ReverseSequenceOptions>();
  return {reverse_sequences(op.builder, op.input(0), indices(op, 1), time_axis, batch_axis)};
}

/// Takes `on` along the main diagonal of matrices of the given shape, and `off` elsewhere.
Value with_diagonal(Builder& builder, const Shape& matrix, Value on, Value off) {
  const Value is_on =
      binary(builder, ops::BinaryFn::equal, positions_along(builder, matrix, 0, DType::int32),
             positions_along(builder, matrix, 1, DType::int32));
  const Value column = builder.reshape(on, with_unit_axis(builder.shape(on), -1));
  return builder.add(ops::Select{}, {is_on, column, off});
}

Results matrix_diag(const Operation& op) {
  const int64_t length = op.shape(0)[normalize_axis(-1, op.shape(0).rank())];
  return {with_diagonal(op.builder, {length, length}, op.plain(0),
                        scalar(op.builder, op.type(0).dtype, 0))};
}

Results matrix_set_diag(const Operation& op) {
  const Shape& shape = op.shape(0);
  const Shape matrix = {shape[normalize_axis(-2, shape.rank())], shape.back()};
  const Shape rows = without_axes(shape, {shape.rank() - 1});
  Shape diagonal = rows;
  diagonal.back() = std::min(matrix[0], matrix[1]);
  require(op.shape(1) == diagonal, "the diagonal of {} must have the shape {}, but has {}", shape,
          diagonal, op.shape(1));
  return {
      with_diagonal(op.builder, matrix, crop_or_pad(op.builder, op.plain(1), rows), op.plain(0))};
}

// A binary search, with each step taken by all the elements at once.
Results bucketize(const Operation& op) {
  Builder& builder = op.builder;
  std::vector<float> boundaries = op.options<BucketizeOptions>().boundaries;
  require(std::ranges::is_sorted(boundaries), "the boundaries must be in rising order");
  const size_t count = boundaries.size();
  // The search reads entry n to learn whether n boundaries lie at or below x.
  boundaries.insert(boundaries.begin(), -INFINITY);
  boundaries.resize(std::bit_ceil(boundaries.size()), INFINITY);
  const ElementType real{op.type(0).dtype == DType::float64 ? DType::float64 : DType::float32};
  const Value x = builder.convert(op.input(0), real);
  const Value table =
      builder.convert(builder.constant(Tensor::of<float>({std::ssize(boundaries)},
                                                         {boundaries.begin(), boundaries.end()})),
                      real);
  Value bucket = scalar(builder, DType::int32, 0);
  for (size_t step = std::bit_floor(count); step > 0; step /= 2) {
    const Value next = binary(builder, ops::BinaryFn::add, bucket, static_cast<double>(step));
    const Value below =
        binary(builder, ops::BinaryFn::less, x, builder.add(ops::Gather{}, {table, next}));
    bucket = builder.add(ops::Select{}, {below, bucket, next});
  }
  return {builder.broadcast(builder.clamp(bucket, 0, static_cast<float>(count)), op.shape(0))};
}

constexpr Operator operators[] = {
    {"BUCKETIZE", bucketize, "At most 65,536 boundaries."},
    {"EMBEDDING_LOOKUP", embedding_lookup},
    {"GATHER", gather},
    {"GATHER_ND", gather_nd},
    {"MATRIX_DIAG", matrix_diag},
    {"MATRIX_SET_DIAG", matrix_set_diag},
    {"ONE_HOT", one_hot_vectors},
    {"REVERSE_SEQUENCE", reverse_sequence},
    {"SCATTER_ND", scatter_nd},
    {"TOPK_V2", topk_v2},
};

}  // namespace

Family index_operators() { return {"Indexing", operators}; }

}  // namespace ulna::tflite
