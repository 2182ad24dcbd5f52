// ONNX Runtime's attention operators, which its exports of language models are made of.
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/attention.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

/// Refuses the inputs from `first` on, and the scores as an output.
void require_none_from(const Operation& op, size_t first, std::string_view what) {
  for (size_t index = first; index < op.input_count(); ++index) {
    require(!op.has_input(index), "Ulna does not take input {}, which is for {}", index, what);
  }
  require(!op.has_output(3), "Ulna does not give the scores as an output");
}

float scale_of(const Operation& op, Value queries) {
  const float scale = op.attributes.real("scale", 0);
  return scale != 0 ? scale : default_scale(op.builder, queries);
}

/// Looks up `places`, [batch or 1, length], in the cosines and sines at `first_table` and the input
/// after it.
Rotation rotation_at(const Operation& op, size_t first_table, Value places, int head_axis,
                     bool interleaved) {
  Builder& builder = op.builder;
  require_rank(builder.shape(places), 2, "the positions");
  const auto look_up = [&](size_t index) {
    require_rank(op.shape(index), 2, "each of the cosines and sines");
    const Value rows = widen(builder, builder.add(ops::Gather{}, {op.input(index), places}));
    return builder.reshape(rows, with_unit_axis(builder.shape(rows), head_axis));
  };
  return {look_up(first_table), look_up(first_table + 1), interleaved};
}

/// [batch, length]: each row counts up from its item of `firsts`.
Value counting_from(Builder& builder, Value firsts, int64_t length) {
  return plus(builder, builder.reshape(cast(builder, firsts, DType::int32), {-1, 1}),
              iota(builder, length));
}

Results rotary_embedding(const Operation& op) {
  Builder& builder = op.builder;
  require(!op.attributes.flag("is_packed_batching"), "Ulna does not run packed batches");
  require_rank(op.shape(2), 2, "the cosines");
  const int64_t turned = 2 * op.shape(2)[1];
  const int64_t asked = op.attributes.integer("rotary_embedding_dim", 0);
  require(turned > 0 && (asked == 0 || asked == turned),
          "rotary_embedding_dim is {}, but the cosines {} turn {}", asked, op.shape(2), turned);
  Shape shape = op.shape(0);
  const bool packs_heads = shape.rank() == 3;
  if (packs_heads) {
    const int64_t heads = asked == 0 ? shape[2] / turned : op.attributes.integer("num_heads");
    require(heads > 0, "the number of heads must be positive, but is {}", heads);
    shape = {shape[0], shape[1], heads, shape[2] / heads};
  }
  require_rank(shape, 4, "the input");
  const Value places = op.rank(1) == 2 ? op.input(1)
                                       : counting_from(builder, builder.reshape(op.input(1), {}),
                                                       shape[packs_heads ? 1 : 2]);
  const Rotation rotation =
      rotation_at(op, 2, places, packs_heads ? 2 : 1, op.attributes.flag("interleaved"));
  const Value y = rotate(builder, builder.reshape(wide_input(op, 0), shape), rotation);
  return {like_input(op, builder.reshape(y, op.shape(0)))};
}

/// What MultiHeadAttention's mask of lengths or of flags adds to the scores.
Value padding_bias(const Operation& op, DType dtype, int64_t batch, int64_t keys) {
  Builder& builder = op.builder;
  const Shape& shape = op.shape(4);
  const bool has_lengths = shape == Shape{batch};
  require(has_lengths || shape.rank() == 2 || shape.rank() == 3,
          "the mask must be [batch], [batch, keys] or [batch, queries, keys], but is {}", shape);
  const Value mask = cast(builder, op.input(4), DType::int32);
  const Value allowed =
      has_lengths ? binary(builder, less, iota(builder, keys), along_axis(builder, mask, 0, 4))
                  : binary(builder, less, scalar(builder, DType::int32, 0),
                           builder.reshape(mask, {shape[0], 1, shape.rank() == 3 ? shape[1] : 1,
                                                  shape.back()}));
  return where(builder, allowed, scalar(builder, dtype, 0),
               op.attributes.real("mask_filter_value", -10000));
}

