// The composite primitives, and the rewrites that find them spelt out.
#include <numbers>

#include "unit/passes_fixture.h"

namespace ulna::test {
namespace {

using namespace ops;

class Recognize : public Passes {
 protected:
  Recognize() { tolerance = 1e-5; }

  using Passes::binary;
  Value binary(BinaryFn fn, Value a, double b) { return binary(fn, a, scalar(f32, b)); }
  Value plus(Value a, auto b) { return binary(BinaryFn::add, a, b); }
  Value times(Value a, auto b) { return binary(BinaryFn::mul, a, b); }
  Value over(Value a, auto b) { return binary(BinaryFn::div, a, b); }
  Value mean(Value x, const Dims& axes) { return add(Reduce{ReduceFn::mean, axes}, {x}); }

  bool finds(std::string_view primitive, const std::vector<Value>& outputs) const {
    return optimized(outputs).find(primitive) != std::string::npos;
  }
  /// Whether the rewrites leave one Unary of this function.
  bool becomes(UnaryFn fn, Value y) const {
    const Graph graph = rewritten({y});
    return graph.nodes().size() == 1 && graph.nodes()[0].op == Op(Unary{fn});
  }

  Value torch_norm(Value x, Value centre, const Dims& axes) {
    const Value variance = mean(binary(BinaryFn::pow, binary(BinaryFn::sub, x, centre), 2), axes);
    return over(binary(BinaryFn::sub, x, centre), unary(UnaryFn::sqrt, plus(variance, 0.01)));
  }
  Value attend(Value scores, Value v) { return add(MatMul{}, {add(Softmax{}, {scores}), v}); }
};

void expect_near(const Tensor& y, const Numbers& expected) {
  const Numbers values = stored(y);
  ASSERT_EQ(values.size(), expected.size());
  for (size_t i = 0; i < values.size(); ++i) EXPECT_NEAR(values[i], expected[i], 1e-6) << i;
}

TEST(Normalize, DividesByTheDeviationOrTheRootMeanSquare) {
  const std::vector inputs = {tensor(f32, {1, 2}, {1, 7}), vector(f32, {2, 3}),
                              vector(f32, {10, 20})};
  expect_near(Op(Normalize{true, 7})(inputs)[0], {8.5, 22.25});
  expect_near(Op(Normalize{false, 0})(std::span(inputs).first(1))[0], {0.2, 1.4});
  EXPECT_REFUSED(Op(Normalize{})(std::vector{inputs[0], vector(f32, {2})}), "as long as the last");
  EXPECT_REFUSED(Op(Normalize{})(std::vector{vector(i32, {2})}), "must be a float");
}

TEST(Attention, WeighsValuesByTheSoftmaxOfScores) {
  std::vector inputs = {tensor(f32, {2, 1}, {2, 0}), tensor(f32, {2, 1}, {std::log(3.0), 0}),
                        tensor(f32, {2, 2, 1}, {4, 8, 0, 4})};
  expect_near(Op(Attention{0.5F})(inputs)[0], {5, 6, 1, 2});
  inputs.push_back(tensor(f32, {2, 2}, {-INFINITY, 0, -INFINITY, -INFINITY}));
  expect_near(Op(Attention{0.5F, true})(inputs)[0], {8, 0, 4, 0});
  EXPECT_TRUE(std::isnan(stored(Op(Attention{})(inputs)[0])[1]));
  inputs[3] = ramp(f32, {3, 1, 2, 2});
  EXPECT_REFUSED(Op(Attention{})(inputs), "the mask must broadcast");
  inputs[2] = ramp(f32, {3, 1});
  EXPECT_REFUSED(Op(Attention{})(inputs), "as many");
  inputs[1] = ramp(f32, {3, 2});
  EXPECT_REFUSED(Op(Attention{})(inputs), "of one length");
}

TEST_F(Recognize, Powers) {
  const Value x = plus(unary(UnaryFn::abs, feed(f32, {20})), 0.5);
  const auto raised = [&](Value exponent) {
    const Graph graph = rewritten({binary(BinaryFn::pow, x, exponent)});
    return graph.nodes().back().op == Op(Binary{BinaryFn::pow});
  };
  for (const double cheap : {1.0, 2.0, 3.0, 0.5, 0.75, -0.5, -1.0})
    EXPECT_FALSE(raised(scalar(f32, cheap)));
  EXPECT_TRUE(raised(scalar(f32, 2.5)));
  EXPECT_TRUE(raised(constant(tensor(f32, {1, 1}, {2}))));
  EXPECT_TRUE(raised(feed(f32, {})));
}

TEST_F(Recognize, Activations) {
  const Value x = feed(f32, {40});
  const Value y = feed(f32, {40});
  const auto sigmoid = [&](Value a) { return unary(UnaryFn::sigmoid, a); };
  EXPECT_TRUE(becomes(UnaryFn::silu, times(sigmoid(x), x)));
  EXPECT_EQ(optimized({times(sigmoid(y), x)}), "Unary Binary");
  EXPECT_EQ(optimized({times(sigmoid(times(x, 1.702)), x)}), "Binary Unary Binary");

  const auto gate = [&](double divisor, double shift) {
    return plus(unary(UnaryFn::erf, over(x, divisor)), shift);
  };
  const Value erf_gate = gate(std::numbers::sqrt2, 1);
  EXPECT_TRUE(becomes(UnaryFn::gelu, times(times(x, erf_gate), 0.5)));
  EXPECT_TRUE(becomes(UnaryFn::gelu, times(times(x, 0.5), erf_gate)));
  EXPECT_TRUE(becomes(UnaryFn::gelu, times(over(erf_gate, 2), x)));
  EXPECT_FALSE(becomes(UnaryFn::gelu, times(x, erf_gate)));
  EXPECT_FALSE(becomes(UnaryFn::gelu, times(times(x, gate(1.414, 1)), 0.5)));
  EXPECT_FALSE(becomes(UnaryFn::gelu, times(times(x, gate(std::numbers::sqrt2, 2)), 0.5)));
  EXPECT_FALSE(becomes(UnaryFn::gelu, times(plus(times(x, 0.5), 1), erf_gate)));

  const auto tanh_form = [&](Value cubic) {
    return times(times(x, 0.5), plus(unary(UnaryFn::tanh, times(cubic, 0.7978845608)), 1));
  };
  const auto with_power = [&](double power) {
    return tanh_form(plus(x, times(binary(BinaryFn::pow, x, power), 0.044715)));
  };
  EXPECT_TRUE(becomes(UnaryFn::gelu_tanh, with_power(3)));
  EXPECT_TRUE(
      becomes(UnaryFn::gelu_tanh, tanh_form(times(x, plus(times(times(x, 0.044715), x), 1)))));
  EXPECT_FALSE(becomes(UnaryFn::gelu_tanh, with_power(2)));

  EXPECT_TRUE(becomes(UnaryFn::hard_swish, over(times(x, clamp(plus(x, 3), 0, 6)), 6)));
  EXPECT_TRUE(becomes(UnaryFn::hard_swish, times(x, clamp(plus(times(x, 1.0 / 6), 0.5), 0, 1))));
  EXPECT_FALSE(becomes(UnaryFn::hard_swish, times(x, clamp(plus(times(x, 0.2), 0.5), 0, 1))));
  EXPECT_FALSE(becomes(UnaryFn::hard_swish, over(times(x, clamp(plus(x, 3), 0, 5)), 6)));
  EXPECT_FALSE(becomes(UnaryFn::hard_swish, over(times(x, clamp(plus(x, 3), 1, 6)), 6)));
}

TEST_F(Recognize, LayerNormAsTorchSpellsIt) {
  const Value x = feed(f32, {4, 4, 4});
  const Value y = torch_norm(x, mean(x, {2}), {2});
  EXPECT_EQ(optimized({plus(times(y, weights(f32, {4})), weights(f32, {4}))}), "Normalize");
  EXPECT_EQ(optimized({torch_norm(x, mean(x, {1, 2}), {1, 2})}), "Reshape Normalize Reshape");
  EXPECT_FALSE(finds("Normalize", {torch_norm(x, mean(x, {1}), {1})}));
  // With the wrong centre, what is left is an RMS norm of the difference.
  for (const Value centre : {mean(x, {1}), mean(x, {1, 2}), mean(feed(f32, {4, 4, 4}), {2}),
                             reshape(mean(x, {2}), {4, 4})}) {
    const Graph graph = rewritten({torch_norm(x, centre, {2})});
    EXPECT_EQ(graph.nodes().back().op, Op(Normalize{false, 0.01F}));
  }
}

TEST_F(Recognize, LayerNormOverChannelsOnceTheyAreLast) {
  const Value x = transpose(feed(f32, {1, 2, 3, 4}), {0, 3, 1, 2});
  const Value y = times(torch_norm(x, mean(x, {1}), {1}), weights(f32, {4, 1, 1}));
  EXPECT_EQ(optimized({transpose(y, {0, 2, 3, 1})}), "Normalize");
}

TEST_F(Recognize, LayerNormAsKerasSpellsIt) {
  const Value x = feed(f32, {1, 4, 4});
  const Value centre = mean(x, {2});
  const auto root = [&](Value variance) { return unary(UnaryFn::rsqrt, plus(variance, 0.01)); };
  const Value inverse = root(mean(binary(BinaryFn::squared_difference, x, centre), {2}));
  const Value scaled = times(inverse, weights(f32, {4}));
  const Value bias = weights(f32, {4});
  EXPECT_EQ(optimized({plus(times(x, scaled), binary(BinaryFn::sub, bias, times(centre, scaled)))}),
            "Normalize");
  EXPECT_EQ(
      optimized({plus(times(x, scaled), plus(times(unary(UnaryFn::neg, centre), scaled), bias))}),
      "Normalize");
  EXPECT_EQ(optimized({binary(BinaryFn::sub, times(x, inverse), times(inverse, centre))}),
            "Normalize");
  const Value moments = binary(BinaryFn::sub, mean(times(x, x), {2}), times(centre, centre));
  EXPECT_EQ(
      optimized({times(binary(BinaryFn::sub, x, centre), root(binary(BinaryFn::max, moments, 0)))}),
      "Normalize");

  const Value deviation = binary(BinaryFn::sub, x, centre);
  const auto corrected = [&](Value drift) {
    const Value squares = mean(binary(BinaryFn::squared_difference, x, centre), {2});
    const Value variance = binary(BinaryFn::sub, squares, times(drift, drift));
    return times(deviation, root(clamp(variance, 0, INFINITY)));
  };
  EXPECT_EQ(optimized({corrected(mean(deviation, {2}))}), "Normalize");
  EXPECT_FALSE(finds("Normalize", {corrected(centre)}));

  const Value shift =
      binary(BinaryFn::sub, scalar(f32, 0), times(reshape(inverse, {4}), reshape(centre, {4})));
  EXPECT_EQ(optimized({plus(times(x, inverse), reshape(shift, {4, 1}))}), "Normalize");
  EXPECT_FALSE(finds("Normalize", {plus(times(x, inverse), shift)}));
  EXPECT_FALSE(finds("Normalize", {plus(times(x, inverse), times(inverse, centre))}));
  EXPECT_FALSE(
      finds("Normalize", {binary(BinaryFn::sub, times(x, scaled), times(inverse, centre))}));
  const Value by_row = times(inverse, weights(f32, {4, 1}));
  EXPECT_FALSE(
      finds("Normalize", {binary(BinaryFn::sub, times(x, by_row), times(by_row, centre))}));
}

TEST_F(Recognize, RmsNorm) {
  const Value x = feed(f32, {4, 4});
  const Value root = unary(UnaryFn::sqrt, plus(mean(binary(BinaryFn::pow, x, 2), {1}), 0.01));
  const Value inverse = over(scalar(f32, 1), root);
  EXPECT_EQ(optimized({times(weights(f32, {4}), times(x, inverse))}), "Normalize");
  EXPECT_FALSE(finds("Normalize", {times(x, over(scalar(f32, 2), root))}));
  EXPECT_FALSE(finds("Normalize", {times(feed(f32, {4, 4}), inverse)}));
  EXPECT_FALSE(finds("Normalize", {over(x, reshape(root, {4}))}));
}

TEST_F(Recognize, AttentionWithTheScaleAnywhere) {
  const Value q = feed(f32, {2, 3, 4, 5});
  const Value k = feed(f32, {2, 3, 6, 5});
  const Value v = feed(f32, {2, 3, 6, 2});
  const auto product = [&](Value a, Value b) {
    return add(MatMul{}, {a, transpose(b, {0, 1, 3, 2})});
  };
  const Value mask = feed(f32, {2, 1, 1, 6});
  EXPECT_EQ(optimized({attend(product(times(q, 0.5), times(k, 0.25)), v)}), "Attention");
  EXPECT_EQ(optimized({attend(plus(mask, over(product(q, k), 3)), v)}), "Attention");
  EXPECT_EQ(optimized({attend(over(plus(product(q, k), mask), 3), v)}), "Binary Attention");

  const Value allowed = binary(BinaryFn::less, feed(f32, {4, 6}), 0);
  const auto chosen = [&](double fill) {
    return attend(plus(add(Select{}, {allowed, product(q, k), scalar(f32, fill)}), mask), v);
  };
  EXPECT_EQ(optimized({chosen(-3e38)}), "Binary Select Binary Attention");
  EXPECT_EQ(optimized({chosen(-10)}), "Binary Select Binary Attention");

  const Value closed = constant(tensor(f32, {4, 1}, {0, -INFINITY, 0, 0}));
  const Value w = add(Softmax{0.5F}, {plus(product(q, k), closed)});
  const auto guarded = [&](double fill) {
    return add(MatMul{},
               {add(Select{}, {binary(BinaryFn::not_equal, w, w), scalar(f32, fill), w}), v});
  };
  EXPECT_EQ(optimized({guarded(0)}), "Attention");
  EXPECT_FALSE(finds("Attention", {guarded(1)}));
  EXPECT_FALSE(finds("Attention", {guarded(0), w}));
}

TEST_F(Recognize, AttentionWithRegroupedHeads) {
  const Value scores = add(MatMul{true}, {feed(f32, {6, 4, 5}), feed(f32, {6, 4, 5})});
  const Value v = feed(f32, {6, 4, 2});
  const auto through = [&](const Shape& shape) {
    const Value masked = plus(reshape(scores, shape), feed(f32, {2, 1, 1, 1}));
    return add(MatMul{}, {reshape(add(Softmax{}, {masked}), {6, 4, 4}), v});
  };
  EXPECT_EQ(optimized({through({2, 3, 4, 4})}), "Reshape Reshape Reshape Attention Reshape");
  EXPECT_FALSE(finds("Attention", {through({2, 3, 2, 8})}));
}

TEST_F(Recognize, AttentionNearMisses) {
  const Value q = feed(f32, {3, 4, 5});
  const Value v = feed(f32, {3, 4, 2});
  const Value scores = add(MatMul{true}, {q, q});
  const Value w = add(Softmax{}, {scores});
  EXPECT_EQ(optimized({add(MatMul{}, {w, v})}), "Attention");
  EXPECT_FALSE(finds("Attention", {add(MatMul{}, {w, v}), w}));
  EXPECT_FALSE(finds("Attention", {add(MatMul{}, {w, v}), scores}));
  EXPECT_FALSE(finds("Attention", {add(MatMul{}, {w, v, weights(f32, {2})})}));
  EXPECT_FALSE(finds("Attention", {add(MatMul{}, {add(Softmax{1, true}, {scores}), v})}));
  EXPECT_FALSE(finds("Attention", {attend(add(MatMul{true}, {q, q, weights(f32, {4})}), v)}));
  EXPECT_FALSE(finds("Attention", {attend(plus(scores, feed(f32, {2, 1, 1, 4})), v)}));
  EXPECT_FALSE(finds("Attention", {attend(times(scores, feed(f32, {4})), v)}));
  EXPECT_FALSE(finds("Attention", {attend(transpose(scores, {0, 2, 1}), v)}));
}

}  // namespace
}  // namespace ulna::test
