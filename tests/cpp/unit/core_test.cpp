// Types, tensors, constants and the builder.
#include <cmath>
#include <cstring>

#include "unit/support.h"

namespace ulna::test {
namespace {

Float16 from_bits(int bits) {
  Float16 value;
  value.bits = static_cast<uint16_t>(bits);
  return value;
}

/// IEEE 754's definition of a finite, positive binary16 number.
float defined_value(int bits) {
  const int exponent = bits >> 10;
  const auto fraction = static_cast<float>(bits & 1023);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

TEST(Float16, EveryFiniteValueConvertsBothWays) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float value = defined_value(bits);
    ASSERT_EQ(static_cast<float>(from_bits(bits)), value);
    ASSERT_EQ(static_cast<float>(from_bits(bits | 0x8000)), -value);
    ASSERT_EQ(Float16(value).bits, bits);
    ASSERT_EQ(Float16(-value).bits, bits | 0x8000);
  }
}

TEST(Float16, EveryMidpointRoundsToEven) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float middle = (defined_value(bits) + defined_value(bits + 1)) / 2;
    ASSERT_EQ(Float16(middle).bits, bits + bits % 2);
    ASSERT_EQ(Float16(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(Float16(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
}

TEST(Float16, KeepsInfinitiesAndNan) {
  EXPECT_EQ(static_cast<float>(Float16(-1e9F)), -INFINITY);
  EXPECT_EQ(static_cast<float>(Float16(INFINITY)), INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(NAN))));
  for (int bits = 0x7c01; bits < 0x8000; ++bits) {
    ASSERT_TRUE(std::isnan(static_cast<float>(from_bits(bits))));
  }
}

TEST(Dims, EditsAndRefusesTooManyAxes) {
  Dims dims = {2, 3, 4};
  dims.insert(1, 7);
  dims.erase(0);
  EXPECT_EQ(dims, (Dims{7, 3, 4}));
  EXPECT_EQ(dense_strides(dims), (Dims{12, 4, 1}));
  EXPECT_REFUSED(Dims::filled(max_rank + 1, 1), "more than the 8 axes");
}

TEST(Quantization, RefusesBadScales) {
  for (const float scale : {0.0F, -1.0F, INFINITY, NAN}) {
    EXPECT_REFUSED(Quantization(scale, 0), "positive and finite");
  }
  EXPECT_REFUSED(Quantization({1, 2}, {0}, 0), "as many zero points as scales");
}

TEST(Quantization, OnePairIsPerTensor) {
  EXPECT_EQ(Quantization({0.5F}, {3}, 2), Quantization(0.5F, 3));
  EXPECT_NE(Quantization({1, 2}, {0, 0}, 0), Quantization({1, 2}, {0, 0}, 1));
  EXPECT_NE(Quantization({1, 2}, {0, 0}, 0), Quantization({1, 3}, {0, 0}, 0));
}

TEST(TensorType, RefusesWhatCannotExist) {
  constexpr int64_t huge = int64_t{1} << 40;
  EXPECT_REFUSED(type_of(f32, {2, -1}).validate(), "negative length");
  EXPECT_REFUSED(type_of(f32, {huge, 0, huge}).validate(), "elements that Ulna allows");
  EXPECT_REFUSED(type_of({DType::float32, {1, 0}}, {}).validate(), "only integers");
  EXPECT_REFUSED(type_of(q8(1, 128), {}).validate(), "zero point 128");
  EXPECT_REFUSED(type_of({DType::int8, {{1, 2}, {0, 0}, 0}}, {3}).validate(),
                 "scales do not match");
}

TEST(Tensor, ChecksDtypeCountAndAddress) {
  const Tensor x = Tensor::of<int32_t>({2}, {5, 6});
  EXPECT_EQ(x.values<int32_t>()[1], 6);
  EXPECT_REFUSED(x.values<float>(), "holds int32, not float32");
  EXPECT_REFUSED(Tensor::of<float>({3}, {1}), "needs 3 values");
  EXPECT_REFUSED(Tensor(type_of(i32, {1}), x.bytes() + 1), "aligned to 4 bytes");
  EXPECT_REFUSED(Tensor(type_of(i32, {1}), nullptr), "is null");
}

/// A primitive from outside the library, which copies its input and counts how often.
struct Counted {
  int* calls = nullptr;

  static constexpr std::string_view name = "Counted";
  TensorType infer(InputTypes inputs) const { return inputs[0]; }
  void evaluate(Inputs inputs, Outputs outputs) const {
    ++*calls;
    std::memcpy(outputs[0].bytes(), inputs[0].bytes(), inputs[0].type().bytes());
  }
  bool operator==(const Counted&) const = default;
};

Constant fold(const Op& op, const Constant& input) {
  return Constant::fold(op, {&input, 1}, op.infer({&input.type(), 1})).front();
}

TEST(Constant, LargeFoldExistsOnlyWhileHeld) {
  int calls = 0;
  const Constant folded = fold(Counted{&calls}, Constant(ramp(f32, {1000})));
  EXPECT_EQ(calls, 0);
  {
    const Tensor held = folded.value();
    EXPECT_EQ(folded.value().bytes(), held.bytes());
    EXPECT_EQ(calls, 1);
  }
  EXPECT_EQ(stored(folded.value())[999], 999);
  EXPECT_EQ(calls, 2);
}

TEST(Constant, SmallFoldIsComputedOnce) {
  int calls = 0;
  const Constant folded = fold(Counted{&calls}, Constant(ramp(f32, {4})));
  EXPECT_EQ(folded, Constant(ramp(f32, {4})));
  EXPECT_EQ(stored(folded.value()), (Numbers{0, 1, 2, 3}));
  EXPECT_EQ(calls, 1);
}

TEST(Constant, SameFoldOfSameOriginIsShared) {
  const Constant weights(ramp(f32, {1000}));
  const Constant negated = fold(ops::Unary{ops::UnaryFn::neg}, weights);
  EXPECT_EQ(fold(ops::Unary{ops::UnaryFn::neg}, weights), negated);
  EXPECT_NE(fold(ops::Unary{ops::UnaryFn::abs}, weights), negated);
  EXPECT_EQ(fold(ops::Reshape{{10, 100}}, weights).value().bytes(), weights.value().bytes());
}

TEST(Constant, LongChainOfFoldsHasBoundedCost) {
  int calls = 0;
  Constant chain(ramp(f32, {1000}));
  for (int i = 0; i < 100; ++i) chain = fold(Counted{&calls}, chain);
  calls = 0;
  EXPECT_EQ(stored(chain.value())[7], 7);
  EXPECT_LT(calls, 10);
}

TEST(Constant, DerivedDataIsSharedByKeyWhileHeld) {
  const Constant weights(ramp(f32, {4}));
  int made = 0;
  const auto derive = [&](const char* key) {
    return weights.derive<int>(key, [&] { return ++made; });
  };
  auto held = derive("a");
  EXPECT_EQ(derive("a"), held);
  EXPECT_EQ(*derive("b"), 2);
  held.reset();
  EXPECT_EQ(*derive("a"), 3);
}

class Building : public testing::Test, public Builder {
 protected:
  Numbers folded(Value value) const { return stored(graph().constant(value)->value()); }

  const Value matrix = constant(ramp(i32, {2, 3}));
  const Value x = input("x", type_of(f32, {2, 3}));
};

TEST_F(Building, FoldsConstants) {
  EXPECT_EQ(folded(transpose(matrix, {1, 0})), (Numbers{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(folded(slice(matrix, 1, {2, 2, -2})), (Numbers{2, 0, 5, 3}));
  EXPECT_EQ(folded(broadcast(slice(matrix, 1, {1, 1}), {2, 2})), (Numbers{1, 1, 4, 4}));
  EXPECT_EQ(folded(clamp(matrix, 1, 3)), (Numbers{1, 1, 2, 3, 3, 3}));
  EXPECT_EQ(folded(slice(x, 0, {0, 0})), Numbers{});
  EXPECT_TRUE(graph().nodes().empty());
}

TEST_F(Building, ShorthandsSkipWhatDoesNothing) {
  for (const Value same : {reshape(x, {-1, 3}), transpose(x, {0, 1}), slice(x, 0, {0, 2}),
                           broadcast(x, {2, 3}), convert(x, f32), clamp(x, -INFINITY, INFINITY)}) {
    EXPECT_EQ(same, x);
  }
}

TEST_F(Building, CarriesScalesAcrossLayout) {
  const Value w = constant(ramp({DType::int8, {{1, 2}, {0, 0}, 0}}, {2, 3}));
  EXPECT_EQ(type(transpose(w, {1, 0})).quantization.axis(), 1);
  EXPECT_EQ(type(reshape(w, {1, 1, 2, 3})).quantization.axis(), 2);
  EXPECT_REFUSED(reshape(w, {6}), "quantised per channel");
}

TEST_F(Building, RefusesMistakes) {
  EXPECT_REFUSED(input("x", {}), "already has an input named \"x\"");
  EXPECT_REFUSED(output("y", Value{99}), "not part of this graph");
  EXPECT_REFUSED(add(ops::Binary{}, {x, matrix}), "Binary: the inputs must share an element type");
  EXPECT_REFUSED(add(ops::TopK{}, {x}), "use add_multiple");
  EXPECT_REFUSED(reshape(x, {-1, 4}), "cannot reshape [2, 3] to [-1, 4]");
  EXPECT_REFUSED(reshape(x, {-1, -1}), "cannot reshape");
  EXPECT_REFUSED(transpose(x, {0, 0}), "each axis");
  EXPECT_REFUSED(slice(x, 1, {1, 3}), "do not fit axis 1");
  EXPECT_REFUSED(slice(x, 1, {0, 3, INT64_MAX}), "do not fit axis 1");
  EXPECT_REFUSED(broadcast(x, {4, 3}), "cannot broadcast");
}

}  // namespace
}  // namespace ulna::test
