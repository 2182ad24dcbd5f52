#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formats/tflite/operators.h"

namespace ulna::tflite {

/// A checked network of TFLite operators, free of the file that it came from. Its tensors are
/// indices into `constants`, and each is a constant, an input or an earlier step's output.
struct ULNA_API Subgraph {
  static constexpr int32_t omitted = -1;

  struct Step {
    const Operator* definition = nullptr;
    Label label;
    Options options;
    std::vector<int32_t> inputs;  ///< Any may be `omitted`.
    std::vector<int32_t> outputs;
    std::vector<ElementType> output_types;
    std::vector<ElementType> intermediate_types;

    /// Adds its nodes. `values` is by tensor, and gets the outputs and any updated inputs.
    void trace(Builder& builder, std::span<Value> values) const;
  };

  std::vector<std::optional<Constant>> constants;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<Step> steps;
  int depth = 0;           ///< How deep its calls of other subgraphs go.
  size_t called_size = 0;  ///< The steps and tensors that one trace of each call would visit.

  /// Adds the network to `builder`, and returns its outputs.
  std::vector<Value> trace(Builder& builder, std::span<const Value> arguments) const;
};

/// A tensor's name for messages. Converters join the names of all that they fuse, so it may be cut.
std::string_view short_name(std::string_view name);

/// As in `CONV_2D #3 "conv1"`, where the name is that of the first output and may be empty.
ULNA_API std::string describe_step(std::string_view kind, size_t position, std::string_view name);

}  // namespace ulna::tflite
