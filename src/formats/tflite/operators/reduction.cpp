// Reductions and normalisations.
#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/tflite/operators.h"

namespace ulna::tflite {
namespace {

using namespace lowering;
using ops::ReduceFn;

template <ReduceFn fn>
Results reduce(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = op.input(0);
  const Shape& shape = op.shape(0);
  const std::optional<ElementType> result =
      fn == ReduceFn::min || fn == ReduceFn::max ? std::nullopt : op.result_for(x);
  // LiteRT lets a scalar be reduced along any axis.
  const Dims axes =
      shape.empty() ? Dims{} : normalize_axes(op.integers(1, "the list of axes"), shape.rank());
  if (axes.empty()) return {result ? builder.convert(x, *result) : x};
  const Value y = builder.add(ops::Reduce{fn, axes, result}, {x});
  return {op.options<ReducerOptions>().keep_rank ? y
                                                 : builder.reshape(y, without_axes(shape, axes))};
}

template <ReduceFn fn>
Results arg_reduce(const Operation& op) {
  const int axis = normalize_axis(op.integer(1, "the axis"), op.shape(0).rank());
  const Value y = op.builder.add(ops::ArgReduce{fn, axis, op.outputs[0].dtype}, {op.input(0)});
  return {op.builder.reshape(y, without_axes(op.shape(0), {axis}))};
}

Results softmax(const Operation& op) {
  const ops::Softmax softmax{op.options<SoftmaxOptions>().beta, false, op.result_for(op.input(0))};
  return {op.builder.add(softmax, {op.input(0)})};
}

Results log_softmax(const Operation& op) {
  return {op.builder.add(ops::Softmax{1, true, op.result_for(op.input(0))}, {op.input(0)})};
}

Results l2_normalization(const Operation& op) {
  const Value y = op.builder.convert(l2_normalize(op.builder, op.input(0), 1e-6F), op.outputs[0]);
  return {op.activate(y, op.options<ActivationOptions>().activation)};
}

Results local_response_normalization(const Operation& op) {
  require(is_float(op.type(0).dtype), "the input must be a float, but is {}", op.type(0));
  return {local_response_normalize(op.builder, op.input(0), op.options<LocalResponse>())};
}

Results cumsum(const Operation& op) {
  const auto [exclusive, reverse] = op.options<CumsumOptions>();
  const int axis = normalize_axis(op.integer(1, "the axis"), op.shape(0).rank());
  return {op.builder.add(ops::Scan{ReduceFn::sum, axis, exclusive, reverse}, {op.input(0)})};
}

constexpr Operator operators[] = {
    {"ARG_MAX", arg_reduce<ReduceFn::max>},
    {"ARG_MIN", arg_reduce<ReduceFn::min>},
    {"CUMSUM", cumsum},
    {"L2_NORMALIZATION", l2_normalization},
    {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization, "Floats only."},
    {"LOG_SOFTMAX", log_softmax},
    {"MEAN", reduce<ReduceFn::mean>},
    {"REDUCE_ALL", reduce<ReduceFn::min>},
    {"REDUCE_ANY", reduce<ReduceFn::max>},
    {"REDUCE_MAX", reduce<ReduceFn::max>},
    {"REDUCE_MIN", reduce<ReduceFn::min>},
    {"REDUCE_PROD", reduce<ReduceFn::product>},
    {"SOFTMAX", softmax},
    {"SUM", reduce<ReduceFn::sum>},
};

}  // namespace

Family reduction_operators() { return {"Reductions and normalisations", operators}; }

}  // namespace ulna::tflite
