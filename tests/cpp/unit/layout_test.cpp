// The rewrites that remove transpositions and repeated nodes.
#include "graph/rewriter.h"
#include "unit/passes_fixture.h"

namespace ulna::test {
namespace {

using namespace ops;

class PropagateLayout : public Passes {
 protected:
  Value to_nchw(Value x) { return transpose(x, {0, 3, 1, 2}); }
  Value to_nhwc(Value x) { return transpose(x, {0, 2, 3, 1}); }
  /// A pointwise convolution, as the ONNX importer gives it.
  Value conv_nchw(Value x, int64_t outputs) {
    return to_nchw(add(Conv{}, {to_nhwc(x), weights(f32, {outputs, 1, 1, shape(x)[1]})}));
  }
  Value relu(Value x) { return clamp(x, 0, INFINITY); }

  Value shuffle(Value x) {
    const Shape& s = shape(x);
    return reshape(transpose(reshape(x, {s[0], 2, -1, s[2], s[3]}), {0, 2, 1, 3, 4}), s);
  }

  /// One step of a channels-first network. `other` has the same shape.
  Value step(Value x, Value other) {
    const Shape& s = shape(x);
    const int axis = random.index(4);
    const auto side = [&] { return Dims{0, random.index(2), random.index(2), random.index(2)}; };
    Shape operand = s;
    for (int64_t& length : operand) length = random.one_in(2) ? 1 : length;
    if (random.one_in(2)) operand.erase(0);
    switch (random.index(13)) {
      case 0: return binary(BinaryFn::sub, x, other);
      case 1: return binary(BinaryFn::max, weights(f32, operand), x);
      case 2: return add(Select{}, {binary(BinaryFn::less, x, other), x, weights(f32, operand)});
      case 3: return s.product() > 2000 ? x : add(Concat{axis}, {x, other});
      case 4: return add(Pad{side(), side()}, {x});
      case 5: return slice(x, axis, {s[axis] - 1, s[axis] / 2 + 1, -1});
      case 6: return slice(x, axis, {s[axis] / 3, s[axis] - s[axis] / 3});
      case 7: {
        const Dims axes = random.pick<Dims>({{1}, {2}, {3}, {2, 3}, {0, 1}, {1, 2, 3}});
        return binary(BinaryFn::sub, x, add(Reduce{ReduceFn::max, axes}, {x}));
      }
      case 8: return s[1] % 2 == 0 ? shuffle(x) : unary(UnaryFn::abs, x);
      case 9: return reshape(relu(reshape(x, {s[0], s[1], -1})), s);
      case 10:
        return add(Gather{axis}, {x, constant(vector(i32, {0, static_cast<double>(s[axis] - 1)}))});
      default: return clamp(conv_nchw(x, random.integer(1, 6)), -2, 2);
    }
  }

  /// A step that only its own layout suits.
  Value awkward_step(Value x) {
    const Shape& s = shape(x);
    Dims order;
    for (int i = 0; i < 4; ++i) order.insert(random.index(i + 1), i);
    switch (random.index(6)) {
      case 0: return reshape(x, {s[0], s[2], s[1], s[3]});
      case 1: return binary(BinaryFn::add, x, feed(f32, {s[1], 1, s[3]}));
      case 2: return convert(add(ArgReduce{ReduceFn::max, random.index(4)}, {x}), f32);
      case 3: return add_multiple(TopK{}, {x}).front();
      default: return transpose(x, order);
    }
  }

