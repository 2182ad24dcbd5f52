// Small steps that every importer's lowering is made of.
#pragma once

#include <string_view>
#include <vector>

#include "ulna/builder.h"

namespace ulna::lowering {

/// The elements of a value that decides a shape or a branch, as Builder::known gives them.
/// `role` names the value in messages, as in "the padding".
Tensor known_value(Builder& builder, Value value, std::string_view role);
/// As known_value, for a tensor of int32 or int64.
std::vector<int64_t> known_integers(Builder& builder, Value value, std::string_view role);

/// A constant of rank zero that stores `value`.
Value scalar(Builder& builder, DType dtype, double value);
/// The int32 vector 0, 1, ..., count - 1.
Value iota(Builder& builder, int64_t count);

inline Value unary(Builder& builder, ops::UnaryFn fn, Value x) {
  return builder.add(ops::Unary{fn}, {x});
}
inline Value binary(Builder& builder, ops::BinaryFn fn, Value a, Value b) {
  return builder.add(ops::Binary{fn}, {a, b});
}
inline Value binary(Builder& builder, ops::BinaryFn fn, Value a, double b) {
  return binary(builder, fn, a, scalar(builder, builder.type(a).dtype, b));
}
inline Value invert_bits(Builder& builder, Value x) {
  const Value ones =
      builder.convert(builder.constant(Tensor::scalar<int64_t>(-1)), builder.type(x).element());
  return binary(builder, ops::BinaryFn::bit_xor, x, ones);
}
inline Value to_float(Builder& builder, Value x) { return builder.convert(x, {DType::float32}); }

}  // namespace ulna::lowering
