// Pools.
#include "core/integers.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "formats/onnx/operators/windows.h"
#include "ops/rules.h"
#include "ops/sliding.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

constexpr int64_t max_indexed_taps = int64_t{1} << 28;

/// Averages with the padding `counted`, which is part of the pool's, taking part as zeros.
Value average_with_zeros(Builder& builder, ops::Pool pool, Value x, const ops::Window& counted) {
  const Dims none = Dims::filled(builder.shape(x).rank(), 0);
  ops::Pad pad = {none, none};
  for (int i = 0; i < pool.kernel.rank(); ++i) {
    pool.window.pad_before[i] -= pad.before[i + 1] = counted.before(i);
    pool.window.pad_after[i] -= pad.after[i + 1] = counted.after(i);
  }
  if (pad.before != none || pad.after != none) x = builder.add(pad, {x});
  return builder.add(pool, {x});
}

/// The pixels of one image under each window, [windows, kernel positions]. Where a window meets
/// padding, its last pixel repeats.
Tensor window_pixels(const ops::Pool& pool, TensorType image) {
  image.shape[0] = 1;
  const ops::Sliding sliding(image, pool.kernel, pool.window);
  const Shape shape = {sliding.output_shape(1).product(), pool.kernel.product()};
  ops::require_within(checked_product(shape[0], shape[1]), 0, max_indexed_taps,
                      "number of window elements of a pool with indices");
  Tensor table({DType::int64, shape});
  int64_t* entry = table.values<int64_t>().data();
  std::vector<ops::Sliding::Tap> taps;
  for (int64_t window = 0; window < shape[0]; ++window) {
    sliding.find_taps(window, taps);
    for (int64_t k = 0; k < shape[1]; ++k) *entry++ = taps[std::min(k, std::ssize(taps) - 1)].pixel;
  }
  return table;
}

Value counting(Builder& builder, const Shape& shape, int64_t step) {
  const Value counts = builder.convert(iota(builder, shape.product()), {DType::int64});
  return builder.reshape(scaled(builder, counts, static_cast<double>(step)), shape);
}

/// Where in the flattened input each maximum lies, [batch, channels, windows, 1].
Value maximum_indices(const Operation& op, const ops::Pool& pool, const TensorType& image) {
  Builder& builder = op.builder;
  const Dims lengths = spatial_axes(image.shape);
  const Value table = builder.constant(window_pixels(pool, image));
  const Shape& windows = builder.shape(table);
  const Value values =
      builder.add(ops::Gather{2}, {flatten_from(builder, wide_input(op, 0), 2), table});
  const Value tap = builder.add(ops::ArgReduce{ops::ReduceFn::max, 3, DType::int64}, {values});
  const Value entry = binary(builder, add, tap, counting(builder, {windows[0], 1}, windows[1]));
  Value pixel = builder.add(ops::Gather{}, {flatten_from(builder, table, 0), entry});
  if (op.attributes.flag("storage_order")) {
    Dims backwards = axis_range(0, lengths.rank());
    std::ranges::reverse(backwards);
    Dims reversed = lengths;
    std::ranges::reverse(reversed);
    const Value column_major = builder.transpose(counting(builder, reversed, 1), backwards);
    pixel = builder.add(ops::Gather{}, {flatten_from(builder, column_major, 0), pixel});
  }
  const Shape planes = {op.shape(0)[0], op.shape(0)[1], 1, 1};
  return binary(builder, add, pixel, counting(builder, planes, lengths.product()));
}

Results max_pool(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = channels_last(builder, wide_input(op, 0));
  const ops::Pool pool = read_pool(op, ops::PoolFn::max, x);
  const Value y = like_input(op, channels_first(builder, builder.add(pool, {x})));
  if (!op.has_output(1)) return {y, {}};
  return {y, builder.reshape(maximum_indices(op, pool, builder.type(x)), builder.shape(y))};
}

/// Gives a lowering its input channels-last and widened, and takes its result in the same way.
template <Value (*lower)(const Operation&, Value)>
Results on_pixels(const Operation& op) {
  const Value y = lower(op, channels_last(op.builder, wide_input(op, 0)));
  return {like_input(op, channels_first(op.builder, y))};
}

template <ops::ReduceFn fn>
Value global_pool(const Operation& op, Value x) {
  return reduce(op.builder, fn, x, axis_range(1, op.rank(0) - 1));
}

Value sum_pool(const Operation& op, Value x) {
  const ops::Pool pool = read_pool(op, ops::PoolFn::average, x);
  return scaled(op.builder, average_with_zeros(op.builder, pool, x, pool.window),
                static_cast<double>(pool.kernel.product()));
}

template <Value (*sum)(const Operation&, Value)>
Value lp_norm(const Operation& op, Value x) {
  Builder& builder = op.builder;
  const auto p = static_cast<double>(op.attributes.integer("p", 2));
  require(p > 0, "p must be positive, but is {}", p);
  if (p == 2) return unary(builder, ops::UnaryFn::sqrt, sum(op, binary(builder, mul, x, x)));
  const Value powers = binary(builder, ops::BinaryFn::pow, unary(builder, ops::UnaryFn::abs, x), p);
  return binary(builder, ops::BinaryFn::pow, sum(op, powers), 1 / p);
}

constexpr Operator operators[] = {
    {"AveragePool", on_pixels<average_pool>},
    {"GlobalAveragePool", on_pixels<global_pool<ops::ReduceFn::mean>>},
    {"GlobalLpPool", on_pixels<lp_norm<global_pool<ops::ReduceFn::sum>>>},
    {"GlobalMaxPool", on_pixels<global_pool<ops::ReduceFn::max>>},
    {"LpPool", on_pixels<lp_norm<sum_pool>>},
    {"MaxPool", max_pool},
};

}  // namespace

ops::Pool read_pool(const Operation& op, ops::PoolFn fn, Value x) {
  const Dims input = spatial_axes(op.builder.shape(x));
  const Dims kernel = op.attributes.dims("kernel_shape");
  ops::Window window = read_window(op.attributes, input, kernel);
  for (int i = 0; op.attributes.flag("ceil_mode") && i < input.rank(); ++i) {
    const int64_t stride = window.stride(i);
    require(stride > 0, "strides must be positive, but they are {}", window.strides);
    const int64_t end = window.before(i) + input[i];
    const int64_t room = end + window.after(i) - kernel_extent(kernel[i], window.dilation(i));
    const int64_t last_start = room > -stride ? round_up(room + stride, stride) - stride : room;
    // A window that would start beyond the input is dropped.
    if (last_start < end) window.pad_after[i] += last_start - room;
  }
  return {fn, kernel, window};
}

Value average_pool(const Operation& op, Value x) {
  const ops::Pool pool = read_pool(op, ops::PoolFn::average, x);
  if (!op.attributes.flag("count_include_pad")) return op.builder.add(pool, {x});
  // What ceil_mode adds to the padding never counts.
  return average_with_zeros(
      op.builder, pool, x,
      read_window(op.attributes, spatial_axes(op.builder.shape(x)), pool.kernel));
}

Family pooling_operators() { return {"Pools", operators}; }

}  // namespace ulna::onnx
