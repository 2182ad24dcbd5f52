// Normalisations.
#include "formats/lowering/normalization.h"

#include <limits>

#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;
using ops::ReduceFn;

constexpr float default_epsilon = 1e-5F;

float read_epsilon(const Operation& op) { return op.attributes.real("epsilon", default_epsilon); }

Value mean_square(Builder& builder, Value x, const Dims& axes) {
  return reduce(builder, ReduceFn::mean, binary(builder, mul, x, x), axes);
}

Value inverse_deviation(Builder& builder, Value variance, float epsilon) {
  return unary(builder, ops::UnaryFn::rsqrt, binary(builder, add, variance, epsilon));
}

/// A parameter, in the element type that x is computed in.
Value parameter(const Operation& op, size_t index, Value x) {
  return cast(op.builder, op.input(index), op.builder.type(x).dtype);
}

Results batch_normalization(const Operation& op) {
  Builder& builder = op.builder;
  const Value x = wide_input(op, 0);
  const int rank = op.rank(0);
  // With the old spatial = 0, the parameters have the shape of one item of the batch.
  const auto spread = [&](size_t index) {
    const Value value = parameter(op, index, x);
    return op.rank(index) == 1 && rank > 2 ? along_axis(builder, value, 1, rank) : value;
  };
  Value mean = spread(3);
  Value variance = spread(4);
  Results results = {{}};
  if (op.attributes.flag("training_mode")) {
    const Dims axes = ops::joined({0}, axis_range(2, rank));
    const double momentum = op.attributes.real("momentum", 0.9F);
    const auto update = [&](Value& statistic, Value current, size_t index) {
      const Value running = binary(builder, add, scaled(builder, statistic, momentum),
                                   scaled(builder, current, 1 - momentum));
      results.emplace_back(
          cast(builder, builder.reshape(running, op.shape(index)), op.dtype(index)));
      statistic = current;
    };
    update(mean, reduce(builder, ReduceFn::mean, x, axes), 3);
    update(variance, mean_square(builder, binary(builder, sub, x, mean), axes), 4);
  } else {
    require(!op.has_output(1),
            "only training gives statistics; export the model in evaluation mode");
    results.resize(op.output_count() + 1);
  }
  const Value factor =
      binary(builder, mul, spread(1), inverse_deviation(builder, variance, read_epsilon(op)));
  const Value shift = binary(builder, sub, spread(2), binary(builder, mul, mean, factor));
  results.front() = like_input(op, plus(builder, binary(builder, mul, x, factor), shift));
  return results;
}

/// Works channels-last, so that it needs no transposes between convolutions. The node's scale and
/// bias have a value for each channel or for each group.
Results normalize_groups(const Operation& op, int64_t groups) {
  Builder& builder = op.builder;
  const Value x = channels_last(builder, wide_input(op, 0));
  const Shape& shape = builder.shape(x);
  const int64_t channels = shape.back();
  require(groups > 0 && channels % groups == 0, "{} groups do not divide {} channels", groups,
          channels);
  const auto group_mean = [&](Value values) {
    const Value means = reduce(builder, ReduceFn::mean, values, axis_range(1, shape.rank() - 1));
    if (groups == channels) return means;
    const Shape grouped = {shape[0], groups, channels / groups};
    const Value shared = reduce(builder, ReduceFn::mean, builder.reshape(means, grouped), {2});
    return builder.reshape(builder.broadcast(shared, grouped), builder.shape(means));
  };
  const auto per_channel = [&](size_t index) {
    const Value value = parameter(op, index, x);
    if (op.shape(index) != Shape{groups}) return builder.reshape(value, {channels});
    const Value column = builder.reshape(value, {groups, 1});
    return builder.reshape(builder.broadcast(column, {groups, channels / groups}), {channels});
  };
  const Value centred = binary(builder, sub, x, group_mean(x));
  const Value variance = group_mean(binary(builder, mul, centred, centred));
  const Value factor =
      binary(builder, mul, inverse_deviation(builder, variance, read_epsilon(op)), per_channel(1));
  const Value y = plus(builder, binary(builder, mul, centred, factor), per_channel(2));
  return {like_input(op, channels_first(builder, y))};
}

Results instance_normalization(const Operation& op) {
  return normalize_groups(op, op.shape(0)[normalize_axis(1, op.rank(0))]);
}

Results group_normalization(const Operation& op) {
  return normalize_groups(op, op.attributes.integer("num_groups"));
}

