// A strided 1x1 convolution reads only some pixels. Where nothing reads the others, the nodes
// before it need not compute them: element-wise ones shrink, and a convolution takes the stride.
#include <algorithm>
#include <ranges>

#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

/// How many nodes a stride may pass, which bounds the recursion.
constexpr int farthest = 16;

/// Every `strides`-th pixel of a channels-last tensor, from the first. No strides mean all of them.
struct Sampling {
  Dims strides;
  int distance = 0;
};

/// The strides of a Conv that reads single pixels, and otherwise none.
Dims pixel_strides(const Graph& graph, const Node& node, const Dims& output_strides) {
  const ops::Window& window = node.op.as<ops::Conv>()->window;
  const Shape& kernel = graph.type(node.inputs[1]).shape;
  Dims strides;
  for (int axis = 0; axis < kernel.rank() - 2; ++axis) {
    if (kernel[axis + 1] != 1 || window.before(axis) != 0 || window.after(axis) != 0) return {};
    strides.push_back(window.stride(axis) * (output_strides.empty() ? 1 : output_strides[axis]));
  }
  return strides.product() > 1 ? strides : Dims{};
}

/// Whether the input has a pixel for each of the output's, rather than one for all.
bool has_pixels(const Shape& input, const Shape& output) {
  return with_rank(input, output.rank()).product(1, output.rank() - 1) > 1;
}

bool can_shrink(const Graph& graph, const Node& node, const Dims& strides) {
  constexpr int64_t largest_stride = 8;  // So that no product of strides passes a Window's limit.
  if (std::ranges::max(strides) > largest_stride) return false;
  if (const auto* conv = node.op.as<ops::Conv>())
    return std::ranges::all_of(conv->window.strides, [](int64_t s) { return s <= largest_stride; });
  if (node.op.is<ops::Unary, ops::Convert, ops::Table>()) return true;
  const Shape& shape = graph.type(node.output()).shape;
  return node.op.is<ops::Binary>() && std::ranges::all_of(node.inputs, [&](Value input) {
           return graph.type(input).shape == shape || !has_pixels(graph.type(input).shape, shape);
         });
}

/// For each value, the pixels that its producer will compute.
std::vector<Sampling> plan_samplings(const Graph& graph) {
  std::vector<std::optional<Sampling>> wanted(graph.value_count());
  const auto want = [&](Value value, const Sampling& sampling) {
    std::optional<Sampling>& known = wanted[value.id];
    if (known && known->strides != sampling.strides) {
      known = Sampling{};
    } else if (!known || known->distance < sampling.distance) {
      known = sampling;
    }
  };
  for (const Port& output : graph.outputs()) want(output.value, {});
  std::vector<Sampling> planned(graph.value_count());
  for (const Node& node : std::views::reverse(graph.nodes())) {
    Sampling own = wanted[node.outputs[0].id].value_or(Sampling{});
    if (own.strides.empty() || own.distance == farthest || !can_shrink(graph, node, own.strides) ||
        graph.type(node.output()).quantization.per_channel()) {
      own = {};
    }
    planned[node.outputs[0].id] = own;
    ++own.distance;
    if (node.op.is<ops::Conv>()) own.strides = pixel_strides(graph, node, own.strides);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_sampled =
          !own.strides.empty() &&
          (node.op.is<ops::Binary>()
               ? has_pixels(graph.type(node.inputs[i]).shape, graph.type(node.output()).shape)
               : i == 0);
      want(node.inputs[i], is_sampled ? own : Sampling{});
    }
  }
  return planned;
}

class Shrinker {
 public:
  explicit Shrinker(const Graph& graph)
      : planned_(plan_samplings(graph)), shrunk_(planned_.size()) {}

  bool has_work() const {
    return std::ranges::any_of(planned_, [](const Sampling& s) { return !s.strides.empty(); });
  }

  /// Replaces the convolutions that the samplings start from.
  std::optional<Value> operator()(Rewriter& rewriter, const Node& node) {
    if (!node.op.is<ops::Conv>() || shrinks(node.output()) || !shrinks(node.inputs[0]))
      return std::nullopt;
    return rebuild(rewriter, node, {});
  }

 private:
  bool shrinks(Value value) const {
    return value.id < std::ssize(planned_) && !planned_[value.id].strides.empty();
  }

  Value sampled(Rewriter& rewriter, Value value, const Dims& strides) {
    if (!shrinks(value)) {
      for (int axis = 1; const int64_t stride : strides) {
        const int64_t count = (rewriter.shape(value)[axis] + stride - 1) / stride;
        value = rewriter.slice(value, axis++, {0, count, stride});
      }
      return value;
    }
    if (shrunk_[value.id] == Value{})
      shrunk_[value.id] = rebuild(rewriter, *rewriter.graph().producer(value), strides);
    return shrunk_[value.id];
  }

  /// The node is a copy, as the graph's own move when it grows.
  Value rebuild(Rewriter& rewriter, Node node, const Dims& strides) {
    if (const auto* original = node.op.as<ops::Conv>()) {
      ops::Conv conv = *original;
      conv.window.strides = {};
      if (shrinks(node.inputs[0])) {
        node.inputs[0] = sampled(rewriter, node.inputs[0], planned_[node.inputs[0].id].strides);
      } else {
        for (int axis = 0; axis < strides.rank(); ++axis)
          conv.window.strides.push_back(original->window.stride(axis) * strides[axis]);
      }
      node.op = conv;
    } else {
      const Shape& shape = rewriter.shape(node.output());
      for (Value& input : std::span(node.inputs).first(node.op.is<ops::Binary>() ? 2 : 1)) {
        if (has_pixels(rewriter.shape(input), shape) || shrinks(input))
          input = sampled(rewriter, input, strides);
      }
    }
    rewriter.set_label(node.label);
    return rewriter.add(node.op, node.inputs);
  }

  std::vector<Sampling> planned_;
  std::vector<Value> shrunk_;
};

}  // namespace

bool sink_strides(Graph& graph) {
  Shrinker shrinker(graph);
  return shrinker.has_work() && Rewriter::apply(graph, std::ref(shrinker));
}

}  // namespace ulna::passes
