// The primitives against values worked out from their definitions.
#include <cmath>
#include <numbers>

#include "random.h"
#include "unit/support.h"

namespace ulna::test {
namespace {

using namespace ops;

Numbers run(const Op& op, const std::vector<Tensor>& inputs, int output = 0) {
  return stored(op(inputs)[output]);
}

testing::AssertionResult near(const Numbers& got, const Numbers& wanted) {
  const auto agree = [](double a, double b) {
    return std::isnan(b) ? std::isnan(a) : a == b || std::fabs(a - b) < 1e-6;
  };
  if (std::ranges::equal(got, wanted, agree)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << testing::PrintToString(got);
}

TEST(Unary, Reals) {
  const auto of = [](UnaryFn fn, const Numbers& x) {
    return run(Unary{fn, 0.5F, 2}, {vector(f32, x)});
  };
  EXPECT_TRUE(near(of(UnaryFn::sign, {-3, 0, 2, NAN}), {-1, 0, 1, NAN}));
  EXPECT_TRUE(near(of(UnaryFn::clamp, {-INFINITY, 1, 3, NAN}), {0.5, 1, 2, NAN}));
  EXPECT_TRUE(near(of(UnaryFn::round, {-2.5, -0.5, 0.5, 1.5, 2.6}), {-2, 0, 0, 2, 3}));
  EXPECT_TRUE(near(of(UnaryFn::floor, {-1.5, 1.5}), {-2, 1}));
  EXPECT_TRUE(near(of(UnaryFn::ceil, {-1.5, 1.5}), {-1, 2}));
  EXPECT_TRUE(near(of(UnaryFn::sqrt, {9, -1}), {3, NAN}));
  EXPECT_TRUE(near(of(UnaryFn::rsqrt, {4, 0}), {0.5, INFINITY}));
  EXPECT_TRUE(near(of(UnaryFn::exp, {1}), {std::numbers::e}));
  EXPECT_TRUE(near(of(UnaryFn::log, {2}), {std::numbers::ln2}));
  EXPECT_TRUE(near(of(UnaryFn::sin, {1}), {0.84147098}));
  EXPECT_TRUE(near(of(UnaryFn::cos, {1}), {0.54030231}));
  EXPECT_TRUE(near(of(UnaryFn::tanh, {1}), {0.76159416}));
  EXPECT_TRUE(near(of(UnaryFn::sigmoid, {-1000, 1, INFINITY}), {0, 0.73105858, 1}));
  EXPECT_TRUE(near(of(UnaryFn::gelu, {-INFINITY, -1, 1, NAN}), {0, -0.15865525, 0.84134475, NAN}));
  EXPECT_TRUE(near(of(UnaryFn::gelu_tanh, {-1, 1}), {-0.15880801, 0.84119199}));
  EXPECT_TRUE(near(of(UnaryFn::hard_swish, {-4, -1.5, 4}), {0, -0.375, 4}));
  EXPECT_TRUE(near(of(UnaryFn::elu, {-1, 3}), {-0.31606028, 3}));
  EXPECT_TRUE(near(of(UnaryFn::leaky_relu, {-3, 3}), {-1.5, 3}));
}

TEST(Unary, PlainIntegersWrapButClampsSaturate) {
  const Tensor x = vector({DType::int8}, {-128, -3, 0, 127});
  EXPECT_EQ(run(Unary{UnaryFn::abs}, {x}), (Numbers{-128, 3, 0, 127}));
  EXPECT_EQ(run(Unary{UnaryFn::sign}, {x}), (Numbers{-1, -1, 0, 1}));
  EXPECT_EQ(run(Unary{UnaryFn::clamp, -2, INFINITY}, {x}), (Numbers{-2, -2, 0, 127}));
  EXPECT_EQ(run(Unary{UnaryFn::clamp, 200, 300}, {x}), (Numbers{127, 127, 127, 127}));
  EXPECT_EQ(run(Unary{UnaryFn::logical_not}, {vector(boolean, {0, 1})}), (Numbers{1, 0}));
}

TEST(Unary, QuantisedRoundsHalfToEvenBeforeTheZeroPoint) {
  // The reals are 0.5, 1.5, 2.5, 63 and -1.
  const Tensor x = vector(q8(0.5F, 1), {2, 4, 6, 127, -1});
  EXPECT_EQ(run(Unary{UnaryFn::abs, 0, 0, q8(1, 101)}, {x}), (Numbers{101, 103, 103, 127, 102}));
  EXPECT_EQ(run(Unary{UnaryFn::sqrt}, {x}).back(), -128);
}

TEST(Binary, BroadcastsBothSides) {
  EXPECT_EQ(run(Binary{BinaryFn::sub}, {tensor(f32, {2, 1}, {10, 20}), vector(f32, {1, 2, 3})}),
            (Numbers{9, 8, 7, 19, 18, 17}));
}

TEST(Binary, EveryFunction) {
  for (const ElementType& element :
       {f32, i32, ElementType{DType::float64}, ElementType{DType::int8}}) {
    const auto of = [&](BinaryFn fn) {
      return run(Binary{fn}, {vector(element, {7, -7, 7, -2}), vector(element, {2, 2, -2, -2})});
    };
    const bool real = is_float(element.dtype);
    EXPECT_EQ(of(BinaryFn::add), (Numbers{9, -5, 5, -4}));
    EXPECT_EQ(of(BinaryFn::mul), (Numbers{14, -14, -14, 4}));
    EXPECT_EQ(of(BinaryFn::div), real ? (Numbers{3.5, -3.5, -3.5, 1}) : (Numbers{3, -3, -3, 1}));
    EXPECT_EQ(of(BinaryFn::floor_div), (Numbers{3, -4, -4, 1}));
    EXPECT_EQ(of(BinaryFn::floor_mod), (Numbers{1, 1, -1, 0}));
    EXPECT_TRUE(near(of(BinaryFn::pow), {49, 49, real ? 1.0 / 49 : 0, real ? 0.25 : 0}));
    EXPECT_EQ(of(BinaryFn::min), (Numbers{2, -7, -2, -2}));
    EXPECT_EQ(of(BinaryFn::max), (Numbers{7, 2, 7, -2}));
    EXPECT_EQ(of(BinaryFn::squared_difference), (Numbers{25, 81, 81, 0}));
    EXPECT_EQ(of(BinaryFn::prelu), (Numbers{7, -14, 7, 4}));
    EXPECT_EQ(of(BinaryFn::equal), (Numbers{0, 0, 0, 1}));
    EXPECT_EQ(of(BinaryFn::not_equal), (Numbers{1, 1, 1, 0}));
    EXPECT_EQ(of(BinaryFn::less), (Numbers{0, 1, 0, 0}));
    EXPECT_EQ(of(BinaryFn::less_equal), (Numbers{0, 1, 0, 1}));
  }
  const std::vector flags = {vector(boolean, {0, 0, 1, 1}), vector(boolean, {0, 1, 0, 1})};
  EXPECT_EQ(run(Binary{BinaryFn::logical_and}, flags), (Numbers{0, 0, 0, 1}));
  EXPECT_EQ(run(Binary{BinaryFn::logical_or}, flags), (Numbers{0, 1, 1, 1}));
}

TEST(Binary, EdgesOfTheNumbers) {
  const std::vector overflowing = {Tensor::scalar(INT64_MIN), Tensor::scalar<int64_t>(-1)};
  EXPECT_EQ(run(Binary{BinaryFn::div}, overflowing), Numbers{-0x1p63});
  EXPECT_EQ(run(Binary{BinaryFn::floor_mod}, overflowing), Numbers{0});
  EXPECT_EQ(run(Binary{BinaryFn::less}, {Tensor::scalar<uint64_t>(1), Tensor::scalar(UINT64_MAX)}),
            Numbers{1});
  EXPECT_EQ(run(Binary{BinaryFn::pow}, {vector(i32, {-1, 2}), vector(i32, {-3, 32})}),
            (Numbers{-1, 0}));
  EXPECT_REFUSED(run(Binary{BinaryFn::floor_div}, {vector(i32, {5}), vector(i32, {0})}),
                 "5 by zero");
  EXPECT_TRUE(
      near(run(Binary{BinaryFn::max}, {vector(f32, {NAN, 1}), vector(f32, {1, NAN})}), {NAN, NAN}));
}

TEST(Binary, FloatResultsHaveTheBitsOfFloat32Operations) {
  Random random(1);
  for (int i = 0; i < 500; ++i) {
    const auto a = static_cast<float>(random.real(-100, 100));
    const auto b = static_cast<float>(random.real(-1, 1));
    const auto of = [&](BinaryFn fn) {
      return run(Binary{fn}, {Tensor::scalar(a), Tensor::scalar(b)})[0];
    };
    ASSERT_EQ(of(BinaryFn::add), a + b);
    ASSERT_EQ(of(BinaryFn::div), a / b);
    ASSERT_EQ(of(BinaryFn::squared_difference), (a - b) * (a - b));
  }
}

TEST(Binary, QuantisedWorksOnRealValues) {
  const std::vector inputs = {vector(q8(0.5F, -2), {0, 4}), vector(qu8(0.25F, 100), {104, 90})};
  EXPECT_EQ(run(Binary{BinaryFn::add, q8(0.25F, 3)}, inputs), (Numbers{11, 5}));
  EXPECT_EQ(run(Binary{BinaryFn::equal}, inputs), (Numbers{1, 0}));
}

TEST(Select, Broadcasts) {
  EXPECT_EQ(run(Select{}, {tensor(boolean, {2, 1}, {1, 0}), vector(i32, {1, 2}), vector(i32, {9})}),
            (Numbers{1, 2, 9, 9}));
}

TEST(Convert, FromFloats) {
  const Tensor x = vector(f32, {-1e30, -2.5, -0.75, 0, 1.25, INFINITY, NAN});
  EXPECT_EQ(run(Convert{{DType::int8}}, {x}), (Numbers{-128, -2, 0, 0, 1, 127, 0}));
  EXPECT_EQ(run(Convert{{DType::uint64}}, {x}), (Numbers{0, 0, 0, 0, 1, 0x1p64, 0}));
  EXPECT_EQ(run(Convert{boolean}, {x}), (Numbers{1, 1, 1, 0, 1, 1, 1}));
  EXPECT_EQ(run(Convert{qu8(0.5F, 11)}, {x}), (Numbers{0, 6, 9, 11, 13, 255, 0}));
}

TEST(Convert, IntegersWrapAndFloat16RoundsOnce) {
  EXPECT_EQ(run(Convert{{DType::uint8}}, {vector(i32, {-1, 258})}), (Numbers{255, 2}));
  EXPECT_EQ(run(Convert{{DType::float16}},
                {vector({DType::float64}, {2049, 2049 + 1e-9, 2051 - 1e-9, 1e300})}),
            (Numbers{2048, 2050, 2050, INFINITY}));
}

TEST(Convert, PerChannelOnBothSides) {
  const Tensor x = tensor({DType::int8, {{1, 2}, {0, 1}, 0}}, {2, 2}, {4, 8, 4, 8});
  EXPECT_EQ(run(Convert{f32}, {x}), (Numbers{4, 8, 6, 14}));
  EXPECT_EQ(run(Convert{{DType::int16, {{0.5F, 2}, {0, 5}, 1}}}, {x}), (Numbers{8, 9, 12, 12}));
}

TEST(Table, CountsFromTheLowestValue) {
  EXPECT_EQ(run(Table{}, {vector(q8(1, 5), {-128, 0, 127}), ramp(f32, {256})}),
            (Numbers{0, 128, 255}));
  EXPECT_EQ(run(Table{}, {vector(q16(1), {-1}), ramp(i32, {65536})}), Numbers{32767});
}

TEST(DynamicQuantize, SpansEachRowAndZero) {
  const Tensor x = tensor(f32, {3, 2}, {-55, 200, 0, 0, 102, 510});
  EXPECT_EQ(run(DynamicQuantize{}, {x}), (Numbers{-128, 127, 0, 0, -77, 127}));
  EXPECT_EQ(run(DynamicQuantize{}, {x}, 1), (Numbers{1, 1, 2}));
  EXPECT_EQ(run(DynamicQuantize{}, {x}, 2), (Numbers{73, 0, 256}));
  const Tensor y = tensor(f32, {2, 2}, {-254, 100, 1e-44, 0});
  EXPECT_EQ(run(DynamicQuantize{true}, {y}), (Numbers{-127, 50, 0, 0}));
  EXPECT_EQ(run(DynamicQuantize{true}, {y}, 1), (Numbers{2, 1}));
}

TEST(Layout, CopyConcatAndBitcast) {
  EXPECT_EQ(run(Copy{{2, 2, 2}, {-3, 0, 2}, 3}, {ramp(i32, {6})}),
            (Numbers{3, 5, 3, 5, 0, 2, 0, 2}));
  EXPECT_EQ(run(Concat{1}, {ramp(f32, {2, 2}), ramp(f32, {2, 0}), tensor(f32, {2, 1}, {8, 9})}),
            (Numbers{0, 1, 8, 2, 3, 9}));
  EXPECT_EQ(run(Bitcast{type_of(i32, {})}, {Tensor::scalar(1.0F)}), Numbers{0x3f800000});
}

TEST(Pad, EveryMode) {
  const Tensor x = tensor(q8(1, 9), {2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(run(Pad{{1, 0}, {0, 1}}, {x}), (Numbers{9, 9, 9, 9, 1, 2, 3, 9, 4, 5, 6, 9}));
  EXPECT_EQ(run(Pad{{0, 1}, {0, 0}}, {x, vector(q8(1, 9), {7})}),
            (Numbers{7, 1, 2, 3, 7, 4, 5, 6}));
  EXPECT_EQ(run(Pad{{0, 2}, {1, 1}, PadMode::reflect}, {x}),
            (Numbers{3, 2, 1, 2, 3, 2, 6, 5, 4, 5, 6, 5, 3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(run(Pad{{1, 0}, {0, 2}, PadMode::symmetric}, {x}),
            (Numbers{1, 2, 3, 3, 2, 1, 2, 3, 3, 2, 4, 5, 6, 6, 5}));
  EXPECT_EQ(run(Pad{{0, 1}, {0, 0}}, {ramp(f32, {2, 0})}), (Numbers{0, 0}));
}

TEST(Conv, WindowsAndGroups) {
  // The first is the example "conv_with_strides_and_asymmetric_padding" of ONNX's Conv.
  const Tensor ones = tensor(f32, {1, 3, 3, 1}, Numbers(9, 1));
  EXPECT_EQ(run(Conv{{{2, 2}, {}, {1, 0}, {1, 0}}}, {ramp(f32, {1, 7, 5, 1}), ones}),
            (Numbers{21, 33, 99, 117, 189, 207, 171, 183}));
  EXPECT_EQ(run(Conv{{.dilations = {2}, .pad_after = {1}}},
                {ramp(f32, {2, 3, 1}), tensor(f32, {1, 2, 1}, {1, 10})}),
            (Numbers{20, 1, 53, 4}));
  EXPECT_EQ(run(Conv{.groups = 2},
                {ramp(f32, {1, 1, 4}), ramp(f32, {4, 1, 2}), vector(f32, {0, 0, 0, 100})}),
            (Numbers{1, 3, 23, 133}));
  EXPECT_EQ(run(Conv{}, {ramp(f32, {1, 2, 2, 2, 1}), tensor(f32, {1, 2, 1, 1, 1}, {1, 10})}),
            (Numbers{40, 51, 62, 73}));
}

TEST(Conv, QuantisedPadsWithTheZeroPoint) {
  // Less their zero points, x is (2, -4), and the filters are (1, 2) and (3, 1).
  const std::vector inputs = {
      tensor(qu8(0.5F, 10), {1, 2, 1}, {12, 6}),
      tensor({DType::int8, {{1, 0.5F}, {0, -1}, 0}}, {2, 2, 1}, {1, 2, 2, 0}), vector(i32, {1, 0})};
  const Window window{.pad_before = {1}};
  EXPECT_EQ(run(Conv{window, 1, i32}, inputs), (Numbers{5, 2, -5, 2}));
  EXPECT_EQ(run(Conv{window, 1, f32}, inputs), (Numbers{2.5, 0.5, -2.5, 0.5}));
  EXPECT_EQ(run(Conv{window, 1, qu8(1, 1)}, inputs), (Numbers{3, 1, 0, 1}));
}

TEST(ConvTranspose, ScattersCropsAndExtends) {
  const std::vector inputs = {tensor(f32, {1, 2, 1}, {1, 10}), tensor(f32, {1, 3, 1}, {1, 2, 3})};
  EXPECT_EQ(run(ConvTranspose{{{2}}}, inputs), (Numbers{1, 2, 13, 20, 30}));
  EXPECT_EQ(run(ConvTranspose{{{2}, {}, {1}, {-1}}}, inputs), (Numbers{2, 13, 20, 30, 0}));
  EXPECT_EQ(run(ConvTranspose{{{1}, {2}, {-1}}}, inputs), (Numbers{0, 1, 10, 2, 20, 3, 30}));
}

TEST(MatMul, TransposesAndBroadcasts) {
  const Tensor a = tensor(f32, {2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(run(MatMul{}, {a, ramp(f32, {2, 3})}), (Numbers{6, 9, 12, 12, 19, 26}));
  EXPECT_EQ(run(MatMul{true}, {a, ramp(f32, {3, 2})}), (Numbers{2, 8, 14, 4, 18, 32}));
  EXPECT_EQ(run(MatMul{}, {ramp(f32, {2, 1, 1, 2}), ramp(f32, {3, 2, 1})}),
            (Numbers{1, 3, 5, 3, 13, 23}));
  EXPECT_EQ(run(MatMul{}, {ramp(f32, {1, 0}), ramp(f32, {0, 2}), vector(f32, {7, 8})}),
            (Numbers{7, 8}));
}

TEST(MatMul, IntegerSumsAreExactBeyond32Bits) {
  const std::vector inputs = {tensor(q16(1), {1, 1025}, Numbers(1025, -32768)),
                              tensor(q8(1, 0), {1025, 1}, Numbers(1025, -128))};
  EXPECT_EQ(run(MatMul{.result = f32}, inputs), Numbers{0x1p32 + 0x1p22});
  EXPECT_EQ(run(MatMul{.result = i32}, inputs), Numbers{0x1p22});
}

TEST(Pool, PaddingTakesNoPart) {
  const Tensor x = tensor(q8(0.5F, 1), {1, 3, 1}, {-8, -3, -2});
  const Window window{.pad_before = {1}, .pad_after = {1}};
  EXPECT_EQ(run(Pool{PoolFn::max, {2}, window}, {x}), (Numbers{-8, -3, -2, -2}));
  EXPECT_EQ(run(Pool{PoolFn::average, {2}, window}, {x}), (Numbers{-8, -5, -3, -2}));
  EXPECT_EQ(run(Pool{PoolFn::average, {2, 2}, {{2, 2}}}, {ramp(f32, {1, 2, 4, 1})}),
            (Numbers{2.5, 4.5}));
}

TEST(Reduce, EveryFunction) {
  const Tensor x = ramp(f32, {2, 2, 2});
  EXPECT_EQ(run(Reduce{ReduceFn::sum, {0, 2}}, {x}), (Numbers{10, 18}));
  EXPECT_EQ(run(Reduce{ReduceFn::mean, {1}}, {x}), (Numbers{1, 2, 5, 6}));
  EXPECT_EQ(run(Reduce{ReduceFn::product, {1, 2}}, {x}), (Numbers{0, 840}));
  EXPECT_EQ(run(Reduce{ReduceFn::min, {1}}, {tensor(boolean, {2, 2}, {1, 1, 0, 1})}),
            (Numbers{1, 0}));
  EXPECT_EQ(run(Reduce{ReduceFn::mean, {0}}, {vector(i32, {-3, -4})}), Numbers{-3});
  EXPECT_EQ(run(Reduce{ReduceFn::sum, {0}}, {vector(f32, {1e9, 1, -1e9})}), Numbers{1});
  const Tensor q = vector(q8(0.5F, 2), {6, 8, 13});  // 2, 3 and 5.5.
  EXPECT_EQ(run(Reduce{ReduceFn::sum, {0}, q8(1, -1)}, {q}), Numbers{9});
  EXPECT_EQ(run(Reduce{ReduceFn::mean, {0}}, {q}), Numbers{9});
  EXPECT_EQ(run(Reduce{ReduceFn::product, {0}}, {q}), Numbers{68});
  EXPECT_EQ(run(Reduce{ReduceFn::max, {0}}, {q}), Numbers{13});
}

TEST(Reduce, NothingGivesTheIdentity) {
  const auto of = [](ReduceFn fn, const ElementType& element) {
    return run(Reduce{fn, {0}}, {ramp(element, {0})});
  };
  EXPECT_EQ(of(ReduceFn::sum, q8(1, 4)), Numbers{4});
  EXPECT_EQ(of(ReduceFn::product, i32), Numbers{1});
  EXPECT_EQ(of(ReduceFn::max, f32), Numbers{-INFINITY});
  EXPECT_EQ(of(ReduceFn::min, boolean), Numbers{1});
  EXPECT_EQ(of(ReduceFn::mean, i32), Numbers{0});
  EXPECT_TRUE(near(of(ReduceFn::mean, f32), {NAN}));
}

TEST(ArgReduce, PicksTheFirst) {
  const Tensor x = tensor(f32, {3, 2}, {1, 5, 4, NAN, 4, NAN});
  EXPECT_EQ(run(ArgReduce{ReduceFn::max, 0}, {x}), (Numbers{1, 1}));
  EXPECT_EQ(run(ArgReduce{ReduceFn::min, 1, DType::int64}, {x}), (Numbers{0, 1, 1}));
}

TEST(Softmax, FloatAndQuantised) {
  const Tensor x = tensor(f32, {2, 2}, {1000, 1002, -INFINITY, 0});
  EXPECT_TRUE(near(run(Softmax{0.5F}, {x}), {0.26894142, 0.73105858, 0, 1}));
  EXPECT_TRUE(near(run(Softmax{0.5F, true}, {x}), {-1.31326169, -0.31326169, -INFINITY, 0}));
  const Tensor q = tensor(q8(0.5F, 7), {2, 2}, {0, 2, -128, 127});
  EXPECT_EQ(run(Softmax{1, false, qu8(1.0F / 256, 0)}, {q}), (Numbers{69, 187, 0, 255}));
  EXPECT_EQ(run(Softmax{1, true, q8(1.0F / 16, 127)}, {q}), (Numbers{106, 122, -128, 127}));
}

TEST(Resize, SamplesWhereTensorFlowDoes) {
  const auto widen = [](ResizeMethod method, bool align_corners, bool half_pixel) {
    return run(Resize{method, 1, 4, align_corners, half_pixel},
               {tensor(f32, {1, 1, 3, 1}, {0, 8, 16})});
  };
  EXPECT_EQ(widen(ResizeMethod::nearest, false, false), (Numbers{0, 0, 8, 16}));
  EXPECT_EQ(widen(ResizeMethod::nearest, true, false), (Numbers{0, 8, 8, 16}));
  EXPECT_EQ(widen(ResizeMethod::nearest, false, true), (Numbers{0, 8, 8, 16}));
  EXPECT_EQ(widen(ResizeMethod::linear, false, false), (Numbers{0, 6, 12, 16}));
  EXPECT_TRUE(near(widen(ResizeMethod::linear, true, false), {0, 16.0 / 3, 32.0 / 3, 16}));
  EXPECT_EQ(widen(ResizeMethod::linear, false, true), (Numbers{0, 5, 11, 16}));
  EXPECT_EQ(
      run(Resize{ResizeMethod::linear, 3, 1, true}, {tensor(q8(3, 1), {1, 2, 1, 2}, {1, 2, 2, 3})}),
      (Numbers{1, 2, 1, 3, 2, 3}));
}

TEST(Gather, AlongAxesAndBatches) {
  const Tensor x = ramp(f32, {2, 3});
  EXPECT_EQ(run(Gather{1}, {x, vector(i32, {2, 0})}), (Numbers{2, 0, 5, 3}));
  EXPECT_EQ(run(Gather{1, 1}, {x, vector(i32, {2, 0})}), (Numbers{2, 3}));
  EXPECT_EQ(run(Gather{}, {x, Tensor::scalar<int64_t>(1)}), (Numbers{3, 4, 5}));
  EXPECT_EQ(run(GatherNd{}, {x, tensor(i32, {2, 2}, {1, 1, 0, 2})}), (Numbers{4, 2}));
  EXPECT_REFUSED(run(Gather{1}, {x, vector(i32, {3})}), "index 3 is outside axis 1 of [2, 3]");
  EXPECT_REFUSED(run(GatherNd{}, {x, vector(i32, {-1})}), "index -1 is outside axis 0");
}

TEST(ScatterNd, AppliesUpdatesInOrder) {
  const std::vector inputs = {ramp(i32, {2, 2}), tensor(i32, {2, 1}, {1, 1}),
                              tensor(i32, {2, 2}, {10, 20, 30, 40})};
  EXPECT_EQ(run(ScatterNd{ScatterFn::replace}, inputs), (Numbers{0, 1, 30, 40}));
  EXPECT_EQ(run(ScatterNd{ScatterFn::add}, inputs), (Numbers{0, 1, 42, 63}));
  EXPECT_REFUSED(run(ScatterNd{}, {inputs[0], vector(i32, {2}), vector(i32, {0, 0})}), "index 2");
}

TEST(TopK, MatchesAStableSort) {
  Random random(1);
  Numbers values(700);
  for (double& value : values) value = random.index(50);
  Numbers order = stored(ramp(i32, {700}));
  const auto value_at = [&](double index) { return values[static_cast<size_t>(index)]; };
  std::ranges::sort(order, {}, [&](auto index) { return std::pair(-value_at(index), index); });
  for (const int k : {1, 20, 700}) {
    EXPECT_EQ(run(TopK{k}, {vector(f32, values)}, 1), Numbers(order.begin(), order.begin() + k));
  }
  EXPECT_TRUE(near(run(TopK{2}, {tensor(f32, {2, 3}, {1, 3, 2, 4, 0, NAN})}), {3, 2, NAN, 4}));
}

TEST(Nms, SuppressesOverlapsRowByRow) {
  // Boxes 0 and 1 have an intersection over union of one half. Box 2 has its corners swapped.
  const std::vector inputs = {tensor(f32, {3, 4}, {0, 0, 1, 2, 0, 0, 1, 1, 6, 6, 5, 5}),
                              tensor(f32, {2, 3}, {0.5, 0.75, 0.5, 0.25, 0.125, NAN})};
  EXPECT_EQ(run(Nms{3, 0.4F, 0.25F}, inputs), (Numbers{1, 2, 0, 0, 0, 0}));
  EXPECT_EQ(run(Nms{3, 0.4F, 0.25F}, inputs, 1), (Numbers{2, 1}));
  EXPECT_EQ(run(Nms{2, 0.5F, 0}, inputs), (Numbers{1, 0, 0, 1}));
}

TEST(Fft, MatchesTheDefiningSum) {
  EXPECT_TRUE(near(run(Fft{}, {tensor(f32, {4, 1}, {1, 2, 3, 4})}), {10, 0, -2, 2, -2, 0}));
  Random random(1);
  Numbers x(2 * 16);
  for (double& value : x) value = random.index(64) / 64.0;
  Numbers wanted(x.size());
  for (size_t k = 0; k < 16; ++k) {
    for (size_t n = 0; n < 16; ++n) {
      const double angle = -std::numbers::pi / 8 * static_cast<double>(k * n);
      wanted[2 * k] += x[2 * n] * std::cos(angle) - x[2 * n + 1] * std::sin(angle);
      wanted[2 * k + 1] += x[2 * n] * std::sin(angle) + x[2 * n + 1] * std::cos(angle);
    }
  }
  EXPECT_TRUE(near(run(Fft{}, {tensor(f32, {16, 2}, x)}), wanted));
}

TEST(Primitives, TakeEmptyTensors) {
  const Tensor x({DType::float32, {0, 2, 2, 2}}, nullptr);
  const std::vector<Op> all = {Unary{},
                               Convert{q8(1, 0)},
                               Reshape{{0}},
                               Copy{{0}, {1}, 5},
                               Concat{1},
                               Pad{{0, 1, 0, 0}, {0, 0, 0, 0}},
                               Pool{{}, {2, 2}},
                               Resize{{}, 3, 3},
                               Reduce{{}, {1}},
                               ArgReduce{.axis = 1},
                               Softmax{},
                               TopK{},
                               Fft{}};
  for (const Op& op : all) EXPECT_EQ(run(op, {x}), Numbers{}) << op.name();
  EXPECT_EQ(run(Binary{}, {x, x}), Numbers{});
  EXPECT_EQ(run(MatMul{}, {x, x}), Numbers{});
  EXPECT_EQ(run(Conv{}, {x, ramp(f32, {1, 1, 1, 2})}), Numbers{});
  EXPECT_EQ(run(Gather{1}, {x, vector(i32, {0})}), Numbers{});
}

TEST(Primitives, GiveTheSameBitsForInt8AndUint8) {
  const auto results = [](bool is_signed) {
    const int shift = is_signed ? 0 : 128;
    const ElementType element = {is_signed ? DType::int8 : DType::uint8, {0.07F, shift - 13}};
    Random random(1);
    Numbers values(6 * 6 * 4);
    for (double& value : values) value = random.index(256) - 128 + shift;
    const Tensor x = tensor(element, {1, 6, 6, 4}, values);
    const std::vector<Op> all = {Unary{UnaryFn::hard_swish},
                                 Pool{PoolFn::average, {2, 2}},
                                 Reduce{ReduceFn::mean, {3}},
                                 Resize{ResizeMethod::linear, 12, 12},
                                 Softmax{},
                                 Softmax{1, true}};
    std::vector<Numbers> outputs = {run(Binary{BinaryFn::mul}, {x, x}), run(MatMul{true}, {x, x})};
    for (const Op& op : all) outputs.push_back(run(op, {x}));
    for (Numbers& output : outputs) {
      for (double& value : output) value -= shift;
    }
    return outputs;
  };
  EXPECT_EQ(results(true), results(false));
}

}  // namespace
}  // namespace ulna::test
