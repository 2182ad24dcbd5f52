#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ulna/builder.h"
#include "ulna/tensor_info.h"

namespace ulna {

/// A tensor that each session carries from one run to the next.
struct StateTensor {
  TensorInfo info;
  Tensor initial;
};

/// A decoded model file, which can be traced into a Graph for any input shapes that it allows.
class Source {
 public:
  virtual ~Source() = default;

  /// As the file declares them; the runtime makes the names unique.
  virtual std::vector<TensorInfo> inputs() const = 0;
  /// As the file declares them. These are hints: the runtime corrects them from a trace for the
  /// default input shapes, where one succeeds without data.
  virtual std::vector<TensorInfo> outputs() const = 0;
  /// A trace takes these after the inputs, and gives their next values after the outputs.
  virtual std::vector<StateTensor> state() const { return {}; }

  /// Adds the network to `builder`, and returns its outputs. Every trace must use the same Constant
  /// objects for the same weights, since all that derives from them is found through them. The
  /// same shapes and known values must give the same graph. Many threads may trace at once.
  virtual std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const = 0;
};

class Model;
struct Options;

/// Prepares a network that an adapter has decoded.
ULNA_API Model load(std::unique_ptr<Source> source, const Options& options);

}  // namespace ulna
