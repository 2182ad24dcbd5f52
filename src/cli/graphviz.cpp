#include "cli/graphviz.h"

#include <array>
#include <map>

#include "cli/terminal.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

/// Graphviz reads escapes and character entities even between quotes.
std::string quoted(std::initializer_list<std::string_view> lines) {
  std::string text;
  for (const std::string_view line : lines) {
    if (line.empty()) continue;
    if (!text.empty()) text += "\\n";
    for (const char character : printable(line.substr(0, 200))) {
      if (character == '"' || character == '\\') text += '\\';
      text += character;
      if (character == '&') text += "amp;";
    }
  }
  return '"' + text + '"';
}

/// Gives each backend its own, in the order that they come.
class Palette {
 public:
  std::string_view colour(const std::string& backend) {
    static constexpr std::array colours = {"#dbeafe", "#fde68a", "#bbf7d0", "#fbcfe8", "#ddd6fe"};
    return colours[order_.try_emplace(backend, order_.size()).first->second % colours.size()];
  }

 private:
  std::map<std::string, size_t> order_;
};

}  // namespace

std::string to_graphviz(std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs,
                        std::span<const PlannedNode> nodes) {
  std::string text = "digraph model {\n  node [shape=box, style=filled, fontname=sans];\n";
  const auto add_ports = [&](std::string_view kind, std::span<const TensorInfo> ports) {
    for (size_t i = 0; i < ports.size(); ++i)
      text += format("  {}{} [shape=oval, label={}];\n", kind, i, quoted({ports[i].name}));
  };
  add_ports("input", inputs);
  add_ports("output", outputs);

  Palette palette;
  for (int position = 0; const PlannedNode& node : nodes) {
    const std::string work =
        node.multiply_adds > 0 ? format("{} multiply-adds", node.multiply_adds) : "";
    text +=
        format("  node{} [fillcolor=\"{}\", label={}];\n", position, palette.colour(node.backend),
               quoted({node.primitive, node.origin, node.backend, node.fallback_reason, work}));
    for (size_t i = 0; i < node.edges.size(); ++i) {
      const PlannedNode::Edge& edge = node.edges[i];
      const auto input = std::ranges::find(inputs, edge.model_input, &TensorInfo::name);
      if (edge.nodes_back == 0 && input == inputs.end()) continue;
      const std::string from = edge.nodes_back > 0 ? format("node{}", position - edge.nodes_back)
                                                   : format("input{}", input - inputs.begin());
      text += format("  {} -> node{} [label=\" {}{}\"];\n", from, position, node.inputs[i].dtype,
                     node.inputs[i].shape);
    }
    for (const size_t output : node.model_outputs)
      text += format("  node{} -> output{};\n", position, output);
    ++position;
  }
  return text + "}\n";
}

}  // namespace ulna::cli
