// Steps that the neural-network families share. They compute in float32 or float64: narrower floats
// are widened on the way in and rounded once on the way out.
#pragma once

#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/operators/common.h"

namespace ulna::onnx {

/// Floats narrower than float32 become that. Other types are left alone.
Value widen(Builder& builder, Value x);
inline Value wide_input(const Operation& op, size_t index) {
  return widen(op.builder, op.input(index));
}
std::optional<Value> optional_wide_input(const Operation& op, size_t index);
/// `y` in the dtype of the node's first input.
inline Value like_input(const Operation& op, Value y) { return cast(op.builder, y, op.dtype(0)); }

/// Moves one axis, and keeps the order of the rest. Both may count back from the end.
Value move_axis(Builder& builder, Value x, int64_t from, int64_t to);
inline Value channels_last(Builder& builder, Value x) { return move_axis(builder, x, 1, -1); }
inline Value channels_first(Builder& builder, Value x) { return move_axis(builder, x, -1, 1); }

/// Merges the axes from `first` on into one.
Value flatten_from(Builder& builder, Value x, int first);
/// Reshapes a vector so that it broadcasts along `axis` of a tensor of rank `rank`.
Value along_axis(Builder& builder, Value vector, int axis, int rank);
/// The axes first, first + 1, ..., last - 1.
Dims axis_range(int first, int last);

/// A constant that holds `values` as `dtype`.
Value real_constant(Builder& builder, DType dtype, const Shape& shape,
                    const std::vector<double>& values);

inline Value reduce(Builder& builder, ops::ReduceFn fn, Value x, const Dims& axes) {
  return builder.add(ops::Reduce{fn, axes}, {x});
}
inline Value scaled(Builder& builder, Value x, double factor) {
  return factor == 1 ? x : lowering::binary(builder, ops::BinaryFn::mul, x, factor);
}
inline Value plus(Builder& builder, Value x, std::optional<Value> term) {
  return term ? lowering::binary(builder, ops::BinaryFn::add, x, *term) : x;
}
inline Value where(Builder& builder, Value condition, Value a, double b) {
  return builder.add(ops::Select{},
                     {condition, a, lowering::scalar(builder, builder.type(a).dtype, b)});
}

}  // namespace ulna::onnx
