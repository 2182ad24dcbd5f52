// The one mapping from Arm NN's layers to the Graph.
#pragma once

#include "formats/armnn/network.h"

namespace ulna::armnn {

using Results = std::vector<Value>;

/// One layer, as its rule sees it. The accessors throw Error for what is missing.
struct Call {
  Builder& builder;
  const Layer& layer;
  std::span<const Value> inputs;

  template <class Descriptor>
  const Descriptor& descriptor() const {
    return static_cast<const Descriptor&>(*layer.descriptor);
  }

  Value input(size_t index) const;
  const TensorType& type(size_t index) const { return builder.type(input(index)); }
  const Shape& shape(size_t index) const { return type(index).shape; }
  /// The input's real values, as floats.
  Value real(size_t index) const;
  /// The input's real values, in the element type of the first output.
  Value as_result(size_t index) const { return builder.convert(input(index), result()); }

  std::optional<Value> optional_weights(size_t index) const;
  Value weights(size_t index) const;

  /// The element type of the first output.
  ElementType result() const;
  /// That, for a primitive that requantises `x`; nothing if there is no need.
  std::optional<ElementType> result_for(Value x) const;
  /// The shape that the output's slot has, if it is specified in full.
  std::optional<Shape> declared_shape(size_t index = 0) const;
};

/// A rule's results take their slots' element types and shapes afterwards.
struct Rule {
  LayerType type;
  Results (*lower)(const Call&);
  /// It copies stored values, which then mean what the output's quantisation says.
  bool copies = false;
};

std::span<const Rule> elementwise_rules();
std::span<const Rule> layout_rules();
std::span<const Rule> composite_rules();
std::span<const Rule> window_rules();

inline bool is_channels_first(DataLayout layout) {
  return layout == DataLayout::NCHW || layout == DataLayout::NCDHW;
}
/// Between a layer's layout and the Graph's, which has the channels last.
Value from_layout(Builder& builder, Value x, DataLayout layout);
Value to_layout(Builder& builder, Value x, DataLayout layout);

template <class Range>
Dims dims_of(const Range& values) {
  return {values.begin(), values.end()};
}

// The function for each value of UnaryOperation, BinaryOperation, ComparisonOperation,
// LogicalBinaryOperation and ReduceOperation. A "greater" is a "less" with its inputs swapped.
namespace functions {
using enum ops::BinaryFn;
using ops::ReduceFn;
using ops::UnaryFn;
inline constexpr UnaryFn unary[] = {UnaryFn::abs,   UnaryFn::exp, UnaryFn::sqrt,
                                    UnaryFn::rsqrt, UnaryFn::neg, UnaryFn::logical_not,
                                    UnaryFn::log,   UnaryFn::sin, UnaryFn::ceil};
inline constexpr ops::BinaryFn binary[] = {add, div, max, min, mul, sub, squared_difference, pow};
inline constexpr ops::BinaryFn comparison[] = {equal, less,       less_equal,
                                               less,  less_equal, not_equal};
inline constexpr ops::BinaryFn logical[] = {logical_and, logical_or};
inline constexpr ReduceFn reduce[] = {ReduceFn::sum, ReduceFn::max, ReduceFn::mean, ReduceFn::min,
                                      ReduceFn::product};
}  // namespace functions

[[noreturn]] void refuse_choice(int number);

/// The entry of a table that has one for each value of an enumeration, in order.
template <class T, size_t count, class Enum>
const T& entry(const T (&table)[count], Enum choice) {
  if (static_cast<size_t>(choice) >= count) refuse_choice(static_cast<int>(choice));
  return table[static_cast<size_t>(choice)];
}

}  // namespace ulna::armnn
