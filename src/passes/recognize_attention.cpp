#include <cmath>

#include "ops/rules.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

using ops::batch_of;
using ops::BinaryFn;

constexpr int max_depth = 8;

/// q k^T * scale + mask.
struct Scores {
  Value product;
  Shape shape;  ///< What the mask broadcasts to. The product's batch axes may be grouped otherwise.
  double scale = 1;
  std::optional<Value> mask{};
  std::optional<Value> visible{};  ///< Where it is false, the mask alone counts.
};

bool same_matrices(const Shape& a, const Shape& b) {
  return a.rank() >= 2 && b.rank() >= 2 && a.back() == b.back() &&
         a[a.rank() - 2] == b[b.rank() - 2];
}

class Matcher {
 public:
  explicit Matcher(Rewriter& rewriter) : rewriter_(rewriter) {}

  std::optional<Value> attention(const Node& last) {
    const Value weights = last.inputs[0];
    const Shape& result = rewriter_.shape(last.output());
    const Shape batch = batch_of(rewriter_.shape(weights));
    if (batch_of(result).product() != batch.product()) return std::nullopt;
    ops::Attention op;
    const std::optional<Scores> found = scores_of_weights(weights, op.zero_nan_weights);
    if (!found) return std::nullopt;

    const auto product = rewriter_.match<ops::MatMul>(found->product).value();
    double scale = found->scale;
    const Value q = without_scale(product.inputs[0], scale, 0);
    Value k = without_scale(product.inputs[1], scale, 0);
    if (!product.op.transpose_b) k = transposed(k);
    Value v = last.inputs[1];
    if (last.op.as<ops::MatMul>()->transpose_b) v = transposed(v);
    op.scale = static_cast<float>(scale);
    if (!std::isnormal(op.scale)) return std::nullopt;

    const Shape product_batch = batch_of(rewriter_.shape(found->product));
    std::vector<Value> inputs = {q, k, v};
    const Shape wanted = batch_of(found->shape);
    if (!regroup(inputs[0], product_batch, wanted) || !regroup(inputs[1], product_batch, wanted) ||
        !regroup(inputs[2], batch, wanted)) {
      return std::nullopt;
    }
    if (found->mask) inputs.push_back(*found->mask);
    if (found->visible) inputs.push_back(*found->visible);
    return rewriter_.reshape(rewriter_.add(op, std::move(inputs)), result);
  }

 private:
  Value transposed(Value x) {
    return rewriter_.transpose(x, matrix_transposition(rewriter_.shape(x).rank()));
  }

  /// Gives an operand that broadcasts to the batch `from` the axes of `to`, a reshape of that.
  bool regroup(Value& operand, const Shape& from, const Shape& to) {
    if (from == to) return true;
    const Shape& shape = rewriter_.shape(operand);
    if (batch_of(shape).product() != to.product()) return false;
    operand = rewriter_.reshape(operand, ops::joined(to, {shape[shape.rank() - 2], shape.back()}));
    return true;
  }

  /// Moves the constant factors of an operand into `scale`, from behind any moves.
  Value without_scale(Value operand, double& scale, int depth) {
    const Node* node = rewriter_.graph().producer(operand);
    if (!node || !rewriter_.used_once(operand) || depth == max_depth) return operand;
    if (const auto affine = match_affine(rewriter_, operand); affine && affine->shift == 0) {
      scale *= affine->factor;
      return without_scale(affine->x, scale, depth + 1);
    }
    if (!node->op.is<ops::Reshape, ops::Copy>()) return operand;
    const Op move = node->op;
    const Value source = node->inputs[0];
    const Value unscaled = without_scale(source, scale, depth + 1);
    return unscaled == source ? operand : rewriter_.add(move, {unscaled});
  }

  /// The w of Select(w != w, 0, w).
  std::optional<Value> with_nan_zeroed(Value value) const {
    const auto select = rewriter_.match<ops::Select>(value);
    if (!select || scalar_of(rewriter_.graph(), select->inputs[1]) != 0) return std::nullopt;
    const Value w = select->inputs[2];
    const auto test = match_binary(rewriter_, select->inputs[0], BinaryFn::not_equal);
    const bool matches = test && test->a == w && test->b == w && rewriter_.uses(w) == 3 &&
                         rewriter_.used_once(select->inputs[0]);
    return matches ? std::optional(w) : std::nullopt;
  }