/// Normalises x over the axes from `axis` on. Gives the result, and then the mean and the inverse
/// deviation if the node has second or third outputs.
Results normalize_layer(const Operation& op, const ops::Normalize& normalize, Value x, int axis,
                        size_t scale_index, std::optional<size_t> bias_index) {
  Builder& builder = op.builder;
  const Shape& shape = builder.shape(x);
  const Shape row = ops::axes_of(shape, axis, shape.rank());
  std::vector<Value> parameters = {parameter(op, scale_index, x)};
  if (bias_index && op.has_input(*bias_index)) parameters.push_back(parameter(op, *bias_index, x));

  std::vector<Value> inputs = {flatten_from(builder, x, axis)};
  const bool same_in_each_row = std::ranges::all_of(
      parameters, [&](Value value) { return builder.shape(value).rank() <= row.rank(); });
  for (size_t i = 0; same_in_each_row && i < parameters.size(); ++i) {
    inputs.push_back(flatten_from(builder, builder.broadcast(parameters[i], row), 0));
  }
  Value y = builder.reshape(builder.add(normalize, inputs), shape);
  for (size_t i = 0; !same_in_each_row && i < parameters.size(); ++i) {
    y = binary(builder, i == 0 ? mul : add, y, parameters[i]);
  }
  y = cast(builder, y, op.dtype(normalize.subtract_mean ? 0 : scale_index));
  if (!op.has_output(1) && !op.has_output(2)) return {y, {}, {}};

  const Dims axes = axis_range(axis, shape.rank());
  const Value mean = reduce(builder, ReduceFn::mean, x, axes);
  const Value centred = normalize.subtract_mean ? binary(builder, sub, x, mean) : x;
  const Value inverse =
      inverse_deviation(builder, mean_square(builder, centred, axes), normalize.epsilon);
  const DType stash = op.attributes.dtype("stash_type", DType::float32);
  return {y, cast(builder, mean, stash), cast(builder, inverse, stash)};
}

Results layer_normalization(const Operation& op) {
  return normalize_layer(op, {true, read_epsilon(op)}, wide_input(op, 0), op.axis(-1), 1, 2);
}

Results rms_normalization(const Operation& op) {
  const Results results =
      normalize_layer(op, {false, read_epsilon(op)}, wide_input(op, 0), op.axis(-1), 1, {});
  return {results[0], results[2]};
}

template <bool subtract_mean>
Results skip_layer_normalization(const Operation& op) {
  Builder& builder = op.builder;
  const Value biased =
      plus(builder, wide_input(op, 0), optional_wide_input(op, subtract_mean ? 4 : 3));
  const Value sum = plus(builder, biased, wide_input(op, 1));
  Results results = normalize_layer(op, {subtract_mean, op.attributes.real("epsilon", 1e-12F)}, sum,
                                    normalize_axis(-1, op.rank(0)), 2,
                                    subtract_mean ? std::optional<size_t>(3) : std::nullopt);
  results.emplace_back(like_input(op, sum));
  return results;
}

Results lp_normalization(const Operation& op) {
  Builder& builder = op.builder;
  const int64_t p = op.attributes.integer("p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2, but is {}", p);
  const int axis = op.axis(-1);
  const Value x = move_axis(builder, wide_input(op, 0), axis, -1);
  constexpr float smallest = std::numeric_limits<float>::min();  // Keeps a row of zeros as it is.
  const auto l1_normalize = [&] {
    const Value sum =
        reduce(builder, ReduceFn::sum, unary(builder, ops::UnaryFn::abs, x), {op.rank(0) - 1});
    return binary(builder, div, x, binary(builder, max, sum, smallest));
  };
  const Value y = p == 1 ? l1_normalize() : l2_normalize(builder, x, smallest);
  return {like_input(op, move_axis(builder, y, -1, axis))};
}

Results mean_variance_normalization(const Operation& op) {
  Builder& builder = op.builder;
  const Dims named = op.attributes.has("axes") ? op.attributes.dims("axes") : Dims{0, 2, 3};
  const Dims axes = normalize_axes(named, op.rank(0));
  const Value x = wide_input(op, 0);
  const Value centred = binary(builder, sub, x, reduce(builder, ReduceFn::mean, x, axes));
  const Value deviation = unary(builder, ops::UnaryFn::sqrt, mean_square(builder, centred, axes));
  return {like_input(op, binary(builder, div, centred, binary(builder, add, deviation, 1e-9)))};
}

Results local_response_normalization(const Operation& op) {
  Builder& builder = op.builder;
  const int64_t size = op.attributes.integer("size");
  require(size > 0 && size % 2 == 1, "the size must be positive and odd, but is {}", size);
  const LocalResponse response = {size / 2, op.attributes.real("bias", 1),
                                  op.attributes.real("alpha", 1e-4F) / static_cast<float>(size),
                                  op.attributes.real("beta", 0.75F)};
  const Value x = channels_last(builder, wide_input(op, 0));
  return {like_input(op, channels_first(builder, local_response_normalize(builder, x, response)))};
}

constexpr Operator operators[] = {
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LRN", local_response_normalization, "Its size is odd."},
    {"LayerNormalization", layer_normalization},
    {"LpNormalization", lp_normalization},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"RMSNormalization", rms_normalization},
    {"SimplifiedLayerNormalization", rms_normalization, "ONNX Runtime's name for RMS norm."},
};

constexpr Operator microsoft_operators[] = {
    {"SkipLayerNormalization", skip_layer_normalization<true>},
    {"SkipSimplifiedLayerNormalization", skip_layer_normalization<false>},
};

}  // namespace

Family normalization_operators() { return {"Normalisations", operators}; }
Family microsoft_normalization_operators() {
  return {"Normalisations (com.microsoft)", microsoft_operators, microsoft_domain};
}

}  // namespace ulna::onnx
