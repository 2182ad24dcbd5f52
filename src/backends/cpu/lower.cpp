#include "backends/cpu/lower.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "backends/cpu/layers/layers.h"

namespace ulna::cpu {
namespace {

constexpr size_t longest_sequence = 12;

struct Maker {
  std::string_view primitive;
  LayerPtr (*make)(const Site&);
};

/// A node gets the first layer that takes it.
constexpr std::array makers = {
    Maker{ops::Conv::name, make_depthwise},
    Maker{ops::Conv::name, make_winograd},

    Maker{ops::Conv::name, make_dense},
    Maker{ops::MatMul::name, make_packed_matmul},

    Maker{ops::MatMul::name, make_dense},
    Maker{ops::MatMul::name, make_matmul},
    Maker{ops::Unary::name, make_unary},
    Maker{ops::Convert::name, make_convert},
    Maker{ops::Table::name, make_table},
    Maker{ops::DynamicQuantize::name, make_dynamic_quantize},
    Maker{ops::Binary::name, make_binary},
    Maker{ops::Select::name, make_select},
    Maker{ops::Pool::name, make_pool},
    Maker{ops::Resize::name, make_resize},
    Maker{ops::Reduce::name, make_reduce},
    Maker{ops::ArgReduce::name, make_arg_reduce},
    Maker{ops::Softmax::name, make_softmax},
    Maker{ops::Normalize::name, make_normalize},
    Maker{ops::Attention::name, make_attention},
    Maker{ops::Copy::name, make_weave},
    Maker{ops::Copy::name, make_copy},
    Maker{ops::Concat::name, make_concat},
    Maker{ops::Gather::name, make_gather},
    Maker{ops::ScatterNd::name, make_scatter},
    Maker{ops::Fft::name, make_fft},
    Maker{ops::Recurrent::name, make_recurrent},
};

/// How far into its input a node's output lies, if it is only a view of that.
std::optional<size_t> view_offset(const Graph& graph, const Node& node) {
  if (node.op.is<ops::Reshape>()) return 0;
  if (const auto* cast = node.op.as<ops::Bitcast>()) {
    const size_t alignment = cast->to.dtype == DType::complex64 ? 4 : size_of(cast->to.dtype);
    return alignment <= size_of(graph.type(node.inputs[0]).dtype) ? std::optional<size_t>(0)
                                                                  : std::nullopt;
  }
  const auto* copy = node.op.as<ops::Copy>();
  if (copy == nullptr) return std::nullopt;
  const Dims dense = dense_strides(copy->shape);
  for (int axis = 0; axis < dense.rank(); ++axis) {
    if (copy->shape[axis] != 1 && copy->strides[axis] != dense[axis]) return std::nullopt;
  }
  return copy->offset * size_of(graph.type(node.output()).dtype);
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Target& target)
      : graph_(graph), target_(target), uses_(graph.count_uses()) {}

  /// Hands the function that `later` computes, if that is all it does, to the only layer that it
  /// reads.
  bool absorb_activation(Layer& layer, const Layer& later) const {
    if (later.outputs.size() != 1 || later.inputs.size() != 1 ||
        later.inputs[0].value != layer.outputs[0])
      return false;
    const Node& node = *graph_.producer(later.outputs[0]);
    const auto* unary = node.op.as<ops::Unary>();
    const TensorType& type = graph_.type(layer.outputs[0]);
    if (!unary || node.inputs[0] != layer.outputs[0] || uses_[node.inputs[0].id] != 1 ||
        type != later.step.output || !has_unary_kernel(*unary, type) || layer.step.integer ||
        !layer.absorb(*unary)) {
      return false;
    }
    layer.outputs = later.outputs;
    layer.cycles += later.cycles;
    return true;
  }

