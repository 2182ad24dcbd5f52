// Primitives whose work depends on their data. Where the length of a result does too, they fill the
// start of an output of fixed size, pad it with zeros, and give the count as an int64 scalar.
#pragma once

#include <memory>

#include "ulna/op.h"

namespace ulna {
class Graph;
}  // namespace ulna

namespace ulna::ops {

/// Runs a body whose shapes do not change, while its condition holds and up to a limit.
///
///     node:  limit, go, carried..., fixed...  ->  passes, carried..., stacks...
///     body:       pass, carried..., fixed...  ->      go, carried..., rows...
///
/// `go` is a boolean scalar; `limit`, `pass` and `passes` are int64 scalars. Each stack holds one
/// of the body's rows from each pass.
struct ULNA_API Loop {
  /// A loop that goes on for longer is taken never to end, which is an Error.
  static constexpr int64_t max_passes = 1 << 22;

  std::shared_ptr<const Graph> body;
  size_t carried = 0;
  int64_t capacity = 0;  ///< The length of each stack. If there are any, it also limits the passes.

  static constexpr std::string_view name = "Loop";
  std::vector<TensorType> infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Loop&) const = default;
};

/// Whether the same inputs always give the same outputs, as they do unless Random takes part.
ULNA_API bool is_pure(const Op& op);

/// Takes booleans [n], and gives the int64 positions [n] of the true ones, and their count.
struct ULNA_API NonZero {
  static constexpr std::string_view name = "NonZero";
  std::vector<TensorType> infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const NonZero&) const = default;
};

/// Groups the equal rows of x [n, width]. Gives three int64 vectors [n]: each group's first row,
/// each row's group and each group's size; and then the count of groups. NaN equals NaN.
struct ULNA_API Unique {
  bool sorted = false;  ///< Whether the groups rise by value, or else by their first rows.

  static constexpr std::string_view name = "Unique";
  std::vector<TensorType> infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Unique&) const = default;
};

}  // namespace ulna::ops
