#include "backends/opencl/lower.h"

#include <ranges>

#include "backends/opencl/epilogue.h"
#include "backends/opencl/layers/layers.h"
#include "core/text.h"

namespace ulna::opencl {
namespace {

struct Layer {
  std::string_view primitive;
  void (*add)(const Site&);
  Refusal (*refusal)(const Target&, const Graph&, const Node&) = nullptr;
};

/// For the nodes that are not pointwise.
constexpr std::array layers = {
    Layer{ops::Conv::name, add_product, product_refusal},
    Layer{ops::ConvTranspose::name, add_product, product_refusal},
    Layer{ops::MatMul::name, add_product, product_refusal},
    Layer{ops::Pool::name, add_pool, pool_refusal},
    Layer{ops::Resize::name, add_resize},
    Layer{ops::Reduce::name, add_reduce, reduce_refusal},
    Layer{ops::ArgReduce::name, add_arg_reduce},
    Layer{ops::Softmax::name, add_softmax, softmax_refusal},
    Layer{ops::Normalize::name, add_normalize},
    Layer{ops::Concat::name, add_concat, concat_refusal},
    Layer{ops::Pad::name, add_pad},
    Layer{ops::Gather::name, add_gather},
    Layer{ops::Recurrent::name, add_recurrent, recurrent_refusal},
};

const Layer* layer_for(const Node& node) {
  const auto* found = std::ranges::find(layers, node.op.name(), &Layer::primitive);
  return found == layers.end() ? nullptr : found;
}

bool is_product(const Node& node) {
  return node.op.is<ops::Conv, ops::ConvTranspose, ops::MatMul>();
}

Refusal type_refusal(const Target& target, const Node& node, const TensorType& type) {
  if (!is_supported(type.dtype)) return format("there are no kernels for {}", type.dtype);
  if (type.elements() == 0 && !node.op.is<ops::Concat>()) return "a tensor is empty";
  return size_refusal(target, type.dtype, static_cast<double>(type.elements()));
}

/// For a tensor whose real values a node reads or writes.
Refusal quantization_refusal(const TensorType& type) {
  if (type.quantization.per_channel()) return "only weights may be quantised per channel";
  if (type.quantization && size_of(type.dtype) > 2) {
    return format("there are no kernels for quantised {}", type.dtype);
  }
  return std::nullopt;
}

/// By value id: whether a product may leave it in float16. A softmax's logits may be masked with
/// numbers that would overflow, and ports are the caller's.
std::vector<bool> find_narrowable(const Graph& graph) {
  std::vector<bool> narrowable(graph.value_count(), true);
  for (const Port& port : graph.outputs()) narrowable[port.value.id] = false;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    const bool is_exact = only_renames(graph, node) ? !narrowable[node.output().id]
                                                    : node.op.is<ops::Softmax, ops::Bitcast>();
    if (is_exact) narrowable[node.inputs[0].id] = false;
  }
  return narrowable;
}

/// Whether the result can be the buffer that the fusion reads.
bool is_view(const Graph& graph, const Fusion& fusion) {
  const auto renames = [&](const Node* node) { return only_renames(graph, *node); };
  return !fusion.head && std::ranges::all_of(fusion.tail, renames) &&
         std::ranges::count(graph.outputs(), fusion.last().output(), &Port::value) == 0;
}

}  // namespace

Refusal size_refusal(const Target& target, DType dtype, double elements) {
  const size_t most =
      std::min<size_t>(max_positions, target.device.info().max_buffer_bytes / size_of(dtype));
  if (elements <= static_cast<double>(most)) return std::nullopt;
  return format("it needs {:.0f} elements of {} in one buffer, and the device's limit is {}",
                elements, dtype, most);
}

Refusal node_refusal(const Target& target, const Graph& graph, const Node& node) {
  const Layer* layer = layer_for(node);
  const bool is_attention = node.op.is<ops::Attention>();
  if (!layer && !is_attention && !is_pointwise(node)) return "there is no kernel for it";
  const bool computes = !node.op.is<ops::Reshape, ops::Bitcast, ops::Copy, ops::Concat, ops::Gather,
                                    ops::Select, ops::Table, ops::Recurrent>();
  std::vector<Value> values = node.inputs;
  values.insert(values.end(), node.outputs.begin(), node.outputs.end());
  for (size_t index = 0; index < values.size(); ++index) {
    const TensorType& type = graph.type(values[index]);
    const bool is_weights_or_bias = is_product(node) && index > 0 && index < node.inputs.size();
    Refusal refusal = type_refusal(target, node, type);
    if (!refusal && computes && !is_weights_or_bias) refusal = quantization_refusal(type);
    if (refusal) return refusal;
  }
  if (is_attention) return attention_refusal(target, graph, node);
  if (!layer) return pointwise_refusal(target, graph, node);
  return layer->refusal ? layer->refusal(target, graph, node) : std::nullopt;
}

Schedule lower(const Target& target, const Graph& graph, const CompileOptions& options) {
  const Graph expanded = expand_attention(graph);
  Scheduler scheduler(target, expanded, options.precision == Precision::float16);
  const std::vector<bool> narrowable = find_narrowable(expanded);
  for (const Fusion& fusion : find_fusions(expanded, options.optimize)) {
    const Value result = fusion.last().output();
    if (is_view(expanded, fusion)) {
      scheduler.place(result, scheduler.operand(fusion.tail.front()->inputs[0]));
    } else if (!fusion.head) {
      add_elementwise({scheduler, fusion, fusion.last()});
    } else {
      if (const TensorType& type = expanded.type(result);
          is_product(*fusion.head) && narrowable[result.id]) {
        scheduler.place(result,
                        scheduler.temporary(scheduler.narrowed(type.dtype), type.elements()));
      }
      layer_for(*fusion.head)->add({scheduler, fusion, *fusion.head});
    }
  }
  return std::move(scheduler).finish();
}

}  // namespace ulna::opencl
