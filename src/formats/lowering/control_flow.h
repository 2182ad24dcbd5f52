// Branches and loops, for every format.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ulna/builder.h"

namespace ulna::lowering {

/// Decides a branch, from a tensor of one boolean.
bool known_condition(Builder& builder, Value condition);

/// What one pass through a loop's body gives.
struct Pass {
  std::optional<Value> go;  ///< One boolean: whether to go on. None means yes.
  std::vector<Value> carried;
  std::vector<Value> rows{};  ///< Each is stacked with the same one of the other passes.
};

struct LoopSource {
  std::optional<Value> limit;  ///< One integer: the most passes.
  /// Whether to start, and the first carried values. Its rows are the stacks of no passes.
  Pass start;
  /// Takes the number of the pass, as an int64 scalar.
  std::function<Pass(Value pass, std::span<const Value> carried)> body;
  /// The body keeps state of its own, so it is traced exactly once for each pass.
  bool must_unroll = false;
};

/// Gives the last carried values, and then the stacks.
///
/// A short loop that constants decide is unrolled, so that its counters fold. Any other becomes one
/// Loop primitive, unless its passes differ in their shapes or branches. Then it is unrolled too,
/// with a stage for each value that must be known.
std::vector<Value> loop(Builder& builder, const LoopSource& source);

}  // namespace ulna::lowering
