// The steps that ONNX's attention operators share with ONNX Runtime's.
#pragma once

#include <optional>

#include "ulna/builder.h"

namespace ulna::onnx {

/// [batch, length, heads * size] to [batch, heads, length, size].
Value split_heads(Builder& builder, Value x, int64_t heads);
Value join_heads(Builder& builder, Value x);

float default_scale(Builder& builder, Value queries);

/// How many keys a query sees on each side of its own. A negative number means all.
struct Reach {
  int64_t behind = -1;
  int64_t ahead = -1;
};

/// `bias`, with minus infinity for the keys that are out of reach. `query_places` is int32
/// [..., queries, 1], and says where among the keys each query stands.
std::optional<Value> within_window(Builder& builder, std::optional<Value> bias, DType dtype,
                                   Value query_places, int64_t keys, Reach reach);

/// A score is cap * tanh(q k^T * scale / cap) + bias, with no tanh if the cap is zero.
struct Scoring {
  float scale = 1;
  float cap = 0;
  std::optional<Value> bias{};
};

/// All are [batch, heads, length, size]. Runs of query heads may share a head of keys and values.
Value attend(Builder& builder, Value q, Value k, Value v, const Scoring& scoring);

struct Rotation {
  Value cosines;  ///< These two broadcast to the rotated tensor, but for one number to each pair.
  Value sines;
  bool interleaved = false;  ///< Pairs are neighbours, where otherwise they are a half apart.
};

/// Turns pairs from the start of the last of x's four axes. Any further elements stay.
Value rotate(Builder& builder, Value x, const Rotation& rotation);

}  // namespace ulna::onnx
