#include "formats/onnx/graph_reader.h"

#include <set>
#include <tuple>
#include <unordered_map>

#include "core/text.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using proto::Text;

constexpr int64_t oldest_opset = 1;
constexpr int64_t newest_opset = 28;
/// Of graphs and function calls together.
constexpr int max_nesting = 64;
/// Once functions are inlined, which can multiply a small file's nodes without bound.
constexpr int64_t max_nodes = 1 << 20;
/// A node with long lists counts as one more for each so many of their entries.
constexpr size_t entries_per_node = 64;

/// A Subgraph that is being read.
struct Draft {
  Subgraph graph;
  Draft* enclosing = nullptr;
  std::unordered_map<Slot, Slot> imported;  ///< By the slot in the enclosing graph.

  Slot add_slot(std::optional<Weights> weights = {}) {
    graph.weights.push_back(std::move(weights));
    return static_cast<Slot>(graph.weights.size() - 1);
  }

  /// Makes a slot of this graph, or of one around it, readable here.
  Slot import(const Draft& owner, Slot slot) {
    if (&owner == this || slot == omitted) return slot;
    const Slot outer = enclosing->import(owner, slot);
    const auto [entry, is_new] = imported.emplace(outer, omitted);
    if (is_new) {
      entry->second = add_slot(enclosing->graph.weights[outer]);
      if (!graph.weights.back()) graph.captures.push_back({outer, entry->second});
    }
    return entry->second;
  }
};

/// The names of one graph, or of one call of a function, whose steps join its caller's.
struct Frame {
  /// An attribute, and where the names and references in it have their meaning.
  struct Binding {
    const proto::Attribute* attribute;
    const Frame* frame;
  };
  using Bindings = std::unordered_map<Text, Binding>;

  Draft& draft;
  const proto::Opsets& opsets;
  const Bindings& arguments;     ///< The attributes of the call that this frame lies in.
  const Frame* outer = nullptr;  ///< Whose names are also visible.
  std::unordered_map<Text, Slot> slots{};

  Slot find(Text name) const {
    if (name.empty()) return omitted;
    for (const Frame* frame = this; frame != nullptr; frame = frame->outer) {
      const auto found = frame->slots.find(name);
      if (found != frame->slots.end()) return draft.import(frame->draft, found->second);
    }
    fail("the model is damaged: {:?} is read before anything gives it a value", name);
  }

  void bind(Text name, Slot slot) {
    require(name.empty() || slots.emplace(name, slot).second,
            "the model is damaged: {:?} is given a value twice", name);
  }

  Slot define(Text name, std::optional<Weights> weights = {}) {
    const Slot slot = name.empty() ? omitted : draft.add_slot(std::move(weights));
    bind(name, slot);
    return slot;
  }

  /// Empty for a reference to an attribute that the call leaves out.
  std::optional<Binding> resolve(const proto::Attribute& attribute) const {
    if (attribute.reference.empty()) return Binding{&attribute, this};
    const auto found = arguments.find(attribute.reference);
    return found == arguments.end() ? std::nullopt : std::optional(found->second);
  }
};

Annotation annotate(const proto::ValueInfo& info) try {
  Annotation annotation{std::string(info.name), {}, info.shape, info.sequence, info.optional};
  if (info.type != 0) annotation.dtype = to_dtype(info.type);
  return annotation;
} catch (const Error& error) {
  fail("{:?}: {}", info.name, error.what());
}

std::string label_of(const proto::Node& node) {
  constexpr size_t max_name = 120;
  const Text name = node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
  // The type is quoted only to escape it.
  const std::string type = format("{:?}", node.op_type.substr(0, max_name));
  return format("{} {:?}", type.substr(1, type.size() - 2), name.substr(0, max_name));
}

size_t count_entries(const Attribute::Contents& contents) {
  return std::visit(
      [](const auto& held) -> size_t {
        if constexpr (requires { held.size(); }) return held.size();
        return 1;
      },
      contents);
}

int opset_of(Text domain, const proto::Opsets& opsets) {
  const auto found = opsets.find(domain);
  if (!domain.empty()) return found == opsets.end() ? 1 : static_cast<int>(found->second);
  require(found != opsets.end(),
          "the model names no opset, so it is truncated or predates ONNX 1.0; export it again");
  require(
      found->second >= oldest_opset && found->second <= newest_opset,
      "Ulna reads opsets {} to {}, but the model has {}; convert it with onnx.version_converter",
      oldest_opset, newest_opset, found->second);
  return static_cast<int>(found->second);
}

class GraphReader {
 public:
  GraphReader(const proto::Model& model, TensorReader& tensors,
              const UserOperators<Operator>& users)
      : model_(model), tensors_(tensors), users_(users) {
    for (const proto::Function& function : model.functions) {
      functions_[{function.domain, function.name, function.overload}] = &function;
    }
  }