  /// The layer that ends in `last`.
  LayerPtr layer_for(const Node& last, bool fuse) const {
    if (fuse) {
      if (LayerPtr layer = sequence_ending_in(last)) return layer;
      if (const std::optional<Site> site = fusion_ending_in(last)) {
        if (LayerPtr layer = make(*site)) return layer;
      }
    }
    if (view_offset(graph_, last)) return nullptr;
    const Site site = {target_, graph_, last, last.output()};
    LayerPtr layer = make(site);
    return layer ? std::move(layer) : describe(make_plain(site), site);
  }

 private:
  /// The node that makes `value`, if it is a T and only one reader needs the value.
  template <class... T>
  const Node* sole_producer(Value value) const {
    const Node* node = uses_[value.id] == 1 ? graph_.producer(value) : nullptr;
    return node && node->op.is<T...>() ? node : nullptr;
  }

  /// Takes the element-wise nodes that no product will absorb, if there are several.
  LayerPtr sequence_ending_in(const Node& last) const {
    std::vector<const Node*> nodes;
    size_t operands = 1;
    for (const Node* node = &last; node != nullptr && nodes.size() < longest_sequence;) {
      operands += node->inputs.size() - 1;
      const std::optional<size_t> input = running_input(*node);
      if (!input || operands > Map::most_inputs) break;
      const std::optional<Site> fused = fusion_ending_in(*node);
      if (fused && fused->node.op.is<ops::Conv, ops::MatMul>()) break;
      nodes.insert(nodes.begin(), node);
      node = sole_producer<ops::Unary, ops::Binary, ops::Convert>(node->inputs[*input]);
    }
    if (nodes.size() < 2) return nullptr;
    const Site site = {target_, graph_, *nodes.front(), last.output()};
    LayerPtr layer = make_sequence(site, nodes);
    return layer ? describe(std::move(layer), site) : nullptr;
  }

  /// The input that a sequence would reach the node by: if it can, one that continues it.
  std::optional<size_t> running_input(const Node& node) const {
    std::optional<size_t> found;
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      if (!joins_sequence(graph_, node, input)) continue;
      if (sole_producer<ops::Unary, ops::Binary, ops::Convert>(node.inputs[input])) return input;
      found = found.value_or(input);
    }
    return found;
  }

  /// Matches a product, an addition and a clamp, or an Attention, a Copy and a Reshape.
  std::optional<Site> fusion_ending_in(const Node& last) const {
    const Node* head = &last;
    const auto absorb = [&](const Node* node) {
      if (node) head = node;
      return node != nullptr;
    };
    if (last.op.is<ops::Reshape, ops::Copy>()) {
      if (last.op.is<ops::Reshape>()) absorb(sole_producer<ops::Copy>(last.inputs[0]));
      if (view_offset(graph_, *head)) return std::nullopt;
      const Node* reshape = sole_producer<ops::Reshape>(head->inputs[0]);
      absorb(sole_producer<ops::Attention>((reshape ? reshape : head)->inputs[0]));
      if (head == &last) return std::nullopt;
      return Site{target_, graph_, *head, last.output()};
    }
    float low = -INFINITY;
    float high = INFINITY;
    const auto* unary = last.op.as<ops::Unary>();
    if (unary && unary->fn == ops::UnaryFn::clamp &&
        graph_.type(last.inputs[0]) == graph_.type(last.output()) &&
        (graph_.type(last.output()).quantization || is_float(graph_.type(last.output()).dtype)) &&
        absorb(sole_producer<ops::Conv, ops::MatMul, ops::Binary>(last.inputs[0]))) {
      low = unary->alpha;
      high = unary->beta;
    }
    std::optional<Value> addend;
    if (const Node* product = product_before_add(*head)) {
      addend = without_zero_channels(head->inputs[head->inputs[0] == product->output() ? 1 : 0]);
      absorb(product);
    }
    if (head == &last) return std::nullopt;
    return Site{target_, graph_, *head, last.output(), addend, low, high};
  }

