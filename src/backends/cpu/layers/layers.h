// The makers of layers. Each takes a node in the form that the backend's rewrites leave, and
// returns null if it has no kernel for it.
#pragma once

#include <cmath>
#include <memory>
#include <optional>

#include "backends/cpu/isa.h"
#include "backends/cpu/layer.h"
#include "ulna/graph.h"
#include "ulna/ops.h"

namespace ulna::cpu {

/// A node, and the nodes after it that its layer absorbs.
struct Site {
  const TensorType& input_type(size_t index) const { return graph.type(node.inputs[index]); }
  const TensorType& output_type() const { return graph.type(output); }
  template <class T>
  const T& op() const {
    return *node.op.as<T>();
  }

  const Target& target;
  const Graph& graph;
  const Node& node;
  Value output;  ///< Of the last node absorbed.
  /// A float product adds this to its result. It has the result's shape, or else fewer channels.
  std::optional<Value> addend;
  /// Products and Binary then clamp the real result.
  float low = -INFINITY;
  float high = INFINITY;
};

inline bool has_unary_kernel(const ops::Unary& op, const TensorType& input) {
  return input.dtype == DType::float32 && op.fn <= ops::UnaryFn::erf;
}

using LayerPtr = std::unique_ptr<Layer>;

LayerPtr make_dense(const Site& site);  ///< Conv, or MatMul with a constant matrix.

LayerPtr make_winograd(const Site& site);       ///< Conv, where that is faster.
LayerPtr make_depthwise(const Site& site);      ///< Conv.
LayerPtr make_matmul(const Site& site);         ///< MatMul of any two tensors.
LayerPtr make_packed_matmul(const Site& site);  ///< MatMul with a DequantizeBlocks recipe.
LayerPtr make_unary(const Site& site);
LayerPtr make_convert(const Site& site);
LayerPtr make_table(const Site& site);
LayerPtr make_dynamic_quantize(const Site& site);
LayerPtr make_binary(const Site& site);
LayerPtr make_select(const Site& site);
/// Runs element-wise nodes in one pass. Each reads the one before, and the site's node is the
/// first.
LayerPtr make_sequence(const Site& site, std::span<const Node* const> nodes);
/// Whether a sequence can have the node, with that input as its running value.
bool joins_sequence(const Graph& graph, const Node& node, size_t input);
LayerPtr make_pool(const Site& site);
LayerPtr make_resize(const Site& site);
LayerPtr make_reduce(const Site& site);
LayerPtr make_arg_reduce(const Site& site);
LayerPtr make_softmax(const Site& site);
LayerPtr make_normalize(const Site& site);
/// It reads past the copies that make its inputs, and may absorb one that rearranges its result.
LayerPtr make_attention(const Site& site);
LayerPtr make_weave(const Site& site);  ///< Copy that shuffles the channels of a Concat.
LayerPtr make_copy(const Site& site);
LayerPtr make_concat(const Site& site);
LayerPtr make_gather(const Site& site);
LayerPtr make_scatter(const Site& site);
LayerPtr make_fft(const Site& site);
LayerPtr make_recurrent(const Site& site);
/// Runs the primitive's own evaluation. It takes any node.
LayerPtr make_plain(const Site& site);

}  // namespace ulna::cpu
