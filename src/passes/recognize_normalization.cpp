// A normalisation divides each row of x by a statistic of that row. Exporters reshape the tensors
// freely on the way, so values are compared by what they are a Reshape of, and each broadcast is
// checked to pair rows with their own statistics.
#include <cmath>

#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

/// The mean square of each row of x, or of x less its mean, plus epsilon.
struct Variance {
  Value x;
  ops::Normalize op;
};

/// scale / sqrt(variance).
struct Multiplier {
  Variance variance;
  std::optional<Value> scale{};
};

class Matcher {
 public:
  Matcher(Rewriter& rewriter, Value result)
      : rewriter_(rewriter), result_(result), elements_(rewriter.type(result).elements()) {}

  /// (x - mean) / sqrt(variance), or x / sqrt(mean square).
  std::optional<Value> quotient(Operands operands) {
    const std::optional<Value> radicand = unary(operands.b, UnaryFn::sqrt);
    const std::optional<Variance> found = radicand ? variance(*radicand) : std::nullopt;
    return found ? divided(operands, {*found}) : std::nullopt;
  }

  /// The same, as a product.
  std::optional<Value> product(Operands operands) {
    const std::optional<Multiplier> found = multiplier(operands.b);
    return found ? divided(operands, *found) : std::nullopt;
  }

  /// x * multiplier + (bias - mean * multiplier), as Keras has it.
  std::optional<Value> sum(Operands terms, bool subtracts) {
    const std::optional<Operands> factors = binary(terms.a, BinaryFn::mul);
    if (!factors || !is_whole(terms.a)) return std::nullopt;
    for (const auto [x, factor] : {*factors, factors->swapped()}) {
      const std::optional<Multiplier> found = multiplier(factor);
      if (!found || !found->variance.op.subtract_mean || source(x) != found->variance.x ||
          !follows_rows(factor, source(terms.a)) || !follows_rows(terms.b, result_)) {
        continue;
      }
      Value term = terms.b;
      std::optional<Value> bias;
      if (!subtracts) bias = take_bias(term, subtracts);
      if (is_mean_times(term, subtracts, source(x), factor)) return build(*found, bias);
    }
    return std::nullopt;
  }

 private:
  Value source(Value value) const { return before_reshapes(rewriter_, value); }
  int64_t count(Value value) const { return rewriter_.type(value).elements(); }
  bool is_whole(Value value) const { return count(value) == elements_; }
  int64_t row_length() const { return elements_ / rows_; }
  std::optional<double> scalar(Value value) const { return scalar_of(rewriter_.graph(), value); }
  std::optional<Value> unary(Value value, UnaryFn fn) const {
    return match_unary(rewriter_, source(value), fn);
  }
  std::optional<Operands> binary(Value value, BinaryFn fn) const {
    return match_binary(rewriter_, source(value), fn);
  }

  /// Whether `part` has one value for each run of elements of `whole`, and so a prefix of its axes.
  bool is_prefix(Value part, Value whole) const {
    const Shape& full = rewriter_.shape(whole);
    const Shape shape = with_rank(rewriter_.shape(part), full.rank());
    const auto same = static_cast<int>(std::ranges::mismatch(shape, full).in1 - shape.begin());
    return shape.product(same, shape.rank()) == 1;
  }

  /// Whether the node that makes `result` reads row r of `operand` for its own row r.
  bool follows_rows(Value operand, Value result) const {
    const auto has_rows = [&](Value value) { return count(value) == rows_ || is_whole(value); };
    return has_rows(operand) && has_rows(result) && is_prefix(operand, result);
  }

  /// Whether it is a constant that the node which makes `result` applies alike to every row.
  bool is_parameter(Value operand, Value result) const {
    if (!rewriter_.graph().constant(operand)) return false;
    return count(operand) == 1 || (is_whole(result) && count(operand) == row_length() &&
                                   rewriter_.shape(operand).back() == row_length());
  }

