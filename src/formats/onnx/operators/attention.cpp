// Attention in its several forms, and rotary embeddings.
#include "formats/onnx/operators/attention.h"

#include <array>
#include <cmath>

#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

constexpr int64_t max_unrolled_steps = 4096;

/// Lets the query heads that share a key head broadcast against it.
class HeadGroups {
 public:
  HeadGroups(Builder& builder, Value queries, Value keys) : builder_(builder) {
    require_rank(builder.shape(queries), 4, "the queries");
    require_rank(builder.shape(keys), 4, "the keys");
    heads_ = builder.shape(queries)[1];
    groups_ = builder.shape(keys)[1];
    require(heads_ > 0 && groups_ > 0 && heads_ % groups_ == 0,
            "{} key heads do not divide {} query heads", groups_, heads_);
  }

  /// Gives a tensor that broadcasts to [batch, heads, rows, columns] an axis within each group.
  Value split(Value x) const {
    Shape shape = builder_.shape(x);
    if (heads_ == groups_ || shape.rank() < 3) return x;
    const int axis = shape.rank() - 3;
    const int64_t members = shape[axis] == heads_ ? heads_ / groups_ : 1;
    shape[axis] /= members;
    shape.insert(axis + 1, members);
    return builder_.reshape(x, shape);
  }
  Value join(Value x) const {
    const Shape& shape = builder_.shape(x);
    return heads_ == groups_ ? x : builder_.reshape(x, {shape[0], heads_, shape[3], shape[4]});
  }
  Value multiply(Value a, Value b, bool transpose_b = false) const {
    return join(builder_.add(ops::MatMul{transpose_b}, {split(a), split(b)}));
  }

 private:
  Builder& builder_;
  int64_t heads_ = 0;
  int64_t groups_ = 0;
};

Value masked(Builder& builder, std::optional<Value> bias, DType dtype, Value allowed) {
  return where(builder, allowed, bias.value_or(scalar(builder, dtype, 0)), -INFINITY);
}

/// What the node's masks add to the scores of `queries` queries against `keys` keys.
std::optional<Value> attention_bias(const Operation& op, DType dtype, int64_t queries,
                                    int64_t keys) {
  Builder& builder = op.builder;
  std::optional<Value> bias;
  const auto keep_only = [&](Value allowed) { bias = masked(builder, bias, dtype, allowed); };
  if (op.has_input(3)) {
    require(op.rank(3) >= 1 && op.rank(3) <= 4, "the mask {} must have 1 to 4 axes", op.shape(3));
    op.dtype(3) == DType::boolean ? keep_only(op.input(3))
                                  : void(bias = cast(builder, op.input(3), dtype));
    // From opset 24, a short mask leaves out the later keys.
    if (const int64_t missing = keys - op.shape(3).back(); missing > 0 && op.opset >= 24) {
      ops::Pad pad = {Dims::filled(op.rank(3), 0), Dims::filled(op.rank(3), 0)};
      pad.after.back() = missing;
      bias = builder.add(pad, {*bias, scalar(builder, dtype, -INFINITY)});
    }
  }

  // The queries follow the keys that were already in the cache.
  Value first =
      scalar(builder, DType::int32, op.has_input(4) ? static_cast<double>(op.shape(4)[2]) : 0);
  if (op.has_input(6)) {
    const Value lengths = along_axis(builder, cast(builder, op.input(6), DType::int32), 0, 4);
    keep_only(binary(builder, less, iota(builder, keys), lengths));
    first = binary(builder, sub, lengths, static_cast<double>(queries));
  }
  const Value query_places =
      plus(builder, along_axis(builder, iota(builder, queries), 0, 2), first);
  const int64_t behind = op.attributes.integer("left_window_size", -1);
  const int64_t ahead =
      op.attributes.flag("is_causal") ? 0 : op.attributes.integer("right_window_size", -1);
  return within_window(builder, bias, dtype, query_places, keys, {behind, ahead});
}

/// The products scaled, then capped, then masked, and then as weights.
std::array<Value, 4> weigh_in_steps(Builder& builder, Value products, const Scoring& scoring) {
  const auto& [scale, cap, bias] = scoring;
  const Value scores = scaled(builder, products, scale);
  const Value capped =
      cap > 0 ? scaled(builder,
                       unary(builder, ops::UnaryFn::tanh, scaled(builder, scores, 1 / cap)), cap)
              : scores;
  const Value biased = plus(builder, capped, bias);
  Value weights = builder.add(ops::Softmax{}, {biased});
  if (bias) weights = where(builder, binary(builder, equal, weights, weights), weights, 0);
  return {scores, capped, biased, weights};
}

