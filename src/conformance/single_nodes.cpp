// Cases of one node each, with shapes that end in the middle of a vector or a tile.
#include <algorithm>

#include "conformance/node_parts.h"
#include "ops/rules.h"

namespace ulna::test {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

/// Puts the values that vector code most often gets wrong among a float32 tensor's.
Tensor with_special_values(Draft& d, Tensor tensor) {
  if (tensor.dtype() != DType::float32 || !d.one_in(3)) return tensor;
  for (float& value : tensor.values<float>()) {
    if (!d.one_in(6)) continue;
    value = d.pick({0.0F, -0.0F, 0.5F, -1.5F, 2.5F, 60.0F, -60.0F, 200.0F, -200.0F, 3e9F, -3e9F,
                    1e30F, -1e30F, INFINITY, -INFINITY, NAN});
  }
  return tensor;
}

/// Exact element-wise steps in a row, from floats or integers to floats or bytes.
void sequence(Draft& d) {
  using enum BinaryFn;
  const Shape shape = d.any_shape();
  const auto combine = [&](BinaryFn fn, Value x, const Tensor& operand) {
    const Value other = d.feed_or_constant(operand);
    return d.add(ops::Binary{fn},
                 d.one_in(4) && fn != div ? std::vector{other, x} : std::vector{x, other});
  };
  const auto any_operand = [&] { return d.one_in(3) ? shape : d.broadcastable_to(shape); };
  const auto integers = [&](const Shape& own) {
    return d.integers({DType::int32, own}, {-200, 200});
  };
  Value x = d.feed(d.one_in(3) ? integers(shape) : with_special_values(d, d.noise({}, shape)));
  if (d.type(x).dtype == DType::int32)
    x = d.convert(combine(d.pick({add, sub}), x, integers(any_operand())), {});
  for (int64_t step = d.integer(2, 7); step > 0; --step) {
    if (d.one_in(4)) {
      x = d.one_in(2) ? d.activate(x) : d.add(ops::Unary{UnaryFn::round}, {x});
    } else {
      x = combine(d.pick({add, sub, mul, div, prelu}), x,
                  d.floats({DType::float32, any_operand()}, 0.1, 3));
    }
  }
  d.expose(d.one_in(3) ? d.convert(x, {d.pick({DType::int8, DType::uint8}), {1, d.index(9)}}) : x);
}

/// ShuffleNet's shuffle of two joined tensors, whole or in halves.
void channel_shuffle(Draft& d) {
  const ElementType element = d.activation();
  const Shape shape = {d.integer(1, 2), d.integer(1, 9), d.integer(1, 9), d.integer(1, 150)};
  const int64_t half = shape.back();
  const Value joined = d.add(ops::Concat{3}, {d.feed(element, shape), d.feed(element, shape)});
  const Value turned = d.transpose(d.reshape(joined, {-1, 2, half}), {0, 2, 1});
  const Value y = d.reshape(turned, d.shape(joined));
  if (d.one_in(3)) return d.expose(y);
  d.expose(d.slice(y, 3, {0, half}));
  d.expose(d.slice(y, 3, {half, half}));
}

/// Converts float16 of any bits and floats of any size, and adds. Each has one right answer.
void half_floats(Draft& d) {
  const Shape shape = d.any_shape();
  const Value stored = d.feed({DType::int16}, shape);
  const Value any = d.add(ops::Bitcast{{DType::float16, shape}}, {stored});
  const double reach = std::ldexp(1.0, static_cast<int>(d.integer(-26, 18)));
  const Value narrowed =
      d.convert(d.feed(d.floats({DType::float32, shape}, -reach, reach)), {DType::float16});
  d.expose(d.convert(any, {DType::float32}));
  d.expose(narrowed);
  d.expose(d.add(ops::Binary{ops::BinaryFn::add}, {any, narrowed}));
}

/// Equal terms all round the same way, so a single chain of sums is off by several parts in 10^4.
void long_mean(Draft& d) {
  const bool along_rows = d.one_in(2);
  const Shape shape = along_rows ? Shape{1, 1 << 21} : Shape{1 << 15, 64};
  const double level = d.real(1, 2);
  d.tolerance = {.relative = 1e-5};
  const Value x = d.feed(d.floats({DType::float32, shape}, level, level));
  d.expose(d.add(ops::Reduce{ops::ReduceFn::mean, {along_rows ? 1 : 0}}, {x}));
}

void unary(Draft& d) {
  ops::Unary op{d.between(UnaryFn::abs, UnaryFn::logical_not), static_cast<float>(d.real(-1, 1.5))};
  if (d.one_in(8)) op.fn = UnaryFn::clamp;
  op.beta = d.one_in(3) ? INFINITY : op.alpha + static_cast<float>(d.real(0, 3));
  ElementType element = op.fn <= UnaryFn::clamp ? d.any_element() : d.activation();
  if (element.dtype == DType::boolean) element = {DType::int32};
  if (op.fn == UnaryFn::logical_not) element = {DType::boolean};
  Tensor values = d.noise(element, d.any_shape());
  if (element.dtype == DType::float32) {
    const double reach = d.pick({0.01, 2.0, 10.0, 80.0});
    const bool positive =
        op.fn == UnaryFn::sqrt || op.fn == UnaryFn::rsqrt || op.fn == UnaryFn::log;
    values =
        with_special_values(d, d.floats(values.type(), positive ? -reach / 20 : -reach, reach));
    if (op.fn > UnaryFn::sqrt) d.tolerance = {.absolute = 4 * epsilon, .relative = 8 * epsilon};
  }
  const Value x = d.feed(values);
  if (!d.one_in(4)) op.result = d.result_for(x);
  d.expose(d.add(op, {x}));
}

void binary(Draft& d) {
  const BinaryFn fn = d.between(BinaryFn::add, d.one_in(3) ? BinaryFn::mul : BinaryFn::logical_or);
  ElementType element = d.activation();
  const bool on_bits = fn >= BinaryFn::bit_and && fn <= BinaryFn::shift_right;
  if (on_bits || d.one_in(6)) element = {d.pick({DType::int32, DType::int64})};
  if (fn >= BinaryFn::logical_and) element = {DType::boolean};
  const bool plain_integer = is_integer(element.dtype) && !element.quantization;
  const Shape shape = d.any_shape();
  const auto operand = [&](bool second) {
    const Shape own = d.one_in(second ? 2 : 4) ? d.broadcastable_to(shape) : shape;
    if (plain_integer && second && fn >= BinaryFn::div && fn <= BinaryFn::pow) {
      const bool negative = fn != BinaryFn::pow && d.one_in(2);
      return d.integers({element.dtype, own}, negative ? IntegerRange{-9, -1} : IntegerRange{1, 9});
    }
    // Few distinct values, so that some are equal.
    if (fn >= BinaryFn::equal && d.one_in(2)) {
      return d.integers({element.dtype, own, element.quantization}, {0, 1});
    }
    return d.noise(element.quantization && !d.one_in(4) ? d.element_like(element.dtype) : element,
                   own);
  };
  const Tensor a = operand(false);
  const Tensor b = operand(true);
  const int constant_side = d.index(5);
  const Value left = constant_side == 0 ? d.constant(a) : d.feed(a);
  const Value right = constant_side == 1 || constant_side == 2 ? d.constant(b) : d.feed(b);
  if (fn == BinaryFn::pow) d.tolerance = {.relative = 32 * epsilon};
  if (fn == BinaryFn::div) d.tolerance = {.relative = 2 * epsilon};
  if (fn >= BinaryFn::equal) return d.expose(d.add(ops::Binary{fn}, {left, right}));
  expose_activated(d, d.add(ops::Binary{fn, d.result_for(left, 10)}, {left, right}));
}

void select(Draft& d) {
  const Shape shape = d.any_shape();
  const ElementType element = d.any_element();
  const auto some_shape = [&] { return d.one_in(2) ? shape : d.broadcastable_to(shape); };
  d.expose(d.add(ops::Select{}, {d.feed({DType::boolean}, some_shape()),
                                 d.feed_or_constant(d.noise(element, some_shape())),
                                 d.feed_or_constant(d.noise(element, some_shape()))}));
}

void convert(Draft& d) {
  const Shape shape = d.any_shape();
  const auto element = [&] {
    ElementType chosen = d.any_element();
    if (!chosen.quantization || !d.one_in(10)) return chosen;
    const int axis = d.index(shape.rank());
    std::vector<float> scales(shape[axis]);
    for (float& scale : scales)
      scale = chosen.quantization.scale() * static_cast<float>(d.real(0.5, 2));
    chosen.quantization = {scales, std::vector(scales.size(), chosen.quantization.zero_point()),
                           axis};
    return chosen;
  };
  const ElementType from = element();
  ElementType to = element();
  if (from.dtype == DType::uint8 && from.quantization && d.one_in(3)) {
    to = {DType::int8, {from.quantization.scale(), from.quantization.zero_point() - 128}};
  }
  d.expose(d.add(ops::Convert{to}, {d.feed(with_special_values(d, d.noise(from, shape)))}));
}

void table(Draft& d) {
  const ElementType from = d.element_like(d.one_in(8) ? d.pick({DType::int16, DType::uint16})
                                                      : d.pick({DType::int8, DType::uint8}));
  const Tensor entries = d.noise(d.one_in(3) ? d.any_element() : d.element_like(from.dtype),
                                 {int64_t{1} << (8 * size_of(from.dtype))});
  d.expose(d.add(ops::Table{}, {d.feed(from, d.any_shape()),
                                d.one_in(8) ? d.feed(entries) : d.constant(entries)}));
}

void dynamic_quantize(Draft& d) {
  const double reach = d.pick({0.0, 1e-3, 1.0, 1.0, 500.0});
  const Tensor x =
      d.floats({DType::float32, d.any_shape(2)}, reach * d.real(-1, 0.3), reach * d.real(-0.3, 1));
  for (const Value y : d.add_multiple(ops::DynamicQuantize{d.one_in(2)}, {d.feed(x)})) d.expose(y);
}

void pool(Draft& d) {
  const Geometry g = any_geometry(d, Slider::pool);
  const int64_t most = std::max<int64_t>(1, 1'000'000 / (g.image.product() * g.kernel.product()));
  ops::Pool op{d.between(ops::PoolFn::max, ops::PoolFn::average), g.kernel, g.window};
  const bool is_plain = op.fn == ops::PoolFn::max && d.one_in(8);
  const Value x =
      d.feed(is_plain ? ElementType{d.pick({DType::int8, DType::uint8})} : d.activation(),
             ops::joined(g.image, {std::min(d.channels(), most)}));
  if (d.one_in(10)) op = {op.fn, ops::axes_of(g.image, 1, g.image.rank())};
  if (op.fn == ops::PoolFn::average) d.tolerance = sum_tolerance(1);
  expose_activated(d, d.add(op, {x}));
}

void reduce(Draft& d) {
  using enum ops::ReduceFn;
  ops::Reduce op{d.pick({sum, sum, mean, mean, mean, product, min, max, max})};
  const Shape shape = d.any_shape();
  int64_t count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!d.one_in(2)) continue;
    op.axes.push_back(axis);
    count *= shape[axis];
  }
  ElementType element = d.one_in(8) ? ElementType{DType::int32} : d.activation();
  if (op.fn >= min && d.one_in(10)) element = {DType::boolean};
  const bool near_one = op.fn == product && element.dtype == DType::float32;
  const Value x =
      d.feed(near_one ? d.floats({element.dtype, shape}, 0.9, 1.1) : d.noise(element, shape));
  const double size = op.fn == sum ? std::sqrt(static_cast<double>(count)) : 1;
  if (op.fn < min && !d.one_in(4)) op.result = d.result_for(x, 6 * size * d.real(1, size));
  if (op.fn == product) d.tolerance = {.relative = sum_tolerance(count).absolute};
  if (op.fn < product) d.tolerance = sum_tolerance(op.fn == sum ? count : 1, 2 * size);
  d.expose(d.add(op, {x}));
}

