// What each primitive refuses, and the words that say why.
#include <cmath>

#include "unit/support.h"

namespace ulna::test {
namespace {

using namespace ops;

testing::AssertionResult rejects(const Op& op, const std::vector<TensorType>& inputs,
                                 const char* words) {
  return refuses([&] { op.infer(inputs); }, words);
}

TensorType floats(const Shape& shape) { return type_of(f32, shape); }
TensorType ints(const Shape& shape) { return type_of(i32, shape); }
TensorType bytes(const Shape& shape) { return type_of(q8(1, 0), shape); }

const TensorType image = floats({1, 4, 4, 2});
const TensorType filter = floats({6, 3, 3, 2});
const TensorType per_channel = {DType::int8, {2, 2}, {{1, 2}, {0, 0}, 0}};
const TensorType booleans = {DType::boolean, {2}};
const TensorType complex = {DType::complex64, {2}};

TEST(TypeRules, EveryPrimitiveCountsItsInputs) {
  const std::vector<Op> all = {
      Unary{},         Binary{},  Select{},  Convert{},   Table{},     DynamicQuantize{},
      Pool{},          Resize{},  Gather{},  GatherNd{},  ScatterNd{}, TopK{},
      Nms{},           Reshape{}, Bitcast{}, Copy{},      Pad{},       Conv{},
      ConvTranspose{}, MatMul{},  Reduce{},  ArgReduce{}, Softmax{},   Fft{}};
  for (const Op& op : all) {
    EXPECT_TRUE(rejects(op, {}, "but has 0")) << op.name();
    EXPECT_TRUE(rejects(op, {image, image, image, image}, "but has 4")) << op.name();
  }
  EXPECT_TRUE(rejects(Concat{}, {}, "at least one input"));
}

TEST(TypeRules, EnumeratorsMustExist) {
  const auto dtype = static_cast<DType>(99);
  const std::vector<Op> all = {Unary{static_cast<UnaryFn>(99)},
                               Unary{.result = ElementType{dtype}},
                               Convert{{dtype}},
                               Bitcast{{dtype}},
                               Pool{static_cast<PoolFn>(99)},
                               Resize{static_cast<ResizeMethod>(99)},
                               Pad{.mode = static_cast<PadMode>(99)},
                               Reduce{static_cast<ReduceFn>(99)},
                               ArgReduce{.index_dtype = dtype}};
  for (const Op& op : all) EXPECT_TRUE(rejects(op, {image}, "but it is 99")) << op.name();
  EXPECT_TRUE(rejects(Binary{static_cast<BinaryFn>(99)}, {image, image}, "but it is 99"));
  EXPECT_TRUE(
      rejects(ScatterNd{static_cast<ScatterFn>(99)}, {image, image, image}, "but it is 99"));
}

TEST(TypeRules, Elementwise) {
  EXPECT_TRUE(rejects(Unary{UnaryFn::exp}, {ints({2})}, "plain integers take only"));
  EXPECT_TRUE(rejects(Unary{UnaryFn::neg}, {booleans}, "must hold numbers"));
  EXPECT_TRUE(rejects(Unary{UnaryFn::neg}, {complex}, "cannot be complex"));
  EXPECT_TRUE(rejects(Unary{UnaryFn::neg}, {per_channel}, "per channel"));
  EXPECT_TRUE(rejects(Unary{UnaryFn::logical_not}, {image}, "must be boolean"));
  EXPECT_TRUE(rejects(Unary{UnaryFn::clamp, 2, 1}, {image}, "they are 2 and 1"));
  EXPECT_TRUE(rejects(Unary{UnaryFn::clamp, NAN, 1}, {image}, "in order"));
  EXPECT_TRUE(rejects(Unary{.result = q8(1, 0)}, {image}, "use Convert"));
  EXPECT_TRUE(rejects(Binary{}, {floats({2, 3}), floats({2})}, "[2, 3] and [2] do not broadcast"));
  EXPECT_TRUE(rejects(Binary{}, {floats({2}), bytes({2})}, "share an element type"));
  EXPECT_TRUE(rejects(Binary{BinaryFn::logical_or}, {image, image}, "must be boolean"));
  EXPECT_TRUE(rejects(Binary{BinaryFn::less, q8(1, 0)}, {bytes({}), bytes({})}, "no result type"));
  EXPECT_TRUE(rejects(Select{}, {image, image, image}, "condition must be boolean"));
  EXPECT_TRUE(rejects(Select{}, {booleans, ints({}), floats({})}, "share an element type"));
  EXPECT_TRUE(rejects(Convert{f32}, {complex}, "pairs of floats"));
  EXPECT_TRUE(rejects(Convert{per_channel.element()}, {image}, "scales do not match"));
  EXPECT_TRUE(rejects(Table{}, {bytes({2}), bytes({255})}, "256 entries"));
  EXPECT_TRUE(rejects(Table{}, {ints({2}), bytes({256})}, "8- or 16-bit"));
  EXPECT_TRUE(rejects(DynamicQuantize{}, {image}, "float32 matrix"));
}

TEST(TypeRules, Layout) {
  EXPECT_TRUE(rejects(Reshape{{31}}, {image}, "32 and 31 elements"));
  EXPECT_TRUE(rejects(Reshape{{-4, -8}}, {image}, "negative length"));
  EXPECT_TRUE(rejects(Reshape{{4}}, {per_channel}, "per channel"));
  EXPECT_TRUE(rejects(Bitcast{ints({2})}, {bytes({7})}, "7 and 8 bytes"));
  EXPECT_TRUE(rejects(Bitcast{booleans}, {bytes({2})}, "must be 0 or 1"));
  EXPECT_TRUE(rejects(Copy{{2}, {}}, {image}, "a stride for each axis"));
  EXPECT_TRUE(rejects(Copy{{2}, {32}}, {image}, "reaches outside"));
  EXPECT_TRUE(rejects(Copy{{2}, {-1}}, {image}, "reaches outside"));
  EXPECT_TRUE(rejects(Copy{{2}, {1}, INT64_MAX}, {image}, "reaches outside"));
  EXPECT_TRUE(rejects(Copy{{max_elements}, {max_elements}}, {image}, "reaches outside"));
  EXPECT_TRUE(rejects(Copy{{1}, {INT64_MIN}}, {image}, "stride must be"));
  EXPECT_TRUE(rejects(Concat{-1}, {image}, "no axis -1"));
  EXPECT_TRUE(rejects(Concat{0}, {image, filter}, "differ only along axis 0"));
  EXPECT_TRUE(rejects(Concat{1}, {image, floats({1})}, "differ only along axis 1"));
  EXPECT_TRUE(rejects(Concat{}, {floats({max_elements}), floats({1})}, "that Ulna allows"));
  EXPECT_TRUE(rejects(Pad{{1}, {1}}, {image}, "padding for each axis"));
  EXPECT_TRUE(rejects(Pad{{-1}, {0}}, {floats({3})}, "but it is -1"));
  EXPECT_TRUE(rejects(Pad{{INT64_MAX}, {INT64_MAX}}, {floats({3})}, "padding must be"));
  EXPECT_TRUE(rejects(Pad{{3}, {0}, PadMode::reflect}, {floats({3})}, "at most 2"));
  EXPECT_TRUE(rejects(Pad{{0}, {4}, PadMode::symmetric}, {floats({3})}, "at most 3"));
  EXPECT_TRUE(rejects(Pad{{1}, {1}}, {floats({3}), floats({2})}, "one element"));
}

TEST(TypeRules, Windows) {
  const auto conv = [](const Window& window, const char* words) {
    return rejects(Conv{window}, {image, filter}, words);
  };
  EXPECT_TRUE(conv({.strides = {1}}, "each of the 2 spatial axes"));
  EXPECT_TRUE(conv({.strides = {1, 0}}, "stride must be"));
  EXPECT_TRUE(conv({.strides = {1, INT64_MAX}}, "stride must be"));
  EXPECT_TRUE(conv({.dilations = {INT64_MAX, 1}}, "dilation must be"));
  EXPECT_TRUE(conv({.dilations = {2, 1}}, "spans 5 elements"));
  EXPECT_TRUE(conv({.pad_before = {0, -1}}, "padding must be"));
  EXPECT_TRUE(conv({.pad_after = {INT64_MAX, 0}}, "padding must be"));
  EXPECT_TRUE(conv({.pad_after = {max_elements, max_elements}}, "that Ulna allows"));
  EXPECT_TRUE(
      rejects(ConvTranspose{{.pad_after = {7, 0}}}, {image, filter}, "crops more than the 6"));
  EXPECT_TRUE(rejects(Pool{{}, {2}}, {image}, "2 spatial axes"));
  EXPECT_TRUE(rejects(Pool{{}, {0, 1}}, {image}, "kernel's length"));
  EXPECT_TRUE(rejects(Pool{{}, {2, 2}, {.pad_before = {2, 0}}}, {image}, "only padding"));
  EXPECT_TRUE(rejects(Pool{{}, {2, 2}, {.pad_after = {0, 2}}}, {image}, "only padding"));
  // The first and last windows touch the one element, and those between step over it.
  EXPECT_TRUE(rejects(Pool{{}, {2}, {{1}, {3}, {3}, {3}}}, {floats({1, 1, 1})}, "window 1 along"));
}

TEST(TypeRules, SumsOfProducts) {
  EXPECT_TRUE(rejects(Conv{}, {floats({4, 2}), filter}, "one to three spatial axes"));
  EXPECT_TRUE(rejects(Conv{}, {image, floats({})}, "[outputs, kernel..., channels]"));
  EXPECT_TRUE(rejects(Conv{.groups = 0}, {image, filter}, "number of groups"));
  EXPECT_TRUE(rejects(Conv{.groups = 3}, {image, filter}, "3 groups must divide"));
  EXPECT_TRUE(rejects(Conv{.groups = 2}, {image, filter}, "last axis is 1"));
  EXPECT_TRUE(rejects(Conv{}, {image, filter, floats({5})}, "each of the 6 outputs"));
  EXPECT_TRUE(rejects(Conv{}, {image, bytes(filter.shape)}, "share an element type"));
  EXPECT_TRUE(rejects(Conv{.result = q8(1, 0)}, {image, filter}, "for integer inputs"));
  const TensorType square = bytes({2, 2});
  EXPECT_TRUE(rejects(MatMul{}, {floats({2}), image}, "rank of at least 2"));
  EXPECT_TRUE(rejects(MatMul{}, {floats({2, 3}), floats({2, 3})}, "inner lengths are 3 and 2"));
  EXPECT_TRUE(rejects(MatMul{}, {floats({2, 1, 1}), floats({3, 1, 1})}, "do not broadcast"));
  EXPECT_TRUE(rejects(MatMul{}, {ints({2, 2}), ints({2, 2})}, "8- or 16-bit"));
  EXPECT_TRUE(rejects(MatMul{}, {square, per_channel}, "along their output axis, 1"));
  EXPECT_TRUE(rejects(MatMul{}, {per_channel, square}, "per channel"));
  EXPECT_TRUE(rejects(MatMul{}, {square, square, floats({2})}, "int32 or int64"));
  EXPECT_TRUE(rejects(MatMul{.result = ElementType{DType::int8}}, {square, square}, "plain int8"));
  EXPECT_TRUE(rejects(MatMul{true}, {bytes({1, max_elements}), bytes({1, max_elements})},
                      "number of products"));
}

TEST(TypeRules, Reductions) {
  EXPECT_TRUE(rejects(Reduce{{}, {4}}, {image}, "no axis 4"));
  EXPECT_TRUE(rejects(Reduce{{}, {int64_t{1} << 32}}, {image}, "no axis"));
  EXPECT_TRUE(rejects(Reduce{{}, {1, 1}}, {image}, "rise strictly"));
  EXPECT_TRUE(rejects(Reduce{ReduceFn::sum}, {booleans}, "must hold numbers"));
  EXPECT_TRUE(rejects(Reduce{ReduceFn::max, {}, q8(2, 0)}, {bytes({2})}, "keep the element type"));
  EXPECT_TRUE(rejects(ArgReduce{ReduceFn::sum}, {image}, "min or max"));
  EXPECT_TRUE(rejects(ArgReduce{.index_dtype = DType::int8}, {image}, "int32 or int64"));
  EXPECT_TRUE(rejects(ArgReduce{}, {floats({0})}, "length of the axis"));
  EXPECT_TRUE(rejects(Softmax{}, {floats({})}, "rank of at least 1"));
  EXPECT_TRUE(rejects(Softmax{}, {ints({2})}, "quantised to 8 or 16 bits"));
  EXPECT_TRUE(rejects(Softmax{-1}, {image}, "beta must be"));
}

TEST(TypeRules, IndicesImagesAndSignals) {
  EXPECT_TRUE(rejects(Gather{}, {image, floats({})}, "plain int32 or int64"));
  EXPECT_TRUE(rejects(Gather{0, 1}, {image, ints({1})}, "batch rank"));
  EXPECT_TRUE(rejects(Gather{1, 1}, {image, ints({2})}, "first 1 axes"));
  EXPECT_TRUE(rejects(GatherNd{}, {image, ints({5})}, "address 5 axes"));
  EXPECT_TRUE(rejects(GatherNd{}, {image, ints({})}, "rank of at least 1"));
  EXPECT_TRUE(rejects(ScatterNd{}, {image, ints({7, 3}), floats({7})}, "need updates [7, 2]"));
  EXPECT_TRUE(rejects(ScatterNd{ScatterFn::add}, {bytes({2}), ints({1}), bytes({})}, "quantised"));
  EXPECT_TRUE(rejects(TopK{3}, {image}, "from 0 to 2"));
  EXPECT_TRUE(rejects(Nms{}, {floats({3, 4}), floats({1, 2})}, "boxes [n, 4]"));
  EXPECT_TRUE(rejects(Nms{-1}, {floats({3, 4}), floats({1, 3})}, "boxes to keep"));
  EXPECT_TRUE(rejects(Resize{{}, 2, 2}, {floats({2, 2})}, "[batch, height, width, channels]"));
  EXPECT_TRUE(rejects(Resize{{}, -1, 2}, {image}, "height must be"));
  EXPECT_TRUE(rejects(Resize{{}, 2, 2}, {floats({1, 0, 1, 1})}, "input's height"));
  EXPECT_TRUE(
      rejects(Resize{ResizeMethod::linear, 2, 2}, {ints(image.shape)}, "linear interpolation"));
  EXPECT_TRUE(rejects(Fft{}, {floats({6, 2})}, "power of two"));
  EXPECT_TRUE(rejects(Fft{}, {floats({8, 3})}, "[..., n, 2]"));
}

}  // namespace
}  // namespace ulna::test
