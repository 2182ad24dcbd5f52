// Small matchers that several rewrites share.
#pragma once

#include <optional>

#include "graph/rewriter.h"

namespace ulna::passes {

/// What `x` is a Reshape of, or else `x`.
Value before_reshapes(const Rewriter& rewriter, Value x);

/// The value of a float constant with one element.
std::optional<double> scalar_of(const Graph& graph, Value value);

/// A constant of rank zero, of the dtype of `like`.
Value scalar_like(Builder& builder, Value like, double value);

struct Operands {
  Value a;
  Value b;

  Operands swapped() const { return {b, a}; }
};

/// The operands of the node that makes `value`, if it computes `fn`.
std::optional<Value> match_unary(const Rewriter& rewriter, Value value, ops::UnaryFn fn);
std::optional<Operands> match_binary(const Rewriter& rewriter, Value value, ops::BinaryFn fn);

/// x * factor + shift.
struct Affine {
  Value x;
  double factor = 1;
  double shift = 0;
};

/// Matches one sum, difference, product or quotient of a float tensor and a finite scalar constant
/// that keeps the tensor's shape.
std::optional<Affine> match_affine(const Rewriter& rewriter, Value value);

/// Whether the value comes from a ReLU, so that none of it is negative. If `admits` is set, it must
/// hold for that node and all those between.
bool is_rectified(const Graph& graph, Value value,
                  const std::function<bool(const Node&)>& admits = {});

/// The shape with ones in front, up to `rank` axes, as broadcasting sees it.
inline Shape with_rank(Shape shape, int rank) {
  while (shape.rank() < rank) shape.insert(0, 1);
  return shape;
}

/// The order that swaps the last two of `rank` axes.
inline Dims matrix_transposition(int rank) {
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  std::swap(order[rank - 2], order.back());
  return order;
}

}  // namespace ulna::passes