Results multi_head_attention(const Operation& op) {
  Builder& builder = op.builder;
  require_none_from(op, 8, "a cache that is updated in place");
  require(op.rank(0) == 3 && op.has_input(1) && op.rank(1) <= 4,
          "Ulna does not take packed queries, keys and values");
  int64_t bias_used = 0;
  const auto by_head = [&](size_t index) {
    Value x = wide_input(op, index);
    if (op.rank(index) == 4) return x;  // An earlier run's, with the bias added.
    require_rank(op.shape(index), 3, "each of the queries, keys and values");
    if (op.has_input(3)) {
      const int64_t length = op.shape(index)[2];
      x = plus(builder, x, builder.slice(wide_input(op, 3), 0, {bias_used, length}));
      bias_used += length;
    }
    return split_heads(builder, x, op.attributes.integer("num_heads"));
  };
  const auto after_past = [&](size_t past, Value fresh) {
    return op.has_input(past) ? builder.add(ops::Concat{2}, {wide_input(op, past), fresh}) : fresh;
  };
  const Value q = by_head(0);
  const Value k = after_past(6, by_head(1));
  const Value v = after_past(7, by_head(2));
  const auto& [dtype, queries, quantization] = builder.type(q);
  const int64_t keys = builder.shape(k)[2];

  std::optional<Value> bias = optional_wide_input(op, 5);
  if (op.has_input(4)) bias = plus(builder, padding_bias(op, dtype, queries[0], keys), bias);
  if (op.attributes.flag("unidirectional") && queries[2] > 1) {
    const double first = op.has_input(6) ? static_cast<double>(op.shape(6)[2]) : 0;
    const Value places =
        binary(builder, add, along_axis(builder, iota(builder, queries[2]), 0, 2), first);
    bias = within_window(builder, bias, dtype, places, keys, {.ahead = 0});
  }
  const Value y = attend(builder, q, k, v, {.scale = scale_of(op, q), .bias = bias});
  return {like_input(op, join_heads(builder, y)), like_input(op, k), like_input(op, v), {}};
}

/// How many tokens of each sequence are in the cache already; one number if that is true of all.
std::vector<int32_t> cached_lengths(const Operation& op, int64_t length, int64_t total) {
  if (total == length) return {0};  // A first prompt, whose sequences may end in padding.
  const std::vector<int64_t> lasts = op.integers(5, "seqlens_k");
  require(!lasts.empty() && std::ssize(lasts) == op.shape(0)[0],
          "seqlens_k must have {} items, but has {}", op.shape(0)[0], lasts.size());
  require(op.has_input(3) && op.has_input(4), "it continues a sequence, but has no past");
  const int64_t room = std::min(op.shape(3)[2], total - length);
  std::vector<int32_t> lengths;
  for (const int64_t last : lasts) {
    ops::require_within(last, length - 1, length - 1 + room, "item of seqlens_k");
    lengths.push_back(static_cast<int32_t>(last + 1 - length));
  }
  if (std::ranges::count(lengths, lengths[0]) == std::ssize(lengths)) lengths.resize(1);
  return lengths;
}

/// Each sequence's cached rows, then its fresh ones, and then zeros up to `rows`.
Value append_to_cache(const Operation& op, size_t past, Value fresh,
                      std::span<const int32_t> cached, int64_t rows) {
  Builder& builder = op.builder;
  Shape shape = builder.shape(fresh);
  shape[0] /= std::ssize(cached);
  shape[2] = rows;
  std::vector<Value> parts;
  for (const int32_t count : cached) {
    const Stride sequences{std::ssize(parts), shape[0]};
    Value part = builder.slice(fresh, 0, sequences);
    if (count > 0) {
      const Value earlier =
          builder.slice(builder.slice(wide_input(op, past), 0, sequences), 2, {0, count});
      part = builder.add(ops::Concat{2}, {earlier, part});
    }
    parts.push_back(crop_or_pad(builder, part, shape));
  }
  return parts.size() == 1 ? parts[0] : builder.add(ops::Concat{0}, parts);
}