  std::vector<Value> random_network(bool awkward) {
    reset();
    const auto length = [&] { return random.one_in(5) ? 1 : random.integer(2, 5); };
    std::vector<Value> values = {
        to_nchw(feed(f32, {random.integer(1, 2), length(), length(), length()}))};
    for (int count = 0; count < 12; ++count) {
      const Value x = random.one_in(4) ? values[random.index(std::ssize(values))] : values.back();
      const Value other =
          *std::ranges::find_if(values, [&](Value value) { return shape(value) == shape(x); });
      values.push_back(awkward && random.one_in(4) ? awkward_step(x) : step(x, other));
    }
    const Value inner = values[random.index(std::ssize(values))];
    return {to_nhwc(values.back()), awkward ? inner : to_nhwc(inner)};
  }
};

/// Elements that copies move one by one count twice, and those that they move in runs once.
int64_t copying_in(const Graph& graph) {
  int64_t cost = 0;
  for (const Node& node : graph.nodes()) {
    const auto* copy = node.op.as<Copy>();
    if (!copy) continue;
    int axis = copy->shape.rank() - 1;
    while (axis > 0 && copy->shape[axis] == 1) --axis;
    cost += copy->shape.product() * (axis < 0 || copy->strides[axis] == 1 ? 1 : 2);
  }
  return cost;
}

TEST_F(PropagateLayout, BatchNormAndActivationReachTheirConvolution) {
  Value x = to_nchw(feed(f32, {2, 3, 4, 5}));
  for (int layer = 0; layer < 2; ++layer) {
    x = binary(BinaryFn::mul, conv_nchw(x, 4), weights(f32, {4, 1, 1}));
    x = relu(binary(BinaryFn::add, x, weights(f32, {1, 4, 1, 1})));
  }
  EXPECT_EQ(optimized({x}), "Conv Unary Conv Unary Copy");
}

TEST_F(PropagateLayout, ShortcutsAndSharedValuesCancel) {
  const Value x = relu(conv_nchw(to_nchw(feed(f32, {1, 3, 4, 5})), 4));
  const Value sum = binary(BinaryFn::add, conv_nchw(x, 4), x);
  const Value joined = add(Concat{1}, {sum, conv_nchw(sum, 2), x});
  const Value padded = add(Pad{{0, 0, 1, 0}, {0, 0, 0, 2}}, {joined});
  EXPECT_EQ(optimized({to_nhwc(conv_nchw(slice(padded, 1, {1, 8}), 3))}),
            "Conv Unary Conv Binary Conv Concat Pad Copy Conv");
}

TEST_F(PropagateLayout, SqueezeAndExcite) {
  for (const int64_t batch : {1, 2}) {
    const Value x = conv_nchw(to_nchw(feed(f32, {batch, 2, 4, 5})), 4);
    const Value mean = add(Reduce{ReduceFn::mean, {2, 3}}, {x});
    const Value gate = clamp(conv_nchw(relu(conv_nchw(mean, 2)), 4), 0, 1);
    EXPECT_EQ(optimized({to_nhwc(binary(BinaryFn::mul, x, gate))}),
              "Conv Reduce Conv Unary Conv Unary Binary");
  }
}

TEST_F(PropagateLayout, ChannelShuffleStaysOneCopy) {
  const Value x = conv_nchw(to_nchw(feed(f32, {1, 6, 4, 5})), 4);
  const Value mixed = shuffle(add(Concat{1}, {x, conv_nchw(x, 4)}));
  EXPECT_EQ(optimized({to_nhwc(conv_nchw(mixed, 3))}), "Conv Conv Concat Copy Reshape Conv");
  const Value halves =
      add(Concat{1}, {slice(mixed, 1, {0, 4}), conv_nchw(slice(mixed, 1, {4, 4}), 4)});
  const Graph graph = rewritten({to_nhwc(halves)});
  for (const Node& node : graph.nodes()) {
    if (const auto* concat = node.op.as<Concat>()) {
      EXPECT_EQ(concat->axis, 3);
    }
  }
}

TEST_F(PropagateLayout, OneSpatialAxisAndConversions) {
  const Value x = transpose(feed(q8(0.5F, 1), {2, 5, 3}), {0, 2, 1});
  const Value real = convert(relabel(x, {0.25F, 0}), f32);
  const Value image = reshape(binary(BinaryFn::add, real, convert(x, f32)), {2, 3, 1, 5});
  EXPECT_EQ(optimized({to_nhwc(image)}), "Bitcast Convert Convert Binary Reshape");
}

TEST_F(PropagateLayout, StaysWhereMovingWouldCopyMore) {
  const Value x = to_nchw(feed(f32, {1, 3, 4, 5}));
  EXPECT_EQ(optimized({relu(x), unary(UnaryFn::abs, x)}), "Copy Unary Unary");
  EXPECT_EQ(optimized({add(Concat{1}, {x, x})}), "Copy Concat");
  EXPECT_EQ(
      optimized({convert(to_nchw(unary(UnaryFn::neg, feed({DType::int16}, {1, 3, 4, 5}))), f32)}),
      "Unary Copy Convert");
}

TEST_F(PropagateLayout, NodesThatNeedTheirAxesKeepThem) {
  tolerance = 1e-6;
  const Value x = to_nchw(feed(f32, {1, 3, 4, 5}));
  EXPECT_EQ(optimized({to_nhwc(add(Softmax{}, {x}))}), "Copy Softmax Copy");
  EXPECT_EQ(optimized({add(Reduce{ReduceFn::sum, {1, 2}}, {x})}), "Copy Reduce");
  const Value heads = transpose(feed(f32, {2, 3, 4}), {1, 0, 2});
  EXPECT_EQ(optimized({transpose(add(Softmax{}, {heads}), {1, 0, 2})}), "Softmax");
  const ElementType per_channel{DType::int8, {{1, 2, 3, 4, 5}, {0, 0, 0, 0, 0}, 1}};
  EXPECT_EQ(optimized({to_nhwc(convert(convert(x, per_channel), f32))}),
            "Copy Convert Convert Copy");
}

TEST_F(PropagateLayout, RandomNetworksKeepTheirValuesAndNeverCopyMore) {
  tolerance = 1e-4;
  int64_t total_before = 0;
  int64_t total_after = 0;
  for (int network = 0; network < 600; ++network) {
    SCOPED_TRACE(network);
    const bool awkward = network % 2 == 1;
    const std::vector<Value> outputs = random_network(awkward);
    Graph original = graph_of(outputs);
    Rewriter::prune(original);
    const int64_t before = copying_in(original);
    const int64_t after = copying_in(rewritten(outputs));
    EXPECT_LE(after, before);
    total_before += awkward ? 0 : before;
    total_after += awkward ? 0 : after;
  }
  // What stays of the plain networks is their slices and shuffles.
  EXPECT_LT(total_after, total_before / 3);
}

using Hoist = Passes;

TEST_F(Hoist, BiasAndShortcutReachAProductThroughReshapes) {
  const Value x = feed(f32, {2, 3, 4});
  const Value y = reshape(add(MatMul{}, {reshape(x, {6, 4}), weights(f32, {4, 4})}), {2, 3, 4});
  EXPECT_EQ(optimized({binary(BinaryFn::add, weights(f32, {4}), y)}), "Reshape MatMul Reshape");
  EXPECT_EQ(optimized({binary(BinaryFn::sub, x, y)}), "Reshape MatMul Binary Reshape");
  for (const Shape& other : {Shape{3, 1}, Shape{3, 4}, Shape{2, 1, 1, 4}}) {
    EXPECT_EQ(optimized({binary(BinaryFn::add, y, weights(f32, other))}),
              "Reshape MatMul Reshape Binary");
  }
  const Value z = reshape(add(MatMul{}, {feed(f32, {2, 4}), weights(f32, {4, 12})}), {2, 3, 4});
  EXPECT_EQ(optimized({binary(BinaryFn::add, y, z)}),
            "Reshape MatMul MatMul Reshape Binary Reshape");
}

TEST_F(Hoist, ClimbsOnlyAFewMoves) {
  Value x = unary(UnaryFn::neg, feed(f32, {3, 5}));
  for (int link = 0; link < 3; ++link)
    x = unary(UnaryFn::neg, reshape(transpose(x, {1, 0}), {3, 5}));
  EXPECT_EQ(optimized({x}), "Unary Unary Copy Reshape Copy Reshape Unary Unary Copy Reshape");
}

using FoldTranspose = Passes;

TEST_F(FoldTranspose, TakesOnlyASwapOfTheMatrixAxes) {
  const Value a = feed(f32, {2, 3, 4});
  const auto times = [&](Value b) { return optimized({add(MatMul{}, {a, b})}); };
  const Value turned = transpose(feed(f32, {2, 5, 4}), {0, 2, 1});
  EXPECT_EQ(times(turned), "MatMul");
  EXPECT_EQ(times(transpose(feed(f32, {4, 2, 5}), {1, 0, 2})), "Copy MatMul");
  EXPECT_EQ(times(reshape(transpose(feed(f32, {20, 2}), {1, 0}), {2, 4, 5})),
            "Copy Reshape MatMul");
  EXPECT_EQ(optimized({turned, add(MatMul{}, {a, turned})}), "Copy MatMul");
}

using Subexpressions = Passes;

TEST_F(Subexpressions, EqualNodesBecomeOne) {
  const Value x = feed(f32, {4});
  const Value y = feed(f32, {4});
  const auto branch = [&](Value a, Value b, double c, float high) {
    return clamp(binary(BinaryFn::max, binary(BinaryFn::sub, a, b), scalar(f32, c)), -1, high);
  };
  const Value first = branch(x, y, 0.5, 1);
  EXPECT_EQ(optimized({first, branch(x, y, 0.5, 1)}), "Binary Binary Unary");
  EXPECT_EQ(optimized({first, branch(x, y, 0.5, 2)}), "Binary Binary Unary Unary");
  EXPECT_EQ(optimized({first, branch(x, y, 0.25, 1)}), "Binary Binary Unary Binary Unary");
  EXPECT_EQ(optimized({first, branch(y, x, 0.5, 1)}), "Binary Binary Unary Binary Binary Unary");
}

}  // namespace
}  // namespace ulna::test
