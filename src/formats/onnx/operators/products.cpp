// Products of matrices, and the determinant.
#include "formats/onnx/operators/products.h"

#include <cmath>

#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

constexpr int64_t max_determinant_order = 256;

/// The MatMul primitive, extended to the wide integers that it does not take.
Value multiply(Builder& builder, const ops::MatMul& product, Value a, Value b) {
  const TensorType& type = builder.type(a);
  if (!is_integer(type.dtype) || size_of(type.dtype) < 4) return builder.add(product, {a, b});
  if (!product.transpose_b) b = swap_last_axes(builder, b);
  require(type.shape.back() == builder.shape(b).back(), "the inner lengths are {} and {}",
          type.shape.back(), builder.shape(b).back());
  const Value terms = binary(builder, mul, builder.reshape(a, with_unit_axis(type.shape, -2)),
                             builder.reshape(b, with_unit_axis(builder.shape(b), -3)));
  const Dims last = {builder.shape(terms).rank() - 1};
  return builder.reshape(reduce(builder, ops::ReduceFn::sum, terms, last),
                         without_axes(builder.shape(terms), last));
}

Results plain_matmul(const Operation& op) {
  return {like_input(op, matmul(op.builder, wide_input(op, 0), wide_input(op, 1)))};
}

Results gemm(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(0), 2, "A");
  require_rank(op.shape(1), 2, "B");
  Value a = wide_input(op, 0);
  if (op.attributes.flag("transA")) a = swap_last_axes(builder, a);
  Value y = multiply(builder, {op.attributes.flag("transB")}, a, wide_input(op, 1));
  const float alpha = op.attributes.real("alpha", 1);
  const float beta = op.attributes.real("beta", 1);
  require(is_float(op.dtype(0)) || (std::trunc(alpha) == alpha && std::trunc(beta) == beta),
          "alpha and beta must be whole numbers for {}, but they are {} and {}", op.dtype(0), alpha,
          beta);
  y = scaled(builder, y, alpha);
  if (op.has_input(2) && beta != 0) y = plus(builder, y, scaled(builder, wide_input(op, 2), beta));
  return {like_input(op, y)};
}

/// A tensor with one character for each axis, as in Einsum's equation.
struct Term {
  Value value;
  std::string labels;
};

/// Replaces an ellipsis with `count` digits that end at 7, so that ellipses align as NumPy's
/// broadcasting does.
std::string spell_out(std::string labels, int64_t count) {
  const size_t at = labels.find("...");
  const bool fits = count >= 0 && count <= max_rank;
  if (at != std::string::npos && fits) {
    labels.replace(at, 3, std::string("01234567"), max_rank - count);
  }
  return labels;
}

/// Takes the diagonal of axes that share a label, and drops axes of length one.
Term without_repeats(Builder& builder, const Term& term) {
  const Shape& shape = builder.shape(term.value);
  const Dims strides = dense_strides(shape);
  ops::Copy view;
  std::string labels;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const char label = term.labels[axis];
    const auto first = static_cast<int>(term.labels.find(label));
    require(shape[first] == shape[axis], "the axes labelled {} of {} differ in length", label,
            shape);
    if (shape[axis] == 1) continue;
    if (first == axis) {
      labels += label;
      view.shape.push_back(shape[axis]);
      view.strides.push_back(0);
    }
    view.strides[static_cast<int>(labels.find(label))] += strides[axis];
  }
  const bool reshapes = view.shape.product() == shape.product();
  return {reshapes ? builder.reshape(term.value, view.shape) : builder.add(view, {term.value}),
          labels};
}

/// The labels of `labels` that are in `set`, or with `wanted` false that are not.
std::string filter(std::string labels, const std::string& set, bool wanted = true) {
  std::erase_if(labels, [&](char c) { return (set.find(c) != std::string::npos) != wanted; });
  return labels;
}

/// Puts the axes in the order of `labels`, and sums those that it leaves out.
Value arrange(Builder& builder, const Term& term, const std::string& labels) {
  Dims order;
  for (const char label : labels + filter(term.labels, labels, false)) {
    order.push_back(static_cast<int64_t>(term.labels.find(label)));
  }
  const Value arranged = builder.transpose(term.value, order);
  const Dims summed = axis_range(static_cast<int>(labels.size()), order.rank());
  if (summed.empty()) return arranged;
  return builder.reshape(reduce(builder, ops::ReduceFn::sum, arranged, summed),
                         without_axes(builder.shape(arranged), summed));
}

/// The length of each label, by its character.
class Lengths {
 public:
  void learn(const std::string& labels, const Shape& shape) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      std::optional<int64_t>& known = lengths_.at(labels[axis]);
      require(known.value_or(1) == 1 || shape[axis] == 1 || known == shape[axis],
              "axes with one label have the lengths {} and {}", known.value_or(1), shape[axis]);
      if (known.value_or(1) == 1) known = shape[axis];
    }
  }
  Shape of(const std::string& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(lengths_.at(label).value_or(1));
    return shape;
  }

 private:
  std::array<std::optional<int64_t>, 128> lengths_;
};

/// Multiplies two terms, and sums over the labels that are not `needed` later.
Term contract(Builder& builder, const Term& a, const Term& b, const std::string& needed,
              const Lengths& lengths) {
  const std::string shared = filter(a.labels, b.labels);
  const std::string batch = filter(shared, needed);
  const std::string depth = filter(shared, needed, false);
  const std::string rows = filter(filter(a.labels, shared, false), needed);
  const std::string columns = filter(filter(b.labels, shared, false), needed);
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    Shape shape = {lengths.of(down).product(), lengths.of(across).product()};
    if (!batch.empty()) shape.insert(0, lengths.of(batch).product());
    return builder.reshape(arrange(builder, term, batch + down + across), shape);
  };
  const Value left = matrices(a, rows, depth);
  const Value product = multiply(builder, {}, left, matrices(b, depth, columns));
  const std::string labels = batch + rows + columns;
  return {builder.reshape(product, lengths.of(labels)), labels};
}