/// The queries, keys and values by head. The first input may hold them all.
std::vector<Value> grouped_heads(const Operation& op) {
  Builder& builder = op.builder;
  const int64_t heads = op.attributes.integer("num_heads");
  const int64_t groups = op.attributes.integer("kv_num_heads");
  ops::require_within(heads, 1, max_elements, "number of heads");
  ops::require_within(groups, 1, heads, "number of key heads");
  const auto by_head = [&](size_t index, int64_t count) {
    return split_heads(builder, wide_input(op, index), count);
  };
  if (op.has_input(1)) return {by_head(0, heads), by_head(1, groups), by_head(2, groups)};
  return split(builder, by_head(0, heads + 2 * groups), 1, std::vector{heads, groups, groups});
}

Results group_query_attention(const Operation& op) {
  Builder& builder = op.builder;
  require_none_from(op, 11, "sinks, a quantised cache, normalisation or padded chunks");
  require(op.attributes.integer("smooth_softmax", 0) != 1 &&
              !op.attributes.flag("sliding_window_cache") && op.attributes.flag("causal", true),
          "Ulna runs it only causally, with neither smooth_softmax nor sliding_window_cache");
  const std::vector<Value> heads = grouped_heads(op);
  Value q = heads[0];
  Value k = heads[1];
  const int64_t length = builder.shape(q)[2];
  require(builder.shape(k)[2] == length, "there are {} new keys for {} queries",
          builder.shape(k)[2], length);
  const int64_t total = op.integer(6, "the total length");
  ops::require_within(total, length, INT32_MAX, "total length");
  if (op.has_input(3)) require_rank(op.shape(3), 4, "the past keys");
  const std::vector<int32_t> cached = cached_lengths(op, length, total);
  const Value places =
      counting_from(builder, builder.constant(Tensor::of({std::ssize(cached)}, cached)), length);
  if (op.attributes.flag("do_rotary")) {
    Value positions = op.optional_input(9).value_or(places);
    if (op.has_input(9) && total == length) {  // A first prompt counts up from the first of them.
      const Value first = builder.slice(builder.reshape(positions, {-1}), 0, {0, 1});
      positions = counting_from(builder, first, length);
    }
    const Rotation rotation =
        rotation_at(op, 7, positions, 1, op.attributes.flag("rotary_interleaved"));
    q = rotate(builder, q, rotation);
    k = rotate(builder, k, rotation);
  }
  const int64_t rows = std::max(total, op.has_input(3) ? op.shape(3)[2] : 0);
  const Value present_keys = append_to_cache(op, 3, k, cached, rows);
  const Value present_values = append_to_cache(op, 4, heads[2], cached, rows);

  const int64_t keys = std::ranges::max(cached) + length;
  const auto in_use = [&](Value x, int axis) { return builder.slice(x, axis, {0, keys}); };
  std::optional<Value> bias;
  if (op.has_input(10)) {
    require_rank(op.shape(10), 4, "the bias");
    bias = in_use(wide_input(op, 10), 3);
  }
  const int64_t window = op.attributes.integer("local_window_size", -1);
  const bool sees_all = length == 1 && cached.size() == 1;
  bias = within_window(builder, bias, builder.type(q).dtype,
                       builder.reshape(places, {std::ssize(cached), 1, length, 1}), keys,
                       {.behind = window > 0 ? window - 1 : -1, .ahead = sees_all ? -1 : 0});
  const Value y = attend(builder, q, in_use(present_keys, 2), in_use(present_values, 2),
                         {scale_of(op, q), op.attributes.real("softcap", 0), bias});
  return {like_input(op, join_heads(builder, y)),
          like_input(op, present_keys),
          like_input(op, present_values),
          {}};
}

constexpr Operator operators[] = {
    {"GroupQueryAttention", group_query_attention,
     "Causal only. No sinks, smooth softmax, normalisation, padded chunks, output of the scores, "
     "or cache that is quantised or windowed."},
    {"MultiHeadAttention", multi_head_attention,
     "No packed inputs, cache that is updated in place, or output of the scores."},
    {"RotaryEmbedding", rotary_embedding, "No packed batches."},
};

}  // namespace

Family microsoft_attention_operators() {
  return {"Attention (com.microsoft)", operators, microsoft_domain};
}

}  // namespace ulna::onnx
