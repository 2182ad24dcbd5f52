// The local rewrites, each with a case that it takes and a near miss for each of its conditions.
#include <cmath>

#include "unit/passes_fixture.h"

namespace ulna::test {
namespace {

using namespace ops;

using SimplifyLayout = Passes;
using FoldPad = Passes;
using SinkPool = Passes;
using SinkStrides = Passes;
using Clamps = Passes;
using FoldAffine = Passes;
using Tabulate = Passes;

TEST_F(Passes, KeepRandomNumbersThoughTheirInputsAreConstants) {
  output("y", convert(add(ops::Random{.shape = {4}}, {scalar({}, 0), scalar({}, 1)}), q8(1, 0)));
  Graph graph = std::move(*this).finish();
  optimize(graph);
  EXPECT_EQ(graph.nodes().size(), 2U);
}

TEST_F(SimplifyLayout, DropsIdentities) {
  const Shape same = {1, 3, 4, 2};
  const Value x = feed(q8(1, 0), same);
  const Dims zeros = Dims::filled(4, 0);
  const std::vector<Op> identities = {Reshape{same},
                                      Bitcast{type(x)},
                                      Copy{same, dense_strides(same)},
                                      Pad{zeros, zeros},
                                      Concat{},
                                      Resize{ResizeMethod::linear, 3, 4, false, true},
                                      Resize{ResizeMethod::nearest, 3, 4, true}};
  for (const Op& op : identities) EXPECT_EQ(optimized({add(op, {x})}), "") << op.name();
  EXPECT_EQ(optimized({add(Concat{}, {feed(q8(1, 0), {0, 3, 4, 2}), x})}), "");

  const std::vector<Op> others = {Reshape{{24}},
                                  Bitcast{type_of(q8(2, 0), same)},
                                  Copy{{24}, {-1}, 23},
                                  Copy{{23}, {1}},
                                  Pad{zeros, {0, 0, 1, 0}},
                                  Resize{{}, 3, 5},
                                  Resize{ResizeMethod::nearest, 3, 4, true, true}};
  for (const Op& op : others) EXPECT_EQ(optimized({add(op, {x})}), op.name());
  EXPECT_EQ(optimized({add(Concat{}, {x, x})}), "Concat");
}

TEST_F(SimplifyLayout, MergesReshapesAndBitcasts) {
  const Value x = feed(q8(1, 0), {2, 1, 6});
  EXPECT_EQ(optimized({reshape(reshape(x, {12}), {3, 4})}), "Reshape");
  EXPECT_EQ(optimized({reshape(reshape(x, {12}), {2, 1, 6})}), "");
  EXPECT_EQ(optimized({relabel(relabel(x, {}), {1, 0})}), "");
  EXPECT_EQ(optimized({add(Bitcast{type(x).with_shape({12})}, {x})}), "Reshape");
  EXPECT_EQ(optimized({transpose(x, {1, 0, 2})}), "Reshape");
  EXPECT_EQ(optimized({transpose(x, {2, 1, 0})}), "Copy");
}

TEST_F(SimplifyLayout, MergesCopies) {
  const Value x = feed(f32, {2, 3, 4});
  const Value turned = transpose(x, {2, 0, 1});
  EXPECT_EQ(optimized({transpose(turned, {1, 2, 0})}), "");
  EXPECT_EQ(optimized({slice(turned, 0, {3, 2, -2})}), "Copy");
  EXPECT_EQ(optimized({transpose(reshape(turned, {2, 2, 6}), {1, 0, 2})}), "Copy");
  EXPECT_EQ(optimized({transpose(reshape(turned, {8, 3}), {1, 0})}), "Copy Reshape");
  // Steps of five cross rows of six unevenly.
  EXPECT_EQ(optimized({slice(reshape(turned, {24}), 0, {0, 5, 5})}), "Copy Reshape Copy");
}

TEST_F(SimplifyLayout, ReadsASharedCopyUnlessItIsUndone) {
  const Value x = feed(f32, {2, 3});
  const Value turned = transpose(x, {1, 0});
  EXPECT_EQ(optimized({turned, transpose(turned, {1, 0})}), "Copy");
  Graph graph = graph_of({turned, slice(turned, 0, {1, 1})});
  optimize(graph);
  EXPECT_EQ(graph.nodes().back().inputs[0], turned);
}

TEST_F(SimplifyLayout, RandomChainsOfCopiesKeepTheirValues) {
  const Value source = feed(i32, {4, 6, 2, 3});
  for (int chain = 0; chain < 150; ++chain) {
    Value x = source;
    for (int step = 0; step < 5; ++step) {
      const Shape& from = shape(x);
      const int axis = random.index(from.rank());
      const int64_t length = from[axis];
      Dims order;
      for (int i = 0; i < from.rank(); ++i) order.insert(random.index(i + 1), i);
      const int64_t factor = std::gcd(from.product(), random.pick({2, 3, 4, 6, 12}));
      const int64_t count = random.integer(length / 2 + 1, length);
      x = random.pick(
          {transpose(x, order), transpose(x, order), reshape(x, {factor, -1}),
           reshape(x, {-1, factor}), slice(x, axis, {length - count, count}),
           slice(x, axis, {length - 1, (length + 1) / 2, -2}),
           broadcast(reshape(x, {factor, 1, -1}), {factor, 2, from.product() / factor})});
    }
    EXPECT_EQ(optimized({x}).find("Reshape Reshape"), std::string::npos);
  }
}

TEST_F(SimplifyLayout, ResizeOfOnePixelBroadcasts) {
  const Resize resize{ResizeMethod::linear, 3, 2};
  EXPECT_EQ(optimized({add(resize, {feed(q8(1, 3), {2, 1, 1, 3})})}), "Copy");
  EXPECT_EQ(optimized({add(resize, {feed(q8(1, 3), {2, 1, 2, 3})})}), "Resize");
}

TEST_F(SimplifyLayout, PoolOfTheWholeImageReduces) {
  const Value x = feed(q8(0.3F, 3), {2, 3, 4, 5});
  const auto pool = [&](const Dims& kernel, const Window& window) {
    return optimized({add(Pool{PoolFn::average, kernel, window}, {x}),
                      add(Pool{PoolFn::max, kernel, window}, {x})});
  };
  EXPECT_EQ(pool({3, 4}, {}), "Reduce Reduce");
  EXPECT_EQ(pool({5, 4}, {{}, {}, {1, 0}, {1, 0}}), "Reduce Reduce");
  EXPECT_EQ(pool({3, 3}, {.strides = {3, 3}}), "Pool Pool");
  EXPECT_EQ(pool({3, 4}, {.strides = {3, 3}, .pad_before = {1, 0}}), "Pool Pool");
  EXPECT_EQ(pool({3, 4}, {.pad_after = {1, 0}}), "Pool Pool");
  EXPECT_EQ(pool({3, 4}, {.dilations = {2, 1}, .pad_after = {2, 0}}), "Pool Pool");
}

TEST_F(SimplifyLayout, GatherOfOneKnownIndexSlices) {
  const Value x = feed(f32, {2, 3, 4});
  EXPECT_EQ(optimized({add(Gather{1}, {x, constant(vector(i32, {2}))})}), "Copy");
  EXPECT_EQ(optimized({add(Gather{1, 0, true}, {x, scalar(i32, -3)})}), "Copy Reshape");
  EXPECT_EQ(optimized({add(Gather{1}, {x, constant(vector(i32, {2, 0}))})}), "Gather");
  EXPECT_REFUSED(optimized({add(Gather{1}, {x, scalar(i32, -1)})}), "-1");
}

TEST_F(FoldPad, JoinsAMaxPoolAfterARelu) {
  const Value x = clamp(feed({}, {1, 5, 6, 2}), 0, 6);
  const auto pool = [&](PoolFn fn, int64_t margin) {
    return optimized({add(Pool{fn, {2, 2}}, {add(Pad{{0, margin, 1, 0}, {0, 1, 0, 0}}, {x})})});
  };
  EXPECT_EQ(pool(PoolFn::max, 1), "Unary Pool");
  EXPECT_EQ(pool(PoolFn::max, 2), "Unary Pad Pool");
  EXPECT_EQ(pool(PoolFn::average, 1), "Unary Pad Pool");
}

TEST_F(SinkPool, AveragesTheFewerChannels) {
  tolerance = 1e-5;
  const Value x = feed({}, {1, 5, 6, 8});
  const auto pooled = [&](PoolFn fn, int64_t stride, int64_t outputs) {
    const Value y = add(Pool{fn, {3, 3}, {{stride, stride}, {}, {1, 1}, {1, 1}}}, {x});
    return optimized({add(Conv{}, {y, weights({}, {outputs, 1, 1, 8}), weights({}, {outputs})})});
  };
  EXPECT_EQ(pooled(PoolFn::average, 1, 3), "Conv Pool");
  EXPECT_EQ(pooled(PoolFn::average, 1, 8), "Pool Conv");
  EXPECT_EQ(pooled(PoolFn::average, 2, 3), "Pool Conv");
  EXPECT_EQ(pooled(PoolFn::max, 1, 3), "Pool Conv");
}

TEST_F(SinkStrides, ShrinksOnlyWhatNothingReadsWhole) {
  const Value x = feed({}, {1, 8, 7, 4});
  const Value wide =
      add(Conv{{.pad_before = {1, 1}, .pad_after = {1, 1}}}, {x, weights({}, {4, 3, 3, 4})});
  const Value y = clamp(binary(BinaryFn::add, wide, x), 0, 6);
  const auto shortcut = [&](int64_t stride) {
    return add(Conv{{{stride, stride}}}, {y, weights({}, {2, 1, 1, 4})});
  };
  const auto first_result = [&](const std::vector<Value>& outputs) {
    const Graph graph = rewritten(outputs);
    return graph.type(graph.nodes().front().output()).shape;
  };
  EXPECT_EQ(first_result({shortcut(2), shortcut(2)}), Shape({1, 4, 4, 4}));
  EXPECT_EQ(first_result({shortcut(2), shortcut(3)}), shape(x));
  EXPECT_EQ(first_result({shortcut(2), y}), shape(x));
  EXPECT_EQ(first_result({shortcut(2), wide}), shape(x));
}

TEST_F(FoldPad, TakesOnlyRealZerosAroundTheImage) {
  const Pad border{{0, 1, 0, 0}, {0, 2, 1, 0}};
  for (const ElementType& element : {f32, q8(0.01F, 5)}) {
    const Value x = feed(element, {1, 3, 3, 2});
    const double zero = element.quantization.zero_point();
    EXPECT_EQ(optimized({conv(add(border, {x}))}), "Conv");
    EXPECT_EQ(optimized({conv(add(border, {add(border, {x, scalar(element, zero)})}))}), "Conv");
    EXPECT_EQ(optimized({conv(add(border, {x, scalar(element, 5 - zero)}))}), "Pad Conv");
    EXPECT_EQ(optimized({conv(add(border, {x, feed(element, {})}))}), "Pad Conv");
    EXPECT_EQ(optimized({conv(add(Pad{border.before, border.after, PadMode::reflect}, {x}))}),
              "Pad Conv");
    EXPECT_EQ(optimized({conv(add(Pad{{1, 0, 0, 0}, border.after}, {x}))}), "Pad Conv");
    EXPECT_EQ(optimized({conv(add(Pad{border.before, {0, 0, 0, 1}}, {x}))}), "Pad Conv");
    EXPECT_EQ(optimized({add(Pool{PoolFn::max, {3, 3}}, {add(border, {x})})}), "Pad Pool");
  }
}

TEST_F(Clamps, MergeEvenIfDisjoint) {
  for (const ElementType& element : {f32, q16(1e-4F)}) {
    const Value relu = clamp(feed(element, {300}), 0, 1.5F);
    EXPECT_EQ(optimized({clamp(relu, -1, 1)}), "Unary");
    EXPECT_EQ(optimized({clamp(relu, -2, -1)}), "Unary");
    EXPECT_EQ(optimized({relu, clamp(relu, -1, 1)}), "Unary Unary");
  }
}

TEST_F(Clamps, StayApartIfRoundingComesBetween) {
  const Value x = feed(q16(1e-4F), {300});
  const Unary coarse{UnaryFn::clamp, 0, 1, q16(0.3F)};
  EXPECT_EQ(optimized({clamp(add(coarse, {x}), 0, 2)}), "Unary Unary");
  EXPECT_EQ(optimized({add(coarse, {clamp(x, 0, 2)})}), "Unary Unary");
  EXPECT_EQ(optimized({clamp(clamp(feed({DType::int32, {1e-7F, 0}}, {300}), -90, 90), -80, 80)}),
            "Unary Unary");
}

TEST_F(Clamps, MoveNextToTheirProducer) {
  for (const ElementType& element : {f32, q8(0.01F, 0)}) {
    const Value x = feed(element, {1, 3, 3, 2});
    const Value y = conv(x);
    const Value flat = reshape(y, {-1});
    EXPECT_EQ(optimized({clamp(flat, 0, 1)}), "Conv Unary Reshape");
    EXPECT_EQ(optimized({reshape(clamp(flat, 0, 1), shape(y))}), "Conv Unary");
    EXPECT_EQ(optimized({y, clamp(flat, 0, 1)}), "Conv Reshape Unary");
    EXPECT_EQ(optimized({flat, clamp(flat, 0, 1)}), "Conv Reshape Unary");
    EXPECT_EQ(optimized({clamp(reshape(x, {-1}), 0, 1)}), "Reshape Unary");
  }
}

TEST_F(FoldAffine, FoldsIntoEachKindOfLayer) {
  const Value x = feed(f32, {1, 3, 3, 4});
  const Value bias = weights(f32, {4});
  for (const Value y : {conv(x), add(Conv{.groups = 4}, {x, weights(f32, {4, 2, 2, 1}), bias}),
                        add(ConvTranspose{}, {x, weights(f32, {4, 2, 2, 4}), bias}),
                        add(MatMul{}, {x, weights(f32, {3, 4, 4})}),
                        add(MatMul{true}, {x, weights(f32, {4, 4}), bias})}) {
    const std::string layer(graph().producer(y)->op.name());
    for (const Value c : {scalar(f32, 3), weights(f32, {4}), weights(f32, {1, 1, 1, 4})}) {
      for (const BinaryFn fn : {BinaryFn::add, BinaryFn::sub, BinaryFn::mul}) {
        EXPECT_EQ(optimized({binary(fn, y, c)}), layer);
        EXPECT_EQ(optimized({unary(UnaryFn::neg, binary(fn, c, y))}), layer);
      }
    }
  }
}

TEST_F(FoldAffine, FoldsDivisionByAConstant) {
  const Value y = conv(feed(f32, {1, 3, 3, 2}));
  const auto over = [&](Value a, Value b) { return optimized({binary(BinaryFn::div, a, b)}); };
  EXPECT_EQ(over(y, scalar(f32, 4)), "Conv");
  EXPECT_EQ(over(y, constant(vector(f32, {1, 2, -4, 0.5}))), "Conv");
  EXPECT_EQ(over(y, constant(vector(f32, {1, 2, 0, 0.5}))), "Conv Binary");
  EXPECT_EQ(over(scalar(f32, 4), y), "Conv Binary");
}

TEST_F(FoldAffine, FoldsIntoNormalize) {
  tolerance = 1e-5;
  const Value y = add(Normalize{true, 0.1F}, {feed(f32, {3, 4})});
  for (const BinaryFn fn : {BinaryFn::add, BinaryFn::sub, BinaryFn::mul, BinaryFn::div}) {
    const Value once = binary(fn, y, constant(vector(f32, {1, 2, -4, 0.5})));
    EXPECT_EQ(optimized({once}), "Normalize");
    EXPECT_EQ(optimized({binary(BinaryFn::sub, scalar(f32, 2), once)}), "Normalize");
  }
}

TEST_F(FoldAffine, ScaledWeightsAreSharedBetweenTraces) {
  const Constant matrix(noise(f32, {8, 600}));
  const auto trace = [&](int64_t rows) {
    Builder builder;
    const Value y = builder.add(
        MatMul{}, {builder.input("x", type_of(f32, {rows, 8})), builder.constant(matrix)});
    builder.output("y",
                   builder.add(Binary{BinaryFn::mul}, {y, builder.constant(tensor(f32, {}, {3}))}));
    Graph graph = std::move(builder).finish();
    optimize(graph);
    return *graph.constant(graph.nodes().back().inputs[1]);
  };
  const Constant first = trace(1);
  EXPECT_FALSE(first == matrix);
  EXPECT_TRUE(first == trace(2));
}

TEST_F(FoldAffine, NearMisses) {
  const Value x = feed(f32, {1, 4, 5, 2});
  const Value y = conv(x);
  const auto times = [&](Value a, Value b) { return optimized({binary(BinaryFn::mul, a, b)}); };
  EXPECT_EQ(optimized({y, unary(UnaryFn::neg, y)}), "Conv Unary");
  EXPECT_EQ(optimized({binary(BinaryFn::max, y, scalar(f32, 1))}), "Conv Binary");
  EXPECT_EQ(optimized({binary(BinaryFn::mul, y, scalar(f32, INFINITY))}), "Conv Binary");
  EXPECT_EQ(times(y, feed(f32, {4})), "Conv Binary");
  EXPECT_EQ(times(y, weights(f32, {4, 1})), "Conv Binary");
  EXPECT_EQ(times(y, weights(f32, {1, 1, 1, 1, 4})), "Conv Binary");
  EXPECT_EQ(times(add(MatMul{}, {x, weights(f32, {2, 1})}), weights(f32, {4})), "MatMul Binary");
  EXPECT_EQ(times(add(MatMul{}, {x, feed(f32, {2, 4})}), scalar(f32, 2)), "MatMul Binary");
  EXPECT_EQ(times(add(MatMul{}, {x, weights(f32, {2, 4}), feed(f32, {4})}), scalar(f32, 2)),
            "MatMul Binary");
  const Value quantized =
      add(MatMul{.result = f32}, {feed(q8(1, 0), {2, 2}), weights(q8(1, 0), {2, 2})});
  EXPECT_EQ(times(quantized, scalar(f32, 2)), "MatMul Binary");
}

TEST_F(Tabulate, ChainsFromOneByteTensor) {
  const ElementType element = q8(0.05F, -20);
  const Value x = feed(element, {2000});
  const Value gate = unary(UnaryFn::sigmoid, x);
  EXPECT_EQ(optimized({gate}), "Table");
  EXPECT_EQ(optimized({binary(BinaryFn::mul, x, gate)}), "Table");
  EXPECT_EQ(optimized({binary(BinaryFn::mul, gate, gate)}), "Table");
  EXPECT_EQ(optimized({clamp(binary(BinaryFn::sub, scalar(element, 9), clamp(x, 0, 6)), -1, 1)}),
            "Table");
  EXPECT_EQ(optimized({convert(unary(UnaryFn::sqrt, convert(x, f32)), qu8(0.01F, 0))}), "Table");
  EXPECT_EQ(optimized({convert(convert(feed({DType::uint8}, {2000}), f32), q8(2, -128))}), "Table");
  EXPECT_EQ(optimized({add(Table{}, {gate, weights(element, {256})})}), "Table");
  EXPECT_EQ(optimized({binary(BinaryFn::add, x, weights(element, {1, 1}))}), "Table Reshape");
}

TEST_F(Tabulate, NearMisses) {
  const ElementType element = q8(0.05F, -20);
  const Value x = feed(element, {4});
  const Value gate = unary(UnaryFn::sigmoid, x);
  EXPECT_EQ(optimized({binary(BinaryFn::add, x, feed(element, {4}))}), "Binary");
  EXPECT_EQ(optimized({binary(BinaryFn::add, x, weights(element, {4}))}), "Binary");
  EXPECT_EQ(optimized({unary(UnaryFn::abs, convert(x, f32))}), "Convert Unary");
  EXPECT_EQ(optimized({convert(unary(UnaryFn::abs, feed(f32, {4})), element)}), "Unary Convert");
  EXPECT_EQ(optimized({convert(x, {DType::int8, {{1, 2, 3, 4}, {0, 0, 0, 0}, 0}})}), "Convert");
  EXPECT_EQ(optimized({add(Table{}, {gate, feed(element, {256})})}), "Table Table");
  EXPECT_EQ(optimized({gate, unary(UnaryFn::neg, gate)}), "Table Table");
  const ElementType plain{DType::int8};
  EXPECT_EQ(optimized({binary(BinaryFn::div, scalar(plain, 100), feed(plain, {1}))}), "Binary");
}

TEST_F(Tabulate, LeavesWhatBackendsFuse) {
  const Value x = feed(q8(0.05F, -20), {2000});
  EXPECT_EQ(optimized({clamp(x, 0, 1)}), "Unary");
  EXPECT_EQ(optimized({add(Unary{UnaryFn::clamp, 0, 1, q8(0.01F, 0)}, {x})}), "Table");
  EXPECT_EQ(optimized({convert(x, qu8(0.05F, 108))}), "Convert");
  EXPECT_EQ(optimized({convert(x, qu8(0.05F, 107))}), "Table");
  EXPECT_EQ(optimized({convert(x, qu8(0.06F, 108))}), "Table");
}

TEST_F(Tabulate, IdentityDisappears) {
  const Value x = feed(q8(0.05F, -20), {2000});
  EXPECT_EQ(optimized({convert(convert(x, f32), q8(0.05F, -20))}), "");
  EXPECT_EQ(optimized({convert(convert(x, qu8(0.05F, 108)), q8(0.05F, -20))}), "");
  EXPECT_EQ(optimized({convert(x, q8(0.050001F, -20))}), "Bitcast");
}

TEST_F(Tabulate, SixteenBitsOnlyForTranscendentals) {
  const Value x = feed(q16(1e-4F), {2000});
  EXPECT_EQ(optimized({unary(UnaryFn::tanh, x)}), "Table");
  EXPECT_EQ(optimized({unary(UnaryFn::silu, x)}), "Table");
  EXPECT_EQ(optimized({unary(UnaryFn::hard_swish, x)}), "Unary");
  EXPECT_EQ(optimized({unary(UnaryFn::tanh, feed({DType::float16}, {4}))}), "Unary");
}

}  // namespace
}  // namespace ulna::test