  /// What `value` holds the mean of each row of.
  std::optional<Value> averaged(Value value) const {
    const auto reduce = rewriter_.match<ops::Reduce>(source(value));
    if (!reduce || reduce->op.fn != ops::ReduceFn::mean || count(value) != rows_) {
      return std::nullopt;
    }
    const Value x = reduce->inputs[0];
    return is_whole(x) && is_prefix(source(value), x) ? std::optional(source(x)) : std::nullopt;
  }

  /// The x of fn(x, mean of x).
  std::optional<Value> centred(Value value, BinaryFn fn) const {
    const std::optional<Operands> operands = binary(value, fn);
    if (!operands || !follows_rows(operands->b, source(value))) return std::nullopt;
    const Value x = source(operands->a);
    return averaged(operands->b) == x ? std::optional(x) : std::nullopt;
  }

  std::optional<Value> squared(Value value) const {
    const std::optional<Operands> factors = binary(value, BinaryFn::mul);
    return factors && factors->a == factors->b ? std::optional(source(factors->a)) : std::nullopt;
  }

  /// The x of mean(y * y) - mean(y) * mean(y), where y is x or x less its mean. Exporters often
  /// keep it from going below zero.
  std::optional<Value> difference_of_moments(Value value) const {
    const auto floor = binary(value, BinaryFn::max);
    if (floor && scalar(floor->b) == 0) value = floor->a;
    if (floor && scalar(floor->a) == 0) value = floor->b;
    const auto clamp = rewriter_.match<ops::Unary>(source(value));
    if (clamp && clamp->op == ops::Unary{UnaryFn::clamp, 0, INFINITY}) value = clamp->inputs[0];
    const std::optional<Operands> moments = binary(value, BinaryFn::sub);
    if (!moments) return std::nullopt;
    const std::optional<Value> squares = averaged(moments->a);
    const std::optional<Value> mean = squared(moments->b);
    const std::optional<Value> y = mean ? averaged(*mean) : std::nullopt;
    if (!squares || !y) return std::nullopt;
    const std::optional<Value> x = centred(*y, BinaryFn::sub);
    const bool squares_y =
        squared(*squares) == y || (x && centred(*squares, BinaryFn::squared_difference) == x);
    return squares_y ? std::optional(x.value_or(*y)) : std::nullopt;
  }

  /// It also settles how many rows there are.
  std::optional<Variance> variance(Value value) {
    rows_ = count(value);
    if (rows_ == elements_) return std::nullopt;
    float epsilon = 0;
    if (const auto sum = match_affine(rewriter_, source(value)); sum && sum->factor == 1) {
      epsilon = static_cast<float>(sum->shift);
      value = sum->x;
    }
    if (const auto x = difference_of_moments(value)) return Variance{*x, {true, epsilon}};
    const std::optional<Value> squares = averaged(value);
    if (!squares) return std::nullopt;
    if (const auto x = centred(*squares, BinaryFn::squared_difference)) {
      return Variance{*x, {true, epsilon}};
    }
    const std::optional<Value> deviation = squared(*squares);
    if (!deviation) return std::nullopt;
    const std::optional<Value> x = centred(*deviation, BinaryFn::sub);
    return Variance{x.value_or(*deviation), {x.has_value(), epsilon}};
  }

  std::optional<Variance> inverse_root(Value value) {
    std::optional<Value> radicand = unary(value, UnaryFn::rsqrt);
    if (const auto ratio = binary(value, BinaryFn::div); ratio && scalar(ratio->a) == 1) {
      radicand = unary(ratio->b, UnaryFn::sqrt);
    }
    return radicand ? variance(*radicand) : std::nullopt;
  }

  std::optional<Multiplier> multiplier(Value value) {
    if (const std::optional<Variance> found = inverse_root(value)) return Multiplier{*found};
    const std::optional<Operands> factors = binary(value, BinaryFn::mul);
    if (!factors) return std::nullopt;
    const auto [root, scale] =
        rewriter_.graph().constant(factors->a) ? factors->swapped() : *factors;
    const std::optional<Variance> found = inverse_root(root);
    if (!found || !follows_rows(root, source(value)) || !is_parameter(scale, source(value))) {
      return std::nullopt;
    }
    return Multiplier{*found, scale};
  }