/// The output that an equation with no arrow implies: the ellipsis, and the letters used once.
std::string implied_output(const std::string& inputs) {
  std::string output = "...";
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(inputs, letter) == 1) output += letter;
  }
  return output;
}

Results einsum(const Operation& op) {
  Builder& builder = op.builder;
  std::string equation(op.attributes.text("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow);
  const std::string written =
      arrow == std::string::npos ? implied_output(rest) : equation.substr(arrow + 2);
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  require(std::ranges::all_of(rest + written,
                              [&](char c) { return is_letter(c) || c == '.' || c == ','; }) &&
              std::ranges::count(rest, ',') + 1 == static_cast<int64_t>(op.input_count()),
          "the equation must have a term of letters for each of the {} inputs", op.input_count());

  std::vector<Term> terms;
  Lengths lengths;
  std::string all;
  int64_t broadcast_rank = 0;
  for (size_t i = 0; i < op.input_count(); ++i) {
    const std::string term = rest.substr(0, rest.find(','));
    rest.erase(0, term.size() + 1);
    const int64_t hidden = op.rank(i) - std::ranges::count_if(term, is_letter);
    const std::string labels = spell_out(term, hidden);
    require(std::ssize(labels) == op.rank(i) && labels.find('.') == std::string::npos,
            "the term \"{}\" does not suit {}", term, op.shape(i));
    broadcast_rank = std::max(broadcast_rank, hidden);
    lengths.learn(labels, op.shape(i));
    all += labels;
    terms.push_back(without_repeats(builder, {wide_input(op, i), labels}));
  }
  const std::string output = spell_out(written, broadcast_rank);
  for (const char label : output) {
    require(all.find(label) != std::string::npos && std::ranges::count(output, label) == 1,
            "the output \"{}\" must name axes of the inputs, each once", written);
  }

  Term result = terms.front();
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contract(builder, result, terms[i], needed, lengths);
  }
  const Value y = arrange(builder, result, filter(output, result.labels));
  return {like_input(op, builder.reshape(y, lengths.of(output)))};
}

/// Gaussian elimination with partial pivoting. Each step takes a row and a column away.
Results determinant(const Operation& op) {
  Builder& builder = op.builder;
  const Shape& shape = op.shape(0);
  const int rows = normalize_axis(-2, shape.rank());
  require(shape[rows] == shape.back() && shape.back() <= max_determinant_order,
          "the matrices must be square, with at most {} rows, but they are {}",
          max_determinant_order, shape);
  const int64_t batch = shape.product(0, rows);
  Value rest = builder.reshape(wide_input(op, 0), {batch, shape.back(), shape.back()});
  const ElementType element = builder.type(rest).element();
  const ops::Gather pick_rows = {.axis = 1, .batch_rank = 1};
  Value product = builder.broadcast(scalar(builder, element.dtype, 1), {batch, 1, 1});
  for (int64_t others = shape.back() - 1; others >= 0; --others) {
    const auto head = [&](Value x) { return builder.slice(x, 2, {0, 1}); };
    const auto tail = [&](Value x) { return builder.slice(x, 2, {1, others}); };
    const Value largest =
        builder.add(ops::ArgReduce{.axis = 1}, {unary(builder, ops::UnaryFn::abs, head(rest))});
    const Value chosen = builder.reshape(largest, {batch, 1});
    const Value row = builder.add(pick_rows, {rest, chosen});
    const Value pivot = head(row);
    // Moving the row to the top takes one swap for each row above it.
    const Value odd = builder.convert(binary(builder, floor_mod, largest, 2), element);
    const Value sign = binary(builder, add, scaled(builder, odd, -2), 1);
    product = binary(builder, mul, product, binary(builder, mul, pivot, sign));

    const Value counts = iota(builder, others);
    const Value skips =
        builder.convert(binary(builder, less_equal, chosen, counts), {DType::int32});
    rest = builder.add(pick_rows, {rest, binary(builder, add, counts, skips)});
    const Value divisor = where(builder, binary(builder, not_equal, pivot, 0), pivot, 1);
    const Value factors = binary(builder, div, head(rest), divisor);
    rest = binary(builder, sub, tail(rest), binary(builder, mul, factors, tail(row)));
  }
  return {like_input(op, builder.reshape(product, ops::axes_of(shape, 0, rows)))};
}

constexpr Operator operators[] = {
    {"Det", determinant, "Up to 256 rows."},
    {"Einsum", einsum},
    {"Gemm", gemm},
    {"MatMul", plain_matmul},
};

}  // namespace

Value matmul(Builder& builder, Value a, Value b, const ops::MatMul& product) {
  const bool is_row = builder.shape(a).rank() == 1;
  const bool is_column = builder.shape(b).rank() == 1;
  if (is_row) a = builder.reshape(a, with_unit_axis(builder.shape(a), 0));
  if (is_column) b = builder.reshape(b, with_unit_axis(builder.shape(b), 1));
  require(builder.shape(a).rank() > 0 && builder.shape(b).rank() > 0, "cannot multiply scalars");
  const Value y = multiply(builder, product, a, b);
  Shape shape = builder.shape(y);
  if (is_row) shape.erase(shape.rank() - 2);
  if (is_column) shape.erase(shape.rank() - 1);
  return builder.reshape(y, shape);
}

Family product_operators() { return {"Products", operators}; }

}  // namespace ulna::onnx