  Subgraph read(proto::Bytes main) {
    Draft draft;
    const Frame::Bindings none;
    Frame frame{draft, model_.opsets, none};
    read_graph(main, frame);
    std::string names;
    for (const std::string& name : unsupported_) append_item(names, name);
    require(names.empty(),
            "the model has operators that Ulna does not run: {}; docs/operators.md lists those "
            "that it does, and docs/custom-operators.md says how to add one",
            names);
    require(unreadable_.empty(), "{}", unreadable_);
    return std::move(draft.graph);
  }

 private:
  /// Goes on past a type or tensor that Ulna lacks, since the operators say more about the model.
  template <class Read>
  std::optional<std::invoke_result_t<Read>> attempt(Read read) {
    try {
      return read();
    } catch (const Error& error) {
      if (unreadable_.empty()) unreadable_ = error.what();
      return std::nullopt;
    }
  }

  void read_graph(proto::Bytes bytes, Frame& frame) {
    // A function's graphs are read again for each call.
    const proto::Graph& given = graphs_.try_emplace(bytes.data(), bytes).first->second;
    spend(given.initializers.size() + given.sparse_initializers.size() + given.inputs.size() +
          given.outputs.size());
    Subgraph& graph = frame.draft.graph;
    for (const proto::Bytes tensor : given.initializers) define(frame, read_tensor(tensor, false));
    for (const proto::Bytes tensor : given.sparse_initializers)
      define(frame, read_tensor(tensor, true));
    const auto annotation = [this](const proto::ValueInfo& info) {
      return attempt([&] { return annotate(info); }).value_or(Annotation{});
    };
    for (const proto::ValueInfo& input : given.inputs) {
      // Old models list their initialisers among their inputs.
      const auto found = frame.slots.find(input.name);
      if (found != frame.slots.end() && graph.weights[found->second]) continue;
      graph.inputs.push_back(frame.draft.add_slot());
      frame.bind(input.name, graph.inputs.back());
      graph.input_annotations.push_back(annotation(input));
    }
    read_nodes(given.nodes, frame);
    for (const proto::ValueInfo& output : given.outputs) {
      graph.outputs.push_back(frame.find(output.name));
      graph.output_annotations.push_back(annotation(output));
    }
  }

  struct NamedWeights {
    Text name;
    std::optional<Weights> weights;
  };

  static void define(Frame& frame, const NamedWeights& tensor) {
    frame.define(tensor.name, tensor.weights);
  }

  const NamedWeights& read_tensor(proto::Bytes bytes, bool sparse) {
    const auto [entry, is_new] = weights_.try_emplace(bytes.data());
    if (is_new && sparse) {
      const proto::SparseTensor tensor(bytes);
      entry->second = {proto::Tensor(tensor.values).name,
                       attempt([&] { return tensors_.read(tensor); })};
    } else if (is_new) {
      const proto::Tensor tensor(bytes);
      entry->second = {tensor.name, attempt([&] { return tensors_.read(tensor); })};
    }
    return entry->second;
  }

  void spend(size_t nodes) {
    nodes_ += static_cast<int64_t>(nodes);
    require(nodes_ <= max_nodes,
            "with its functions inlined, the model has more than the {} nodes that Ulna allows",
            max_nodes);
  }

  void read_nodes(std::span<const proto::Node> nodes, Frame& frame) {
    require(++nesting_ <= max_nesting,
            "graphs and function calls may nest {} deep, but these go deeper or recurse",
            max_nesting);
    spend(nodes.size());
    for (const proto::Node& node : nodes) {
      try {
        read_node(node, frame);
      } catch (const Error& error) {
        if (std::exchange(located_, true)) throw;
        fail("{}: {}", label_of(node), error.what());
      }
    }
    --nesting_;
  }

  void read_node(const proto::Node& node, Frame& frame) {
    size_t entries = node.inputs.size() + node.outputs.size();
    for (const proto::Attribute& attribute : node.attributes) {
      const auto bound = frame.resolve(attribute);
      entries += bound ? count_entries(bound->attribute->plain) : 1;
    }
    spend(entries / entries_per_node);
    const Operator* definition = users_.find(node.domain, node.op_type);
    if (!definition) definition = find_operator(node.domain, node.op_type);
    const auto function = functions_.find({node.domain, node.op_type, node.overload});
    if (function != functions_.end() && (!definition || !node.overload.empty())) {
      return inline_call(*function->second, node, frame);
    }
    if (!definition) {
      const Text dot = node.domain.empty() ? "" : ".";
      unsupported_.insert(format("{:?}", format("{}{}{}", node.domain, dot, node.op_type)));
    }
    Step step{.definition = definition, .opset = opset_of(node.domain, frame.opsets)};
    if (definition && !definition->lower && !definition->user) return read_constant(node, frame);
    for (const Text input : node.inputs) step.inputs.push_back(frame.find(input));
    std::vector<Attribute> attributes;
    for (const proto::Attribute& attribute : node.attributes) {
      if (const auto bound = frame.resolve(attribute)) {
        attributes.push_back({std::string(attribute.name), read_contents(*bound, frame.draft)});
      }
    }
    step.attributes = Attributes(std::move(attributes));
    for (const Text output : node.outputs) step.outputs.push_back(frame.define(output));
    step.label = std::make_shared<const std::string>(label_of(node));
    frame.draft.graph.steps.push_back(std::move(step));
  }

