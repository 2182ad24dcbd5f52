// Folding of quantising and dequantising Converts. Results may move by a step, as ties round.
#include "unit/passes_fixture.h"

namespace ulna::test {
namespace {

using namespace ops;

const ElementType in = qu8(0.02F, 120);
const ElementType out = qu8(0.05F, 100);

class Qdq : public Passes {
 protected:
  Qdq() { tolerance = 1; }

  // As in ONNX, the integers between the two are plain.
  Value q(Value x, const ElementType& to) { return relabel(convert(x, to), {}); }
  Value dq(Value x, const Quantization& from) { return convert(relabel(x, from), f32); }
  Value real(const ElementType& element, const Shape& shape) {
    return convert(feed(element, shape), f32);
  }
  Value real_weights(const Shape& shape, int axis, DType dtype = DType::int8) {
    std::vector<float> scales(shape[axis]);
    for (float& scale : scales) scale = static_cast<float>(random.real(0.002, 0.006));
    return dq(weights({dtype}, shape), {scales, std::vector<int32_t>(scales.size(), 1), axis});
  }
  Value conv_nchw(Value x, Value w, std::optional<Value> bias = {}) {
    std::vector<Value> inputs = {transpose(x, {0, 2, 3, 1}), transpose(w, {0, 2, 3, 1})};
    if (bias) inputs.push_back(*bias);
    return transpose(add(Conv{}, inputs), {0, 3, 1, 2});
  }

