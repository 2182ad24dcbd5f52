// Operators that take or give positions.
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

constexpr Operator operators[] = {
    {"EMBEDDING_LOOKUP", embedding_lookup}, {"GATHER", gather},         {"GATHER_ND", gather_nd},
    {"ONE_HOT", one_hot_vectors},           {"SCATTER_ND", scatter_nd}, {"TOPK_V2", topk_v2},
};

}  // namespace

Family index_operators() { return {"Indexing", operators}; }

}  // namespace ulna::tflite