Results attention(const Operation& op) {
  Builder& builder = op.builder;
  const bool packs_heads = op.rank(0) == 3;
  const auto by_head = [&](size_t index, std::string_view count) {
    return packs_heads ? split_heads(builder, op.input(index), op.attributes.integer(count))
                       : op.input(index);
  };
  const auto present = [&](size_t index, size_t past) {
    const Value fresh = by_head(index, "kv_num_heads");
    return op.has_input(past) ? builder.add(ops::Concat{2}, {op.input(past), fresh}) : fresh;
  };
  const Value present_keys = present(1, 4);
  const Value present_values = present(2, 5);
  const Value q = widen(builder, by_head(0, "q_num_heads"));
  const DType dtype = builder.type(q).dtype;
  const Value k = cast(builder, present_keys, dtype);
  const Value v = cast(builder, present_values, dtype);
  const Scoring scoring{op.attributes.real("scale", default_scale(builder, q)),
                        op.attributes.real("softcap", 0),
                        attention_bias(op, dtype, builder.shape(q)[2], builder.shape(k)[2])};
  const auto finish = [&](Value y) {
    return like_input(op, packs_heads ? join_heads(builder, y) : y);
  };
  if (!op.has_output(3))
    return {finish(attend(builder, q, k, v, scoring)), present_keys, present_values, {}};

  const HeadGroups groups(builder, q, k);
  const std::array<Value, 4> steps = weigh_in_steps(builder, groups.multiply(q, k, true), scoring);
  const int64_t shown = op.attributes.integer("qk_matmul_output_mode", 0);
  ops::require_within(shown, 0, 3, "qk_matmul_output_mode");
  return {finish(groups.multiply(steps.back(), v)), present_keys, present_values,
          like_input(op, steps[shown])};
}

Results flex_attention(const Operation& op) {
  Builder& builder = op.builder;
  const Value q = wide_input(op, 0);
  const Value k = wide_input(op, 1);
  const DType dtype = builder.type(q).dtype;
  const HeadGroups groups(builder, q, k);
  const auto modify = [&](std::string_view name, Value x) {
    if (!op.attributes.has(name)) return x;
    const Item argument = cast(builder, x, op.attributes.dtype("softmax_precision", dtype));
    const Results results = op.call(op.attributes.graph(name), {&argument, 1});
    require(results.size() == 1, "{} must have one output, but has {}", name, results.size());
    return cast(builder, results.front().tensor(), dtype);
  };
  const float scale = op.attributes.real("scale", default_scale(builder, q));
  const Value scores = modify("score_mod", scaled(builder, groups.multiply(q, k, true), scale));
  const Value weights = modify("prob_mod", builder.add(ops::Softmax{}, {scores}));
  return {like_input(op, groups.multiply(weights, wide_input(op, 2)))};
}

Results linear_attention(const Operation& op) {
  Builder& builder = op.builder;
  const int64_t heads = op.attributes.integer("kv_num_heads");
  const auto by_head = [&](size_t index, int64_t count) {
    return split_heads(builder, wide_input(op, index), count);
  };
  const Value q = by_head(0, op.attributes.integer("q_num_heads"));
  const Value k = by_head(1, heads);
  const Value v = by_head(2, heads);
  const HeadGroups groups(builder, q, k);
  const Shape& keys = builder.shape(k);
  ops::require_within(keys[2], 1, max_unrolled_steps, "sequence's length");
  const size_t rule =
      op.attributes.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  std::optional<Value> decay;
  std::optional<Value> rate;
  if (rule < 2) decay = unary(builder, ops::UnaryFn::exp, by_head(4, heads));
  if (rule % 2 == 0) rate = by_head(5, op.rank(5) == 3 ? op.shape(5)[2] : 1);

  Value state = op.has_input(3) ? wide_input(op, 3)
                                : builder.broadcast(scalar(builder, builder.type(q).dtype, 0),
                                                    {keys[0], heads, keys[3], builder.shape(v)[3]});
  std::vector<Value> outputs;
  for (int64_t step = 0; step < keys[2]; ++step) {
    const auto row = [&](Value x) { return builder.slice(x, 2, {step, 1}); };
    const auto column = [&](Value x) { return swap_last_axes(builder, row(x)); };
    if (decay) state = binary(builder, mul, state, column(*decay));
    Value update = row(v);
    if (rate) {
      const Value recalled = builder.add(ops::MatMul{}, {row(k), state});
      update = binary(builder, mul, row(*rate), binary(builder, sub, update, recalled));
    }
    state = plus(builder, state, binary(builder, mul, column(k), update));
    outputs.push_back(groups.multiply(row(q), state));
  }
  const float scale = op.attributes.real("scale", 0);
  const Value y = scaled(builder, builder.add(ops::Concat{2}, outputs),
                         scale != 0 ? scale : default_scale(builder, q));
  return {like_input(op, join_heads(builder, y)),
          cast(builder, state, op.dtype(op.has_input(3) ? 3 : 0))};
}

