// A decoded graph. Names are resolved to slots and calls of functions are inlined, so that a trace
// only walks the steps.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/onnx/attributes.h"
#include "formats/onnx/item.h"
#include "ulna/builder.h"

namespace ulna::onnx {

struct Operator;

using Slot = int32_t;
inline constexpr Slot omitted = -1;

/// What a graph says about one of its inputs or outputs. Only the main graph's inputs are held to
/// it: exporters leave stale annotations.
struct Annotation {
  std::string name;
  std::optional<DType> dtype;
  std::optional<Shape> shape;  ///< With `dynamic_length` where it has no number.
  bool sequence = false;
  bool optional = false;
};

/// An initialiser, or the value of a Constant node.
struct Weights {
  Constant value;
  /// For 4- and 2-bit types: the file's bytes as a uint8 vector, with the first element of each
  /// byte in its low bits. `value` is then a recipe that takes no memory until it is read.
  std::optional<Constant> packed{};
};

struct Step {
  const Operator* definition = nullptr;
  int opset = 0;
  Attributes attributes;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  Label label;
};

struct Subgraph {
  /// A value of the enclosing graph that this one reads. Weights are shared, and not captured.
  struct Capture {
    Slot outer;
    Slot inner;
  };

  std::vector<std::optional<Weights>> weights;  ///< One for each slot.
  std::vector<Step> steps;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Capture> captures;
  std::vector<Annotation> input_annotations;
  std::vector<Annotation> output_annotations;

  /// Adds the steps to `builder`, which the arguments and one item for each capture belong to.
  Results trace(Builder& builder, std::span<const Item> arguments,
                std::span<const Item> captured = {}) const;
};

/// The items of one trace of a graph. Weights enter the builder when they are first read.
class Scope {
 public:
  Scope(const Subgraph& graph, Builder& builder)
      : graph_(graph), builder_(builder), items_(graph.weights.size()) {}

  const Item& get(Slot slot);
  /// Appends the tensors that the slot holds so far.
  void list_tensors(Slot slot, std::vector<Value>& tensors) const;
  void set(Slot slot, Item item) { items_[slot] = std::move(item); }
  const std::optional<Weights>& weights(Slot slot) const { return graph_.weights[slot]; }

 private:
  const Subgraph& graph_;
  Builder& builder_;
  std::vector<Item> items_;
};

}  // namespace ulna::onnx
