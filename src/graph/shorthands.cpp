// Builder's shorthands for common uses of the primitives.
#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "ulna/builder.h"

namespace ulna {
namespace {

/// Where `axis` of `from` lies in `to`, a reshape of it that neither splits nor merges that axis.
int axis_after_reshape(const Shape& from, int axis, const Shape& to) {
  for (int found = 0; found < to.rank(); ++found) {
    if (to[found] == from[axis] && to.product(0, found) == from.product(0, axis)) return found;
  }
  fail("reshaping {} to {} would split or merge axis {}, which is quantised per channel", from, to,
       axis);
}

Shape resolve_wildcard(const Shape& from, Shape to) {
  int64_t* wildcard = std::ranges::find(to, -1);
  if (wildcard == to.end()) return to;
  const Shape asked = to;
  *wildcard = 1;
  const bool lengths_known = std::ranges::all_of(to, [](int64_t length) { return length > 0; });
  if (lengths_known) TensorType{.shape = to}.validate();
  require(lengths_known && from.product() % to.product() == 0, "cannot reshape {} to {}", from,
          asked);
  *wildcard = from.product() / to.product();
  return to;
}

}  // namespace

Value Builder::reshape(Value x, Shape shape) {
  const TensorType& from = type(x);
  shape = resolve_wildcard(from.shape, shape);
  if (shape == from.shape) return x;
  if (!from.quantization.per_channel()) return add(ops::Reshape{shape}, {x});
  const Value plain = reshape(relabel(x, {}), shape);
  const int axis = axis_after_reshape(from.shape, from.quantization.axis(), shape);
  return relabel(plain, from.quantization.along(axis));
}

Value Builder::transpose(Value x, const Dims& order) {
  const TensorType& from = type(x);
  Dims identity;
  for (int axis = 0; axis < from.rank(); ++axis) identity.push_back(axis);
  require(std::ranges::is_permutation(order, identity),
          "the order {} must name each axis of {} once", order, from.shape);
  if (order == identity) return x;
  if (from.quantization.per_channel()) {
    const auto axis = std::ranges::find(order, from.quantization.axis()) - order.begin();
    return relabel(transpose(relabel(x, {}), order),
                   from.quantization.along(static_cast<int>(axis)));
  }
  const Dims strides = dense_strides(from.shape);
  ops::Copy copy;
  for (const int64_t axis : order) {
    copy.shape.push_back(from.shape[static_cast<int>(axis)]);
    copy.strides.push_back(strides[static_cast<int>(axis)]);
  }
  return add(copy, {x});
}

Value Builder::slice(Value x, std::span<const Stride> strides) {
  const Shape& from = shape(x);
  require(std::ssize(strides) == from.rank(), "a slice of {} needs {} strides, but has {}", from,
          from.rank(), strides.size());
  const Dims dense = dense_strides(from);
  ops::Copy copy{.strides = dense};
  for (int axis = 0; axis < from.rank(); ++axis) {
    const auto [start, count, step] = strides[axis];
    const auto inside = [&](int64_t index) { return index >= 0 && index < from[axis]; };
    int64_t last = 0;
    const bool fits = count > 0 && inside(start) &&
                      !__builtin_mul_overflow(count - 1, step, &last) &&
                      !__builtin_add_overflow(last, start, &last) && inside(last);
    require(count == 0 || fits, "{} elements from {} in steps of {} do not fit axis {} of {}",
            count, start, step, axis, from);
    copy.shape.push_back(count);
    if (count > 0) copy.offset += start * dense[axis];
    if (count > 1) copy.strides[axis] *= step;
  }
  return copy.shape == from && copy.strides == dense ? x : add(copy, {x});
}

Value Builder::slice(Value x, int axis, Stride stride) {
  const Shape& from = shape(x);
  require(axis >= 0 && axis < from.rank(), "{} has no axis {}", from, axis);
  std::vector<Stride> strides;
  for (const int64_t length : from) strides.push_back({.count = length});
  strides[axis] = stride;
  return slice(x, strides);
}

Value Builder::broadcast(Value x, const Shape& shape) {
  const Shape& from = type(x).shape;
  if (shape == from) return x;
  const int added = shape.rank() - from.rank();
  require(added >= 0, "cannot broadcast {} to {}", from, shape);
  const Dims dense = dense_strides(from);
  Dims strides = Dims::filled(shape.rank(), 0);
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] == 1) continue;
    require(from[axis] == shape[added + axis], "cannot broadcast {} to {}", from, shape);
    strides[added + axis] = dense[axis];
  }
  return add(ops::Copy{shape, strides}, {x});
}

Value Builder::convert(Value x, const ElementType& to) {
  return type(x).element() == to ? x : add(ops::Convert{to}, {x});
}

Value Builder::relabel(Value x, const Quantization& quantization) {
  const TensorType& from = type(x);
  if (from.quantization == quantization) return x;
  return add(ops::Bitcast{{from.dtype, from.shape, quantization}}, {x});
}

Value Builder::clamp(Value x, float low, float high) {
  if (low == -INFINITY && high == INFINITY) return x;
  return add(ops::Unary{ops::UnaryFn::clamp, low, high}, {x});
}

}  // namespace ulna