  std::optional<Value> divided(Operands operands, const Multiplier& found) {
    const Variance& spread = found.variance;
    const std::optional<Value> x =
        spread.op.subtract_mean ? centred(operands.a, BinaryFn::sub) : source(operands.a);
    if (x != spread.x || !follows_rows(operands.b, result_)) return std::nullopt;
    return build(found, std::nullopt);
  }

  /// Takes bias + t or bias - t apart, and leaves t in `term`.
  std::optional<Value> take_bias(Value& term, bool& subtracts) const {
    const Value whole = source(term);
    const auto node = rewriter_.match<ops::Binary>(whole);
    if (!node || node->op.fn > BinaryFn::sub) return std::nullopt;
    Operands operands{node->inputs[0], node->inputs[1]};
    if (node->op.fn == BinaryFn::add && is_parameter(operands.b, whole)) {
      operands = operands.swapped();
    }
    if (!is_parameter(operands.a, whole) || !follows_rows(operands.b, whole)) return std::nullopt;
    term = operands.b;
    subtracts = node->op.fn == BinaryFn::sub;
    return operands.a;
  }

  /// Whether adding `term`, or subtracting it, takes away the mean of x times `factor`.
  bool is_mean_times(Value term, bool subtracts, Value x, Value factor) const {
    const auto without_sign = [&](Value value) {
      const std::optional<Value> negated = unary(value, UnaryFn::neg);
      if (negated) subtracts = !subtracts;
      return negated.value_or(value);
    };
    term = source(without_sign(term));
    std::optional<Operands> factors = binary(term, BinaryFn::mul);
    if (!factors) return false;
    if (source(factors->a) == source(factor)) factors = factors->swapped();
    return source(factors->b) == source(factor) && follows_rows(factors->a, term) &&
           follows_rows(factors->b, term) && averaged(without_sign(factors->a)) == x && subtracts;
  }

  /// The scale and bias follow as nodes, which fold_affine then takes in.
  Value build(const Multiplier& found, std::optional<Value> bias) {
    const Shape& shape = rewriter_.shape(result_);
    const Shape rows = shape.back() == row_length() ? shape : Shape{rows_, row_length()};
    Value y = rewriter_.add(found.variance.op, {rewriter_.reshape(found.variance.x, rows)});
    if (found.scale) {
      y = rewriter_.add(ops::Binary{BinaryFn::mul}, {y, rewriter_.reshape(*found.scale, {-1})});
    }
    if (bias && scalar(*bias) != 0) {
      y = rewriter_.add(ops::Binary{BinaryFn::add}, {y, rewriter_.reshape(*bias, {-1})});
    }
    return rewriter_.reshape(y, shape);
  }

  Rewriter& rewriter_;
  Value result_;
  int64_t elements_;
  int64_t rows_ = 1;
};

}  // namespace

std::optional<Value> recognize_normalization(Rewriter& rewriter, const Node& node) {
  const Graph& graph = rewriter.graph();
  const Operands operands{node.inputs[0], node.inputs[1]};
  if (!is_float(graph.type(node.output()).dtype) || graph.constant(operands.a) ||
      graph.constant(operands.b)) {
    return std::nullopt;
  }
  Matcher matcher(rewriter, node.output());
  switch (node.op.as<ops::Binary>()->fn) {
    case BinaryFn::div: return matcher.quotient(operands);
    case BinaryFn::sub: return matcher.sum(operands, true);
    case BinaryFn::mul: {
      const std::optional<Value> found = matcher.product(operands);
      return found ? found : matcher.product(operands.swapped());
    }
    case BinaryFn::add: {
      const std::optional<Value> found = matcher.sum(operands, false);
      return found ? found : matcher.sum(operands.swapped(), false);
    }
    default: return std::nullopt;
  }
}

}  // namespace ulna::passes
