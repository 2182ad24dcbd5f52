#include "ulna/graph.h"

#include "core/text.h"

namespace ulna {

std::string describe_node(std::string_view primitive, const Label& label) {
  return label ? format("{} of {}", primitive, *label) : std::string(primitive);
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
