#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/onnx/subgraph.h"

namespace ulna::onnx {

/// One use of an operator, as its lowering sees it. The functions throw Error where the node lacks
/// what they ask for.
class Operation {
 public:
  Operation(Builder& into, const Step& step, Scope& scope)
      : builder(into), attributes(step.attributes), opset(step.opset), step_(step), scope_(scope) {}

  Builder& builder;
  const Attributes& attributes;
  const int opset;  ///< The version of the operator's own domain.

  const Label& label() const { return step_.label; }
  // Both counts include those that are omitted.
  size_t input_count() const { return step_.inputs.size(); }
  size_t output_count() const { return step_.outputs.size(); }
  bool has_input(size_t index) const { return !item(index).is_nothing(); }
  bool has_output(size_t index) const {
    return index < output_count() && step_.outputs[index] != omitted;
  }

  /// Nothing, if the input is omitted.
  const Item& item(size_t index) const;
  Value input(size_t index) const;
  std::optional<Value> optional_input(size_t index) const;
  std::vector<Value> all_inputs() const;
  const TensorType& type(size_t index) const { return builder.type(input(index)); }
  const Shape& shape(size_t index) const { return type(index).shape; }
  DType dtype(size_t index) const { return type(index).dtype; }
  int rank(size_t index) const { return type(index).rank(); }
  /// Weights::packed, if the input is an initialiser of a 4- or 2-bit type.
  std::optional<Value> packed_input(size_t index) const;

  // Inputs that decide shapes or attributes. `role` names one in messages, as in "the axes".
  std::vector<int64_t> integers(size_t index, std::string_view role) const;
  int64_t integer(size_t index, std::string_view role) const;
  Dims dims(size_t index, std::string_view role) const;
  /// From a tensor of any type.
  std::vector<double> reals(size_t index, std::string_view role) const;
  double real(size_t index, std::string_view role) const;
  /// A list that older opsets give as the attribute `name`, and newer ones as an input. It is empty
  /// if the node has neither.
  std::vector<int64_t> attribute_or_input(std::string_view name, size_t index) const;

  /// The attribute "axis" as an axis of the first input.
  int axis(int64_t fallback) const;

  /// What one of this node's graphs reads from the graph around it, in the order of its captures.
  std::vector<Item> captured(const Subgraph& graph) const;
  /// Traces one of this node's graphs in place.
  Results call(const Subgraph& graph, std::span<const Item> arguments = {}) const;

 private:
  const Step& step_;
  Scope& scope_;
};

}  // namespace ulna::onnx