  bool stays_integer(const std::vector<Value>& outputs) const {
    const Graph graph = rewritten(outputs);
    return std::ranges::none_of(
        graph.nodes(), [&](const Node& node) { return is_float(graph.type(node.output()).dtype); });
  }
};

TEST_F(Qdq, ConvolutionsWithTransposesAndClampsInTheWay) {
  // Large weights are folded lazily, and small ones at once.
  for (const int64_t channels : {2, 40}) {
    const Value x = transpose(real(in, {1, 4, 4, channels}), {0, 3, 1, 2});
    const Value padded = add(Pad{{0, 0, 1, 1}, {0, 0, 1, 1}}, {x, scalar(f32, 0)});
    const Value bias = dq(constant(vector(i32, {300, -2000, 7, 0})), {1e-4F, 0});
    const Value y = clamp(conv_nchw(padded, real_weights({4, channels, 3, 3}, 0), bias), 0, 6);
    EXPECT_EQ(optimized({transpose(convert(y, out), {0, 2, 3, 1})}), "Conv Unary");
  }
}

TEST_F(Qdq, RelabelsBetweenLayersCancel) {
  const Value x = real(in, {2, 6});
  const Value y = q(add(MatMul{}, {x, real_weights({6, 5}, 1)}), out);
  const Value z = add(MatMul{true}, {dq(y, out.quantization), real_weights({3, 5}, 0)});
  EXPECT_EQ(optimized({convert(binary(BinaryFn::add, weights(f32, {3}), z), out)}),
            "MatMul MatMul");
}

TEST_F(Qdq, TransposedConvolutionWithFlippedWeights) {
  const Value w = slice(transpose(real_weights({3, 4, 2, 2}, 1), {1, 2, 3, 0}), 1, {1, 2, -1});
  EXPECT_EQ(optimized({convert(add(ConvTranspose{}, {real(in, {1, 3, 3, 3}), w}), out)}),
            "ConvTranspose");
}

TEST_F(Qdq, AProductWithAFloatResultStillSumsIntegers) {
  tolerance = 1e-5;
  const Value y = add(MatMul{}, {real(in, {2, 6}), real(q8(0.01F, 3), {6, 4}), weights(f32, {4})});
  EXPECT_EQ(optimized({y}), "MatMul Binary");
}

TEST_F(Qdq, WeightNearMisses) {
  const Value x = real(in, {2, 4});
  const auto folds = [&](Value w) { return stays_integer({convert(add(MatMul{}, {x, w}), out)}); };
  EXPECT_TRUE(folds(real_weights({4, 4}, 1)));
  EXPECT_TRUE(folds(transpose(real_weights({4, 4}, 0), {1, 0})));
  EXPECT_TRUE(folds(reshape(real_weights({2, 2, 4}, 2), {4, 4})));
  EXPECT_FALSE(folds(real_weights({4, 4}, 0)));
  EXPECT_FALSE(folds(transpose(real_weights({4, 4}, 1), {1, 0})));
  EXPECT_FALSE(folds(slice(real_weights({4, 4}, 1), 1, {3, 4, -1})));
  EXPECT_FALSE(folds(reshape(slice(reshape(real_weights({5, 4}, 1), {20}), 0, {1, 16}), {4, 4})));
  EXPECT_FALSE(folds(reshape(real_weights({2, 8}, 1), {4, 4})));
  EXPECT_FALSE(folds(real_weights({4, 4}, 1, DType::int16)));
  EXPECT_FALSE(folds(unary(UnaryFn::abs, real_weights({4, 4}, 1))));
  EXPECT_FALSE(folds(convert(weights({DType::int8}, {4, 4}), f32)));
  EXPECT_FALSE(folds(weights(f32, {4, 4})));
}

TEST_F(Qdq, BiasNearMisses) {
  const Value y = add(MatMul{}, {real(in, {2, 4}), real_weights({4, 2}, 1)});
  const auto folds = [&](Value bias, const ElementType& to) {
    return stays_integer({convert(binary(BinaryFn::add, y, bias), to)});
  };
  const Value fine = constant(vector(f32, {0.123456, -1}));
  EXPECT_TRUE(folds(fine, out));
  EXPECT_TRUE(folds(scalar(f32, 0.7), out));
  EXPECT_FALSE(folds(fine, qu8(1e-7F, 0)));
  EXPECT_FALSE(folds(constant(vector(f32, {1e9, 0})), out));
  EXPECT_FALSE(folds(constant(vector(f32, {NAN, 0})), out));
  EXPECT_FALSE(folds(weights(f32, {2, 1}), out));
  EXPECT_FALSE(folds(feed(f32, {2}), out));
}

TEST_F(Qdq, InputNearMisses) {
  const auto folds = [&](Value x) {
    return stays_integer({convert(add(MatMul{}, {x, real_weights({4, 2}, 1)}), out)});
  };
  const Pad pad{{0, 0}, {0, 1}};
  EXPECT_TRUE(folds(add(pad, {real(in, {2, 3})})));
  EXPECT_FALSE(folds(add(pad, {real(in, {2, 3}), scalar(f32, 1)})));
  EXPECT_FALSE(folds(real({DType::int8, {{0.01F, 0.02F}, {0, 0}, 0}}, {2, 4})));
  EXPECT_FALSE(folds(real({DType::int8}, {2, 4})));
}

TEST_F(Qdq, OtherPrimitives) {
  const Value x = real(in, {1, 4, 4, 3});
  const Value other = real(q8(0.03F, -5), {1, 4, 4, 3});
  const Value sum = binary(BinaryFn::add, x, other);
  for (const Value y :
       {clamp(sum, 0, INFINITY), binary(BinaryFn::mul, x, convert(weights(in, {3}), f32)),
        unary(UnaryFn::tanh, x), add(Softmax{}, {x}), add(Reduce{ReduceFn::mean, {1, 2}}, {x}),
        add(Reduce{ReduceFn::max, {1}}, {sum}), add(Pool{PoolFn::max, {2, 2}}, {x}),
        add(Resize{ResizeMethod::nearest, 7, 5}, {x}),
        add(Concat{3}, {x, other, weights(f32, {1, 4, 4, 1})}),
        add(Pad{{0, 1, 0, 0}, {0, 0, 1, 0}}, {x, scalar(f32, 1.3)}),
        reshape(slice(x, 1, {1, 2}), {-1})}) {
    EXPECT_TRUE(stays_integer({convert(y, out)})) << graph().producer(y)->op.name();
  }
  EXPECT_EQ(optimized({convert(unary(UnaryFn::tanh, real(q16(1e-4F), {99})), q16(1e-4F))}),
            "Table");
}

TEST_F(Qdq, NothingRoundsTwice) {
  const Value x = real(in, {1, 4, 4, 3});
  for (const Op& op : {Op(Pool{PoolFn::average, {2, 2}}), Op(Resize{ResizeMethod::linear, 7, 5})}) {
    EXPECT_EQ(optimized({convert(add(op, {x}), in)}), op.name());
    EXPECT_FALSE(stays_integer({convert(add(op, {x}), qu8(0.004F, 128))}));
  }
  const Value sum = binary(BinaryFn::add, x, real(in, {3}));
  EXPECT_FALSE(stays_integer({convert(add(Pool{PoolFn::average, {2, 2}}, {sum}), in)}));
  EXPECT_FALSE(stays_integer({convert(binary(BinaryFn::mul, sum, x), in)}));
  EXPECT_FALSE(stays_integer({convert(binary(BinaryFn::add, x, feed(f32, {3})), in)}));
  // The sum is not computed twice either.
  EXPECT_EQ(optimized({sum, convert(sum, in)}), "Convert Convert Binary Convert");
}

}  // namespace
}  // namespace ulna::test