/// Noise, or so few distinct values that the order of equal ones shows.
Value feed_with_ties(Draft& d, const Shape& shape) {
  const ElementType element = d.any_element();
  if (d.one_in(2)) return d.feed(element, shape);
  return d.feed(d.integers({element.dtype, shape, element.quantization}, {0, 9}));
}

void arg_reduce(Draft& d) {
  const Shape shape = d.any_shape();
  const ops::ArgReduce op{d.between(ops::ReduceFn::min, ops::ReduceFn::max),
                          d.one_in(2) ? shape.rank() - 1 : d.index(shape.rank()),
                          d.pick({DType::int32, DType::int64})};
  d.expose(d.add(op, {feed_with_ties(d, shape)}));
}

void top_k(Draft& d) {
  const Shape shape = d.any_shape();
  const ops::TopK op{d.integer(1, shape.back())};
  for (const Value y : d.add_multiple(op, {feed_with_ties(d, shape)})) d.expose(y);
}

void softmax(Draft& d) {
  const Shape shape = d.one_in(8) ? Shape{d.integer(1, 3), d.integer(900, 1100)} : d.any_shape();
  const double reach = d.pick({1.0, 8.0, 100.0});
  const ElementType element = d.element_like(d.activation().dtype, 2 * reach);
  const Value x = d.feed(element.quantization ? d.noise(element, shape)
                                              : d.floats({element.dtype, shape}, -reach, reach));
  ops::Softmax op{d.pick({1.0F, 1.0F, 0.4F, 2.0F}), d.one_in(4)};
  op.result = d.result_for(x, op.log ? 16 : 1);
  if (op.result && !op.log && !d.one_in(4)) {
    const auto [lowest, highest] = range_of(element.dtype);
    op.result->quantization = {1 / static_cast<float>(highest - lowest + 1),
                               static_cast<int32_t>(lowest)};
  }
  // A logit is rounded to float32 before exp, which turns its absolute error into a relative one.
  const double error = sum_tolerance(shape.back()).absolute + 4 * epsilon * reach * op.beta;
  d.tolerance = op.log ? Tolerance{.absolute = error} : Tolerance{1e-30, error};
  d.expose(d.add(op, {x}));
}

