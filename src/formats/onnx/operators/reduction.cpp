// Operators that combine the elements along axes.
#include <cmath>
#include <numeric>

#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using ops::BinaryFn;
using ops::ReduceFn;
using ops::UnaryFn;

/// One of the Reduce operators. With no axes to reduce, the steps around the reduction still apply.
class Reduction {
 public:
  explicit Reduction(const Operation& op) : op_(op) {
    std::vector<int64_t> axes = op.attribute_or_input("axes", 1);
    if (axes.empty() && !op.attributes.flag("noop_with_empty_axes")) {
      axes.resize(op.rank(0));
      std::iota(axes.begin(), axes.end(), 0);
    }
    axes_ = normalize_axes(axes, op.rank(0));
  }

  /// The input as floats that hold its squares and sums.
  Value widened() const {
    const bool single = is_float(op_.dtype(0)) && op_.dtype(0) != DType::float64;
    return op_.builder.convert(op_.input(0), {single ? DType::float32 : DType::float64});
  }

  Value reduce(ReduceFn fn, Value x) const {
    return axes_.empty() ? x : op_.builder.add(ops::Reduce{fn, axes_}, {x});
  }

  Value sum_of_squares(Value x) const {
    return reduce(ReduceFn::sum, binary(op_.builder, BinaryFn::mul, x, x));
  }

  Results finish(Value reduced) const {
    const Value y = op_.builder.convert(reduced, {op_.dtype(0)});
    if (op_.attributes.flag("keepdims", true)) return {y};
    return {op_.builder.reshape(y, without_axes(op_.shape(0), axes_))};
  }

 private:
  const Operation& op_;
  Dims axes_;
};

template <ReduceFn fn>
Results reduce(const Operation& op) {
  const Reduction reduction(op);
  return reduction.finish(reduction.reduce(fn, op.input(0)));
}

Results reduce_l1(const Operation& op) {
  const Reduction reduction(op);
  return reduction.finish(
      reduction.reduce(ReduceFn::sum, unary(op.builder, UnaryFn::abs, op.input(0))));
}

Results reduce_sum_square(const Operation& op) {
  const Reduction reduction(op);
  return reduction.finish(reduction.sum_of_squares(op.input(0)));
}

Results reduce_l2(const Operation& op) {
  const Reduction reduction(op);
  return reduction.finish(
      unary(op.builder, UnaryFn::sqrt, reduction.sum_of_squares(reduction.widened())));
}

Results reduce_log_sum(const Operation& op) {
  const Reduction reduction(op);
  return reduction.finish(
      unary(op.builder, UnaryFn::log, reduction.reduce(ReduceFn::sum, reduction.widened())));
}

// The largest element comes off first, unless it is infinite, so that no exponential overflows.
Results reduce_log_sum_exp(const Operation& op) {
  Builder& builder = op.builder;
  const Reduction reduction(op);
  const Value x = reduction.widened();
  const Value largest = reduction.reduce(ReduceFn::max, x);
  const Value finite =
      binary(builder, BinaryFn::less, unary(builder, UnaryFn::abs, largest), INFINITY);
  const Value shift =
      builder.add(ops::Select{}, {finite, largest, scalar(builder, builder.type(x).dtype, 0)});
  const Value terms = unary(builder, UnaryFn::exp, binary(builder, BinaryFn::sub, x, shift));
  const Value log_sum = unary(builder, UnaryFn::log, reduction.reduce(ReduceFn::sum, terms));
  return reduction.finish(binary(builder, BinaryFn::add, log_sum, shift));
}

template <ReduceFn fn>
Results arg_reduce(const Operation& op) {
  Builder& builder = op.builder;
  const int axis = op.axis(0);
  const bool last = op.attributes.flag("select_last_index");
  const Value x = last ? reverse(builder, op.input(0), Dims{axis}) : op.input(0);
  Value index = builder.add(ops::ArgReduce{fn, axis, DType::int64}, {x});
  if (last) {
    const Value end = builder.constant(Tensor::scalar(op.shape(0)[axis] - 1));
    index = binary(builder, BinaryFn::sub, end, index);
  }
  if (op.attributes.flag("keepdims", true)) return {index};
  return {builder.reshape(index, without_axes(op.shape(0), {axis}))};
}

template <ReduceFn fn>
Results cumulative(const Operation& op) {
  const ops::Scan scan{fn, normalize_axis(op.integer(1, "the axis"), op.rank(0)),
                       op.attributes.flag("exclusive"), op.attributes.flag("reverse")};
  return {op.builder.add(scan, {op.input(0)})};
}

constexpr Operator operators[] = {
    {"ArgMax", arg_reduce<ReduceFn::max>},
    {"ArgMin", arg_reduce<ReduceFn::min>},
    {"CumProd", cumulative<ReduceFn::product>},
    {"CumSum", cumulative<ReduceFn::sum>},
    {"ReduceL1", reduce_l1},
    {"ReduceL2", reduce_l2},
    {"ReduceLogSum", reduce_log_sum},
    {"ReduceLogSumExp", reduce_log_sum_exp},
    {"ReduceMax", reduce<ReduceFn::max>},
    {"ReduceMean", reduce<ReduceFn::mean>},
    {"ReduceMin", reduce<ReduceFn::min>},
    {"ReduceProd", reduce<ReduceFn::product>},
    {"ReduceSum", reduce<ReduceFn::sum>},
    {"ReduceSumSquare", reduce_sum_square},
};

}  // namespace

Family reduction_operators() { return {"Reductions", operators}; }

}  // namespace ulna::onnx
