#pragma once

#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "ulna/export.h"
#include "ulna/graph.h"
#include "ulna/ops.h"

namespace ulna {

/// The elements start, start + step, ... of one axis, `count` in all. The step may be negative.
struct Stride {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};

class Tracer;

/// Makes a Graph. Each node is checked as it is added, and a mistake throws Error. A node whose
/// inputs are all constants is folded into a constant.
class ULNA_API Builder {
 public:
  Builder() = default;
  /// For the runtime, which traces a model file with a tracer that can run what is built so far.
  explicit Builder(Tracer& tracer) : tracer_(&tracer) {}
  Tracer* tracer() const { return tracer_; }

  Value input(std::string name, TensorType type);
  Value constant(Constant constant);
  Value constant(Tensor tensor) { return constant(Constant(std::move(tensor))); }
  void output(std::string name, Value value);

  /// Adds a primitive with one output.
  Value add(Op op, std::vector<Value> inputs);
  /// Adds a primitive with any number of outputs.
  std::vector<Value> add_multiple(Op op, std::vector<Value> inputs);

  /// The elements of a value that decides a shape or a branch. Unless it is a constant, the tracer
  /// cuts the model here and runs the stage before; with no tracer, this throws Error.
  Tensor known(Value value);

  /// Labels the nodes added from here on.
  void set_label(Label label) { label_ = std::move(label); }
  const Label& label() const { return label_; }

  // Shorthands. Each returns `x` itself where there is nothing to do.

  /// One length may be -1, for whatever makes the element count match.
  Value reshape(Value x, Shape shape);
  /// Axis i of the result is axis order[i] of x.
  Value transpose(Value x, const Dims& order);
  /// Takes one Stride for each axis.
  Value slice(Value x, std::span<const Stride> strides);
  Value slice(Value x, int axis, Stride stride);
  Value broadcast(Value x, const Shape& shape);
  Value convert(Value x, const ElementType& to);
  /// The same stored values, with another meaning.
  Value relabel(Value x, const Quantization& quantization);
  Value clamp(Value x, float low, float high);

  /// The graph so far. References to its types stay valid while it grows; those to nodes do not.
  const Graph& graph() const { return graph_; }
  /// Throws Error for a value that is not of this graph.
  const TensorType& type(Value value) const;
  const Shape& shape(Value value) const { return type(value).shape; }

  Graph finish() && { return std::move(graph_); }

 private:
  friend class Excerpt;
  friend class Rewriter;

  Value define(TensorType type, std::optional<Constant> constant, int32_t producer);

  Graph graph_;
  Label label_;
  Tracer* tracer_ = nullptr;
  std::unordered_set<std::string> input_names_;
  std::unordered_set<std::string> output_names_;
  std::vector<TensorType> operand_types_;  // Reused from node to node.
};

}  // namespace ulna