void resize(Draft& d) {
  const Shape shape = {d.pick({1, 1, 2}), d.integer(1, 9), d.integer(1, 24), d.channels()};
  const int64_t factor = d.pick({0, 0, 1, 2, 2, 4});
  ops::Resize op{d.between(ops::ResizeMethod::nearest, ops::ResizeMethod::linear),
                 factor > 0 ? shape[1] * factor : d.integer(1, 20),
                 factor > 0 ? shape[2] * factor : d.integer(1, 50), d.one_in(3), d.one_in(2)};
  if (op.method == ops::ResizeMethod::linear) d.tolerance = {.absolute = 8 * epsilon};
  d.expose(d.add(op, {d.feed(d.activation(), shape)}));
}

void copy(Draft& d) {
  Value x = d.feed(d.any_element(), d.any_shape());
  for (int64_t steps = d.integer(1, 3); steps > 0; --steps) {
    Shape shape = d.shape(x);
    const int axis = d.index(shape.rank());
    const int kind = d.index(6);
    if (kind < 3) {
      Dims order;
      for (int i = 0; i < shape.rank(); ++i) order.insert(d.index(i + 1), i);
      x = d.transpose(x, order);
    } else if (kind < 5) {
      const int64_t step = d.pick({1, 1, 1, 2, 3, -1, -2});
      const int64_t start = d.integer(0, shape[axis] - 1);
      const int64_t room = (step > 0 ? shape[axis] - 1 - start : start) / std::abs(step) + 1;
      x = d.slice(x, axis, {start, d.one_in(2) ? room : d.integer(1, room), step});
    } else {
      const int added = d.index(shape.rank() + 1);
      shape.insert(added, 1);
      x = d.reshape(x, shape);
      shape[added] = d.integer(2, 9);
      x = d.broadcast(x, shape);
    }
  }
  d.expose(x);
}

