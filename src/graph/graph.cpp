#include "ulna/graph.h"

#include "core/text.h"

namespace ulna {

std::string Node::describe() const {
  return label ? format("{} of {}", op.name(), *label) : std::string(op.name());
}

std::vector<int> Graph::count_uses() const {
  std::vector<int> uses(value_count());
  for (const Node& node : nodes_) {
    for (const Value input : node.inputs) ++uses[input.id];
  }
  for (const Port& output : outputs_) ++uses[output.value.id];
  return uses;
}

}  // namespace ulna