  std::optional<Weights> tensor_of(const proto::Attribute& attribute) {
    if (attribute.tensor) return read_tensor(*attribute.tensor, false).weights;
    if (attribute.sparse_tensor) return read_tensor(*attribute.sparse_tensor, true).weights;
    return std::nullopt;
  }

  Attribute::Contents read_contents(const Frame::Binding& bound, Draft& enclosing) {
    const auto& [attribute, scope] = bound;
    if (const std::optional<Weights> weights = tensor_of(*attribute)) return weights->value;
    if (!attribute->graph) return attribute->plain;
    Draft draft{.enclosing = &enclosing};
    Frame frame{draft, scope->opsets, scope->arguments, scope};
    read_graph(*attribute->graph, frame);
    return std::make_shared<const Subgraph>(std::move(draft.graph));
  }

  void read_constant(const proto::Node& node, Frame& frame) {
    const auto bound =
        node.attributes.size() == 1 ? frame.resolve(node.attributes[0]) : std::nullopt;
    if (!bound || node.outputs.size() != 1) fail("it must have one value and one output");
    const proto::Attribute& value = *bound->attribute;
    frame.define(node.outputs[0],
                 value.tensor || value.sparse_tensor ? tensor_of(value) : attempt([&] {
                   return Weights{Constant(to_tensor(value.plain))};
                 }));
  }

  static Tensor to_tensor(const Attribute::Contents& contents) {
    if (const auto* value = std::get_if<int64_t>(&contents)) return Tensor::scalar(*value);
    if (const auto* value = std::get_if<float>(&contents)) return Tensor::scalar(*value);
    if (const auto* list = std::get_if<std::vector<int64_t>>(&contents))
      return Tensor::of({std::ssize(*list)}, *list);
    if (const auto* list = std::get_if<std::vector<float>>(&contents))
      return Tensor::of({std::ssize(*list)}, *list);
    fail("a Constant must hold numbers; Ulna does not run strings");
  }

  void inline_call(const proto::Function& function, const proto::Node& call, Frame& caller) {
    require(call.inputs.size() <= function.inputs.size() &&
                call.outputs.size() <= function.outputs.size(),
            "the function has {} inputs and {} outputs, but the call has {} and {}",
            function.inputs.size(), function.outputs.size(), call.inputs.size(),
            call.outputs.size());
    spend((function.inputs.size() + function.defaults.size()) / entries_per_node);
    Frame::Bindings arguments;
    Frame frame{caller.draft, function.opsets.empty() ? caller.opsets : function.opsets, arguments};
    for (const proto::Attribute& attribute : call.attributes) {
      if (const auto bound = caller.resolve(attribute)) arguments.emplace(attribute.name, *bound);
    }
    for (const proto::Attribute& fallback : function.defaults) {
      arguments.emplace(fallback.name, Frame::Binding{&fallback, &frame});
    }
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      frame.bind(function.inputs[i],
                 i < call.inputs.size() ? caller.find(call.inputs[i]) : omitted);
    }
    read_nodes(function.nodes, frame);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (!call.outputs[i].empty()) caller.bind(call.outputs[i], frame.find(function.outputs[i]));
    }
  }

  const proto::Model& model_;
  TensorReader& tensors_;
  const UserOperators<Operator>& users_;
  std::map<std::tuple<Text, Text, Text>, const proto::Function*> functions_;
  // Both by where they lie in the file.
  std::unordered_map<const char*, proto::Graph> graphs_;
  std::unordered_map<const char*, NamedWeights> weights_;

  std::set<std::string> unsupported_;
  std::string unreadable_;  ///< The first failure that `attempt` met.
  bool located_ = false;    ///< Whether the Error in flight names its node.
  int nesting_ = 0;
  int64_t nodes_ = 0;
};

}  // namespace

Subgraph read_main_graph(const proto::Model& model, TensorReader& tensors,
                         const UserOperators<Operator>& users) {
  if (!model.graph) fail("the file is truncated, or is not an ONNX model: it has no graph");
  return GraphReader(model, tensors, users).read(*model.graph);
}

}  // namespace ulna::onnx
