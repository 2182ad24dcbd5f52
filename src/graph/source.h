#pragma once

#include <span>
#include <vector>

#include "ulna/builder.h"
#include "ulna/tensor_info.h"

namespace ulna {

/// A decoded model file, which can be traced into a Graph for any input shapes that it allows.
class Source {
 public:
  virtual ~Source() = default;

  /// As the file declares them; the runtime makes the names unique.
  virtual std::vector<TensorInfo> inputs() const = 0;
  /// The runtime takes the types and default shapes from a trace. It reads `shape` only for where
  /// it is dynamic.
  virtual std::vector<TensorInfo> outputs() const = 0;

  /// Adds the network to `builder`, and returns its outputs. Every trace must use the same Constant
  /// objects for the same weights, since all that derives from them is found through them.
  virtual std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const = 0;
};

}  // namespace ulna