void concat(Draft& d) {
  Shape shape = d.any_shape();
  const int axis = d.one_in(2) ? shape.rank() - 1 : d.index(shape.rank());
  const ElementType element = d.any_element();
  std::vector<Value> parts = {d.feed(element, shape)};
  for (int more = d.index(5); more > 0; --more) {
    shape[axis] = d.integer(0, shape[axis] + 3);
    parts.push_back(d.one_in(6) ? parts.front() : d.feed_or_constant(d.noise(element, shape)));
  }
  d.expose(d.add(ops::Concat{axis}, parts));
}

void pad(Draft& d) {
  const Value x = d.feed(d.any_element(), d.any_shape());
  ops::Pad op{.mode = d.one_in(2) ? ops::PadMode::constant
                                  : d.between(ops::PadMode::reflect, ops::PadMode::symmetric)};
  for (const int64_t length : d.shape(x)) {
    const int64_t most =
        op.mode == ops::PadMode::constant ? 3 : length - (op.mode == ops::PadMode::reflect);
    for (Dims* side : {&op.before, &op.after})
      side->push_back(d.one_in(2) ? 0 : d.integer(0, most));
  }
  std::vector<Value> inputs = {x};
  if (op.mode == ops::PadMode::constant && d.one_in(2)) {
    inputs.push_back(d.feed_or_constant(d.noise(d.type(x).element(), {})));
  }
  d.expose(d.add(op, inputs));
}

