// The softmax family, the losses, and Dropout.
#include "formats/onnx/operators/softmax.h"

#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

/// Applies a function of the last axis as Softmax is applied.
template <class Function>
Value along_rows(const Operation& op, Value x, int64_t opset, const Function& function) {
  Builder& builder = op.builder;
  if (opset < 13) {
    return builder.reshape(function(flatten_from(builder, x, op.axis(1))), builder.shape(x));
  }
  const int axis = op.axis(-1);
  return move_axis(builder, function(move_axis(builder, x, axis, -1)), -1, axis);
}

template <bool log>
Results softmax(const Operation& op) {
  return {like_input(op, softmax_along_axis(op, {.log = log}, wide_input(op, 0), op.opset))};
}

Results hardmax(const Operation& op) {
  Builder& builder = op.builder;
  return {like_input(op, along_rows(op, wide_input(op, 0), op.opset, [&](Value rows) {
                       const Shape& shape = builder.shape(rows);
                       const Value best =
                           builder.add(ops::ArgReduce{.axis = shape.rank() - 1}, {rows});
                       return binary(builder, equal, best, iota(builder, shape.back()));
                     }))};
}

/// Takes log-probabilities with the classes last.
Value likelihood_loss(const Operation& op, Value scores) {
  Builder& builder = op.builder;
  const DType dtype = builder.type(scores).dtype;
  const int classes = builder.shape(scores).rank() - 1;
  Value targets = builder.convert(op.input(1), {DType::int64});
  const Shape& shape = builder.shape(targets);
  require(shape.rank() == classes, "the targets {} do not suit the scores {}", shape, op.shape(0));
  Value counted = scalar(builder, DType::boolean, 1);
  if (op.attributes.has("ignore_index")) {
    const Value ignored = builder.constant(Tensor::scalar(op.attributes.integer("ignore_index")));
    counted = binary(builder, not_equal, targets, ignored);
    targets = where(builder, counted, targets, 0);
  }
  const Value weights = op.has_input(2) ? builder.add(ops::Gather{}, {wide_input(op, 2), targets})
                                        : builder.broadcast(scalar(builder, dtype, 1), shape);
  const Value picked = builder.add(ops::Gather{classes, classes}, {scores, targets});
  const Value weighted = binary(builder, mul, unary(builder, ops::UnaryFn::neg, picked), weights);

  const auto total = [&](Value x) {
    const Value all = flatten_from(builder, where(builder, counted, x, 0), 0);
    return builder.reshape(reduce(builder, ops::ReduceFn::sum, all, {0}), {});
  };
  switch (op.attributes.choice("reduction", {"mean", "sum", "none"})) {
    case 0: return binary(builder, div, total(weighted), total(weights));
    case 1: return total(weighted);
    default: return where(builder, counted, weighted, 0);
  }
}

Results negative_log_likelihood_loss(const Operation& op) {
  return {like_input(op, likelihood_loss(op, channels_last(op.builder, wide_input(op, 0))))};
}

Results softmax_cross_entropy_loss(const Operation& op) {
  Builder& builder = op.builder;
  const Value scores =
      builder.add(ops::Softmax{.log = true}, {channels_last(builder, wide_input(op, 0))});
  return {like_input(op, likelihood_loss(op, scores)),
          like_input(op, channels_first(builder, scores))};
}

Results dropout(const Operation& op) {
  const bool trains = op.has_input(2) && op.real(2, "the training mode") != 0;
  require(!trains || (op.has_input(1) && op.real(1, "the ratio") == 0),
          "Ulna does not drop elements at random; export the model in evaluation mode");
  if (!op.has_output(1)) return {op.input(0), {}};
  const Value one = scalar(op.builder, op.opset < 10 ? op.dtype(0) : DType::boolean, 1);
  return {op.input(0), op.builder.broadcast(one, op.shape(0))};
}

constexpr Operator operators[] = {
    {"Dropout", dropout, "Not in training mode."},
    {"Hardmax", hardmax},
    {"LogSoftmax", softmax<true>},
    {"NegativeLogLikelihoodLoss", negative_log_likelihood_loss},
    {"Softmax", softmax<false>},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss},
};

}  // namespace

Value softmax_along_axis(const Operation& op, const ops::Softmax& softmax, Value x, int64_t opset) {
  return along_rows(op, x, opset, [&](Value rows) { return op.builder.add(softmax, {rows}); });
}

Family softmax_operators() { return {"Softmax and losses", operators}; }

}  // namespace ulna::onnx