  /// The later of the float products that an addition of equal shapes alone reads.
  const Node* product_before_add(const Node& node) const {
    const auto* binary = node.op.as<ops::Binary>();
    if (!binary || binary->fn != ops::BinaryFn::add) return nullptr;
    const Node* latest = nullptr;
    for (const Value input : node.inputs) {
      if (graph_.type(input) != graph_.type(node.output())) return nullptr;
      const Node* product = sole_producer<ops::Conv, ops::MatMul>(input);
      if (!product || graph_.type(product->inputs[0]).dtype != DType::float32) continue;
      if (!latest || product > latest) latest = product;
    }
    return latest;
  }

  /// Looks through zeros appended to the channels, as a shortcut around a widening layer has them.
  Value without_zero_channels(Value value) const {
    const Node* concat = sole_producer<ops::Concat>(value);
    if (!concat || concat->inputs.size() != 2 ||
        concat->op.as<ops::Concat>()->axis != graph_.type(value).rank() - 1) {
      return value;
    }
    const Constant* appended = graph_.constant(concat->inputs[1]);
    if (!appended || graph_.type(concat->inputs[0]).elements() == 0) return value;
    const Tensor tail = appended->value();
    if (std::ranges::any_of(tail.values<float>(), [](float x) { return x != 0; })) return value;
    return concat->inputs[0];
  }

  LayerPtr make(const Site& site) const {
    const bool reads_nothing = std::ranges::any_of(
        site.node.inputs, [&](Value input) { return graph_.type(input).elements() == 0; });
    if (reads_nothing && !site.node.op.is<ops::Concat>()) return nullptr;
    for (const Maker& maker : makers) {
      if (maker.primitive != site.node.op.name()) continue;
      if (LayerPtr layer = maker.make(site)) return describe(std::move(layer), site);
    }
    return nullptr;
  }

  static LayerPtr describe(LayerPtr layer, const Site& site) {
    layer->outputs = site.node.outputs;
    layer->outputs.front() = site.output;
    Step& step = layer->step;
    step.backend = "cpu";
    step.primitive = site.node.op.name();
    step.origin = site.node.label;
    step.output = site.output_type();
    step.integer = step.multiply_adds > 0 && is_integer(site.input_type(0).dtype);
    return layer;
  }

  const Graph& graph_;
  const Target& target_;
  std::vector<int> uses_;
};

}  // namespace

LoweredGraph lower(Graph graph, const Target& target, bool fuse) {
  LoweredGraph lowered{std::move(graph)};
  const Lowering lowering(lowered.graph, target);
  std::vector<const Node*> views;
  // A layer may absorb nodes or read past them, which leaves their results unread.
  std::vector<bool> is_read(lowered.graph.value_count());
  for (const Port& output : lowered.graph.outputs()) is_read[output.value.id] = true;
  for (const Node& node : std::views::reverse(lowered.graph.nodes())) {
    if (std::ranges::none_of(node.outputs, [&](Value output) { return is_read[output.id]; }))
      continue;
    if (LayerPtr layer = lowering.layer_for(node, fuse)) {
      for (const Operand& input : layer->inputs) is_read[input.value.id] = true;
      if (fuse && !lowered.layers.empty() &&
          lowering.absorb_activation(*layer, *lowered.layers.back()))
        lowered.layers.pop_back();
      lowered.layers.push_back(std::move(layer));
    } else {
      is_read[node.inputs[0].id] = true;
      views.push_back(&node);
    }
  }
  std::ranges::reverse(lowered.layers);

  lowered.homes.resize(lowered.graph.value_count());
  for (int32_t id = 0; Home & home : lowered.homes) home.owner.id = id++;
  for (const Node* view : std::views::reverse(views)) {
    Home home = lowered.homes[view->inputs[0].id];
    home.offset += view_offset(lowered.graph, *view).value();
    lowered.homes[view->output().id] = home;
  }
  return lowered;
}

}  // namespace ulna::cpu
