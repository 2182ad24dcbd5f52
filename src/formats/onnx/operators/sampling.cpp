// Sampling at places that the data gives.
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

constexpr int64_t max_grid_length = int64_t{1} << 24;

Results grid_sample(const Operation& op) {
  using enum ops::Interpolation;
  using enum ops::Outside;
  Builder& builder = op.builder;
  const bool aligned = op.attributes.flag("align_corners");
  const ops::GridSample sample = {
      std::array{linear, linear, nearest, cubic, cubic}[op.attributes.choice(
          "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})],
      std::array{zeros, edge, aligned ? reflect : symmetric}[op.attributes.choice(
          "padding_mode", {"zeros", "border", "reflection"})]};
  const Value x = channels_last(builder, wide_input(op, 0));
  const DType dtype = builder.type(x).dtype;
  const Dims lengths = spatial_axes(builder.shape(x));
  const Shape& grid = op.shape(1);
  require(grid.rank() == op.rank(0) && grid.back() == lengths.rank(),
          "the grid {} does not suit the input {}", grid, op.shape(0));

  // The grid spans [-1, 1], and lists the last axis first.
  std::vector<double> halves;
  for (const int64_t length : lengths) halves.push_back(static_cast<double>(length - aligned) / 2);
  Value places = builder.reshape(cast(builder, op.input(1), dtype),
                                 {grid[0], spatial_axes(grid).product(), grid.back()});
  places = binary(builder, add, reverse(builder, places, Dims{-1}), 1);
  places = binary(builder, mul, places, real_constant(builder, dtype, {lengths.rank()}, halves));
  if (!aligned) places = binary(builder, sub, places, 0.5);
  Shape shape = grid;
  shape.back() = op.shape(0)[1];
  const Value y = builder.reshape(builder.add(sample, {x, places}), shape);
  return {like_input(op, channels_first(builder, y))};
}

Results affine_grid(const Operation& op) {
  Builder& builder = op.builder;
  const Dims size = op.dims(1, "the size");
  const int rank = size.rank() - 2;
  require((rank == 2 || rank == 3) && op.shape(0) == Shape{size[0], rank, rank + 1},
          "the matrices {} do not suit the size {}", op.shape(0), size);
  const Value theta = wide_input(op, 0);
  const DType dtype = builder.type(theta).dtype;
  const Dims lengths = ops::axes_of(size, 2, size.rank());
  const bool aligned = op.attributes.flag("align_corners");

  std::vector<Value> coordinates;
  for (int axis = rank - 1; axis >= 0; --axis) {
    ops::require_within(lengths[axis], 0, max_grid_length, "grid's length");
    const auto steps = static_cast<double>(std::max<int64_t>(lengths[axis] - aligned, 1));
    std::vector<double> places(lengths[axis]);
    for (double count = aligned ? 0 : 1; double& place : places) {
      place = count / steps - 1;
      count += 2;
    }
    const Value line = real_constant(builder, dtype, {lengths[axis]}, places);
    coordinates.push_back(builder.broadcast(along_axis(builder, line, axis, rank), lengths));
  }
  coordinates.push_back(builder.broadcast(scalar(builder, dtype, 1), lengths));
  const Value points = stack(builder, coordinates, -1);
  const Value y = builder.add(ops::MatMul{.transpose_b = true},
                              {builder.reshape(points, {lengths.product(), rank + 1}), theta});
  return {like_input(op, builder.reshape(y, ops::joined(ops::joined({size[0]}, lengths), {rank})))};
}

Results roi_align(const Operation& op) {
  Builder& builder = op.builder;
  const Attributes& attributes = op.attributes;
  const bool half_pixel =
      op.opset >= 16 &&
      attributes.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0;
  require(op.rank(1) == 2 && op.shape(1)[1] == 4, "the regions must be [n, 4], but they are {}",
          op.shape(1));
  // Each region is (left, top, right, bottom).
  Value corners = scaled(builder, wide_input(op, 1), attributes.real("spatial_scale", 1));
  if (half_pixel) corners = binary(builder, sub, corners, 0.5);
  const Value starts = builder.slice(corners, 1, {1, 2, -1});
  Value spans = binary(builder, sub, builder.slice(corners, 1, {3, 2, -1}), starts);
  if (!half_pixel) spans = binary(builder, max, spans, 1);

  const ops::RoiAlign align = {attributes.integer("output_height", 1),
                               attributes.integer("output_width", 1),
                               std::max<int64_t>(attributes.integer("sampling_ratio", 0), 0),
                               attributes.choice("mode", {"avg", "max"}) == 1};
  const Value y = builder.add(align, {channels_last(builder, wide_input(op, 0)),
                                      builder.add(ops::Concat{1}, {starts, spans}), op.input(2)});
  return {like_input(op, channels_first(builder, y))};
}

constexpr Operator operators[] = {
    {"AffineGrid", affine_grid},
    {"GridSample", grid_sample},
    {"RoiAlign", roi_align},
};

}  // namespace

Family sampling_operators() { return {"Sampling", operators}; }

}  // namespace ulna::onnx
