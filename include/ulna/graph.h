#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ulna/constant.h"
#include "ulna/export.h"
#include "ulna/op.h"

namespace ulna {

/// Names a tensor of one graph. Ids count from zero, so they can index a table.
struct Value {
  int32_t id = -1;

  bool operator==(const Value&) const = default;
};

/// Says where in the source model a node came from. Nodes of one origin share the text.
using Label = std::shared_ptr<const std::string>;

/// A primitive and its origin, for messages.
ULNA_API std::string describe_node(std::string_view primitive, const Label& label);

struct Node {
  Op op;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  Label label;

  Value output() const { return outputs.front(); }
  std::string describe() const { return describe_node(op.name(), label); }
};

/// A named input or output.
struct Port {
  std::string name;
  Value value;
};

/// A network with static shapes, whose every node has passed its type rule. Builder makes one.
class ULNA_API Graph {
 public:
  /// Each node comes after the nodes that it reads from.
  std::span<const Node> nodes() const { return nodes_; }
  std::span<const Port> inputs() const { return inputs_; }
  std::span<const Port> outputs() const { return outputs_; }
  size_t value_count() const { return values_.size(); }

  const TensorType& type(Value value) const { return values_[value.id]->type; }
  /// Null unless the value is a constant.
  const Constant* constant(Value value) const {
    const std::optional<Constant>& found = values_[value.id]->constant;
    return found ? &*found : nullptr;
  }
  /// Null for an input or a constant.
  const Node* producer(Value value) const {
    return producers_[value.id] < 0 ? nullptr : &nodes_[producers_[value.id]];
  }

  /// By value id: how many node inputs and graph outputs read it.
  std::vector<int> count_uses() const;

 private:
  friend class Builder;
  friend class Excerpt;
  friend class Rewriter;

  struct Definition {
    TensorType type;
    std::optional<Constant> constant;
  };

  // Held by pointer so that a reference to a type outlives the growth of the graph.
  std::vector<std::shared_ptr<const Definition>> values_;
  std::vector<int32_t> producers_;
  std::vector<Node> nodes_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace ulna