void gather(Draft& d) {
  const Shape shape = d.any_shape();
  const int axis = d.index(shape.rank());
  const int batch_rank = d.one_in(3) ? d.index(axis + 1) : 0;
  Shape picks = ops::axes_of(shape, 0, batch_rank);
  for (int more = d.index(3); more > 0; --more) picks.push_back(d.integer(1, 6));
  const Tensor indices =
      d.integers({d.pick({DType::int32, DType::int64}), picks}, {0, shape[axis] - 1});
  const Value x = d.feed_or_constant(d.noise(d.any_element(), shape));
  const Value positions = d.graph().constant(x) ? d.feed(indices) : d.feed_or_constant(indices);
  d.expose(d.add(ops::Gather{axis, batch_rank}, {x, positions}));
}

/// Half of the cases assign a box element by element, as exporters do; the rest hit random places.
void scatter(Draft& d) {
  const Shape shape = d.any_shape();
  const bool is_box = d.one_in(2);
  const int addressed = is_box ? shape.rank() : d.index(shape.rank()) + 1;
  Shape box;
  for (int axis = 0; axis < addressed; ++axis) box.push_back(d.integer(1, shape[axis]));
  std::vector<int64_t> indices;
  for (int64_t slice = 0; slice < box.product(); ++slice) {
    for (int axis = 0; axis < addressed; ++axis) {
      const int64_t inside = slice / box.product(axis + 1, addressed) % box[axis];
      indices.push_back(is_box ? inside - box[axis] : d.integer(-shape[axis], shape[axis] - 1));
    }
  }
  Shape updates = ops::axes_of(shape, addressed, shape.rank());
  updates.insert(0, box.product());
  const ElementType element = d.any_element();
  d.expose(d.add(
      ops::ScatterNd{.from_end = true},
      {d.feed_or_constant(d.noise(element, shape)),
       d.constant(Tensor::of({box.product(), addressed}, indices)), d.feed(element, updates)}));
}

void fft(Draft& d) {
  const int64_t stages = d.integer(0, 11);
  const int64_t length = int64_t{1} << stages;
  const Shape shape = {d.integer(1, stages > 8 ? 3 : 20), length, d.integer(1, 2)};
  d.tolerance = sum_tolerance(stages, 2 * std::sqrt(static_cast<double>(length)));
  d.expose(d.add(ops::Fft{}, {d.feed({DType::float32}, shape)}));
}

}  // namespace

std::vector<Family> single_node_families() {
  return {{"sequence", 400, sequence},
          {"channel_shuffle", 120, channel_shuffle},
          {"unary", 900, unary},
          {"binary", 1500, binary},
          {"select", 120, select},
          {"convert", 900, convert},
          {"table", 150, table},
          {"dynamic_quantize", 150, dynamic_quantize},
          {"pool", 450, pool},
          {"reduce", 900, reduce},
          {"arg_reduce", 240, arg_reduce},
          {"top_k", 60, top_k},
          {"softmax", 300, softmax},
          {"resize", 300, resize},
          {"copy", 750, copy},
          {"concat", 240, concat},
          {"pad", 300, pad},
          {"long_mean", 6, long_mean},
          {"half_floats", 100, half_floats},
          {"gather", 180, gather},
          {"scatter", 100, scatter},
          {"fft", 120, fft}};
}

}  // namespace ulna::test