  std::optional<Scores> scores_of_weights(Value weights, bool& zero_nan) {
    const Shape& shape = rewriter_.shape(weights);
    if (const auto reshape = rewriter_.match<ops::Reshape>(weights)) {
      if (!rewriter_.used_once(weights)) return std::nullopt;
      weights = reshape->inputs[0];
    }
    if (!rewriter_.used_once(weights)) return std::nullopt;
    const std::optional<Value> unguarded = with_nan_zeroed(weights);
    zero_nan = unguarded.has_value();
    const auto softmax = rewriter_.match<ops::Softmax>(unguarded.value_or(weights));
    if (!softmax || softmax->op.log || !same_matrices(rewriter_.shape(weights), shape)) {
      return std::nullopt;
    }
    return scaled(scores(softmax->inputs[0], rewriter_.shape(weights), 0), softmax->op.beta);
  }

  std::optional<Scores> scaled(std::optional<Scores> found, double factor) {
    if (!found || factor == 1) return found;
    found->scale *= factor;
    if (found->mask) {
      const Value constant = scalar_like(rewriter_, *found->mask, factor);
      found->mask = rewriter_.add(ops::Binary{BinaryFn::mul}, {*found->mask, constant});
    }
    return found;
  }

  /// As `scores`, for an operand of a node that brings a mask for this shape.
  std::optional<Scores> maskable(Value operand, const Shape& shape, int depth) {
    std::optional<Scores> found = scores(operand, shape, depth + 1);
    if (!found || (found->mask && found->shape != shape)) return std::nullopt;
    found->shape = shape;
    return found;
  }

  std::optional<Scores> sum(Operands terms, const Shape& shape, int depth) {
    for (const auto [operand, mask] : {terms, terms.swapped()}) {
      std::optional<Scores> found = maskable(operand, shape, depth);
      if (!found) continue;
      found->mask =
          found->mask ? rewriter_.add(ops::Binary{BinaryFn::add}, {*found->mask, mask}) : mask;
      return found;
    }
    return std::nullopt;
  }

  std::optional<Scores> choice(std::vector<Value> inputs, const Shape& shape, int depth) {
    for (const size_t kept : {1, 2}) {
      if (!scalar_of(rewriter_.graph(), inputs[3 - kept])) continue;
      std::optional<Scores> found = maskable(inputs[kept], shape, depth);
      if (!found) break;
      Value visible = inputs[0];
      if (kept == 2) visible = rewriter_.add(ops::Unary{ops::UnaryFn::logical_not}, {visible});
      found->visible = found->visible ? rewriter_.add(ops::Binary{BinaryFn::logical_and},
                                                      {*found->visible, visible})
                                      : visible;
      inputs[kept] = found->mask ? *found->mask : scalar_like(rewriter_, inputs[kept], 0);
      found->mask = rewriter_.add(ops::Select{}, std::move(inputs));
      return found;
    }
    return std::nullopt;
  }

  /// Matches a value that must have this shape, and that nothing else may read.
  std::optional<Scores> scores(Value value, const Shape& shape, int depth) {
    if (depth == max_depth || !rewriter_.used_once(value) || rewriter_.shape(value) != shape) {
      return std::nullopt;
    }
    if (const auto product = rewriter_.match<ops::MatMul>(value)) {
      const bool plain =
          product->inputs.size() == 2 && is_float(rewriter_.type(product->inputs[0]).dtype);
      return plain ? std::optional(Scores{value, shape}) : std::nullopt;
    }
    if (const auto reshape = rewriter_.match<ops::Reshape>(value)) {
      const Shape& before = rewriter_.shape(reshape->inputs[0]);
      return same_matrices(before, shape) ? scores(reshape->inputs[0], before, depth + 1)
                                          : std::nullopt;
    }
    if (const auto affine = match_affine(rewriter_, value); affine && affine->shift == 0) {
      if (affine->factor <= 0) return std::nullopt;
      return scaled(scores(affine->x, shape, depth + 1), affine->factor);
    }
    if (const auto terms = match_binary(rewriter_, value, BinaryFn::add)) {
      return sum(*terms, shape, depth);
    }
    const auto select = rewriter_.match<ops::Select>(value);
    return select ? choice({select->inputs.begin(), select->inputs.end()}, shape, depth)
                  : std::nullopt;
  }

  Rewriter& rewriter_;
};

}  // namespace

std::optional<Value> recognize_attention(Rewriter& rewriter, const Node& node) {
  const Graph& graph = rewriter.graph();
  // Constant values are weights, which a backend packs once for a MatMul.
  if (node.inputs.size() != 2 || graph.constant(node.inputs[1]) ||
      !is_float(graph.type(node.inputs[0]).dtype)) {
    return std::nullopt;
  }
  return Matcher(rewriter).attention(node);
}

}  // namespace ulna::passes
