#include "passes/dequantized.h"

#include "passes/patterns.h"

namespace ulna::passes {
namespace {

constexpr int max_moves = 8;

/// Plain integers, and what they mean. With scales for each channel, the channel rises by one every
/// `channel_stride` elements.
struct Stored {
  Value integers;
  Quantization quantization;
  int64_t channel_stride = 1;

  int64_t channels() const { return std::ssize(quantization.scales()); }
};

/// The stride of the channels after a copy that keeps them as one whole axis.
std::optional<int64_t> channel_stride_after(const ops::Copy& copy, const Stored& stored) {
  const int64_t period = stored.channel_stride * stored.channels();
  std::optional<int64_t> found;
  int64_t lowest = copy.offset % period;
  int64_t highest = lowest;
  for (int axis = 0; axis < copy.shape.rank(); ++axis) {
    const int64_t stride = copy.strides[axis];
    if (!found && stride == stored.channel_stride && copy.shape[axis] == stored.channels()) {
      found = dense_strides(copy.shape)[axis];
    } else if (stride % period != 0) {
      (stride < 0 ? lowest : highest) += stride * (copy.shape[axis] - 1);
    }
  }
  return lowest >= 0 && highest < stored.channel_stride ? found : std::nullopt;
}

/// Going back past relabels keeps the new recipe short enough to be shared between shapes.
const Constant& before_relabels(const Constant& constant) {
  const std::optional<Constant::Recipe> recipe = constant.recipe();
  const bool relabels = recipe && recipe->op.is<ops::Bitcast>() &&
                        recipe->inputs[0].type().dtype == constant.type().dtype &&
                        recipe->inputs[0].type().shape == constant.type().shape;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller passes a temporary
  return relabels ? before_relabels(recipe->inputs[0]) : constant;
}

std::optional<Stored> stored_behind(Builder& builder, const Constant& constant) {
  const std::optional<Constant::Recipe> recipe = constant.recipe();
  if (!recipe) return std::nullopt;
  const Constant& source = recipe->inputs[0];
  if (recipe->op.is<ops::Convert>()) {
    const TensorType& type = source.type();
    const Quantization& quantization = type.quantization;
    if (!quantization || !is_quantized_activation({type.dtype, {1, 0}})) return std::nullopt;
    return Stored{builder.relabel(builder.constant(before_relabels(source)), {}), quantization,
                  type.shape.product(quantization.axis() + 1, type.rank())};
  }
  if (!recipe->op.is<ops::Reshape, ops::Copy>()) return std::nullopt;
  std::optional<Stored> stored = stored_behind(builder, source);
  if (!stored) return std::nullopt;
  const auto* copy = recipe->op.as<ops::Copy>();
  if (copy && stored->quantization.per_channel()) {
    const std::optional<int64_t> stride = channel_stride_after(*copy, *stored);
    if (!stride) return std::nullopt;
    stored->channel_stride = *stride;
  }
  stored->integers = builder.add(recipe->op, {stored->integers});
  return stored;
}

std::optional<Value> constant_behind(Builder& builder, const Constant& constant) {
  const std::optional<Stored> stored = stored_behind(builder, constant);
  if (!stored) return std::nullopt;
  const Quantization& quantization = stored->quantization;
  if (!quantization.per_channel()) return builder.relabel(stored->integers, quantization);
  const Shape& shape = constant.type().shape;
  const Dims strides = dense_strides(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == stored->channels() && strides[axis] == stored->channel_stride) {
      return builder.relabel(stored->integers, quantization.along(axis));
    }
  }
  return std::nullopt;
}

std::optional<Value> variable_behind(Rewriter& rewriter, Value value, int moves) {
  const Graph& graph = rewriter.graph();
  const Node* node = graph.producer(value);
  if (!node || moves > max_moves) return std::nullopt;
  if (node->op.is<ops::Convert>()) {
    const Value x = node->inputs[0];
    return is_quantized_activation(graph.type(x).element()) ? std::optional(x) : std::nullopt;
  }
  if (!node->op.is<ops::Reshape, ops::Copy, ops::Pad>() ||
      (node->inputs.size() > 1 && scalar_of(graph, node->inputs[1]) != 0)) {
    return std::nullopt;
  }
  const Op move = node->op;
  const std::optional<Value> x = variable_behind(rewriter, node->inputs[0], moves + 1);
  return x ? std::optional(rewriter.add(move, {*x})) : std::nullopt;
}

}  // namespace

std::optional<Value> integers_behind(Rewriter& rewriter, Value value) {
  if (rewriter.type(value).dtype != DType::float32) return std::nullopt;
  const Constant* constant = rewriter.graph().constant(value);
  return constant ? constant_behind(rewriter, *constant) : variable_behind(rewriter, value, 0);
}

Op product_giving(const Op& product, const ElementType& result) {
  if (const auto* conv = product.as<ops::Conv>()) return giving(*conv, result);
  if (const auto* matmul = product.as<ops::MatMul>()) return giving(*matmul, result);
  return giving(*product.as<ops::ConvTranspose>(), result);
}

}  // namespace ulna::passes