Results rotary_embedding(const Operation& op) {
  Builder& builder = op.builder;
  Shape shape = op.shape(0);
  const int head_axis = shape.rank() == 3 ? 2 : 1;
  if (shape.rank() == 3) {
    const int64_t heads = op.attributes.integer("num_heads");
    require(heads > 0, "the number of heads must be positive, but is {}", heads);
    shape = {shape[0], shape[1], heads, shape[2] / heads};
  }
  require_rank(shape, 4, "the input");
  const Value x = builder.reshape(wide_input(op, 0), shape);
  const int64_t asked = op.attributes.integer("rotary_embedding_dim", 0);
  const int64_t half = (asked > 0 ? asked : shape[3]) / 2;
  const auto angles = [&](size_t index) {
    Value table = op.input(index);
    if (op.has_input(3)) table = builder.add(ops::Gather{}, {table, op.input(3)});
    const Shape& found = builder.shape(table);
    require(found.rank() == 3 && found[2] == half,
            "the sines and cosines must come to [batch, length, {}], but they are {}", half, found);
    return builder.reshape(widen(builder, table), with_unit_axis(found, head_axis));
  };
  const Value y = rotate(builder, x, {angles(1), angles(2), op.attributes.flag("interleaved")});
  return {like_input(op, builder.reshape(y, op.shape(0)))};
}

constexpr Operator operators[] = {
    {"Attention", attention},
    {"LinearAttention", linear_attention, "Unrolled, for up to 4,096 steps a run."},
    {"RotaryEmbedding", rotary_embedding},
};

constexpr Operator preview_operators[] = {{"FlexAttention", flex_attention}};

}  // namespace

Value split_heads(Builder& builder, Value x, int64_t heads) {
  const Shape& shape = builder.shape(x);
  require(shape.rank() == 3 && heads > 0 && shape[2] % heads == 0,
          "{} must be [batch, length, a multiple of the {} heads]", shape, heads);
  return move_axis(builder, builder.reshape(x, {shape[0], shape[1], heads, shape[2] / heads}), 2,
                   1);
}

Value join_heads(Builder& builder, Value x) {
  return flatten_from(builder, move_axis(builder, x, 1, 2), 2);
}

float default_scale(Builder& builder, Value queries) {
  return 1 / std::sqrt(static_cast<float>(builder.shape(queries).back()));
}

std::optional<Value> within_window(Builder& builder, std::optional<Value> bias, DType dtype,
                                   Value query_places, int64_t keys, Reach reach) {
  const Shape& places = builder.shape(query_places);
  const int64_t farthest = keys + places[places.rank() - 2];
  const Value key_places = iota(builder, keys);
  if (reach.behind >= 0 && reach.behind < farthest) {
    const Value lowest = binary(builder, sub, query_places, static_cast<double>(reach.behind));
    bias = masked(builder, bias, dtype, binary(builder, less_equal, lowest, key_places));
  }
  if (reach.ahead >= 0 && reach.ahead < farthest) {
    const Value highest = binary(builder, add, query_places, static_cast<double>(reach.ahead));
    bias = masked(builder, bias, dtype, binary(builder, less_equal, key_places, highest));
  }
  return bias;
}

Value attend(Builder& builder, Value q, Value k, Value v, const Scoring& scoring) {
  const HeadGroups groups(builder, q, k);
  if (scoring.cap > 0) {
    return groups.multiply(weigh_in_steps(builder, groups.multiply(q, k, true), scoring).back(), v);
  }
  std::vector<Value> inputs = {groups.split(q), groups.split(k), groups.split(v)};
  if (scoring.bias) inputs.push_back(groups.split(*scoring.bias));
  return groups.join(builder.add(ops::Attention{scoring.scale, scoring.bias.has_value()}, inputs));
}

Value rotate(Builder& builder, Value x, const Rotation& rotation) {
  const Shape& shape = builder.shape(x);
  const int64_t half = builder.shape(rotation.cosines).back();
  const bool interleaved = rotation.interleaved;
  require(2 * half <= shape[3], "{} pairs cannot turn in heads of {}", half, shape[3]);
  const Value a = builder.slice(x, 3, {0, half, interleaved ? 2 : 1});
  const Value b = builder.slice(x, 3, interleaved ? Stride{1, half, 2} : Stride{half, half});
  const auto turn = [&](ops::BinaryFn fn, Value along, Value across) {
    return binary(builder, fn, binary(builder, mul, along, rotation.cosines),
                  binary(builder, mul, across, rotation.sines));
  };
  std::vector<Value> parts = {turn(sub, a, b), turn(add, b, a)};
  if (interleaved) parts = {flatten_from(builder, stack(builder, parts, 4), 3)};
  if (2 * half < shape[3]) parts.push_back(builder.slice(x, 3, {2 * half, shape[3] - 2 * half}));
  return builder.add(ops::Concat{3}, parts);
}

Family attention_operators() { return {"Attention", operators}; }
Family preview_attention_operators() {
  return {"Attention (ai.onnx.preview)", preview_operators, "ai.onnx.preview"};
}

}  // namespace ulna::onnx
