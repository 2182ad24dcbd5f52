// Stages, the cache of routes, and the primitives whose work depends on data.
#include "backends/reference/reference_backend.h"
#include "formats/lowering/selection.h"
#include "formats/lowering/values.h"
#include "graph/tracer.h"
#include "runtime/program.h"
#include "unit/support.h"

namespace ulna::test {
namespace {

const ElementType i64{DType::int64};

/// Takes x, and gives t = |x - 1| and the elements of t that are not zero.
class Picker final : public Source {
 public:
  Picker(int& traces, bool lists_reads) : traces_(traces), lists_reads_(lists_reads) {}

  std::vector<TensorInfo> inputs() const override { return {list("x")}; }
  std::vector<TensorInfo> outputs() const override { return {list("t"), list("picked")}; }

  std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const override {
    ++traces_;
    const Value shifted = lowering::binary(builder, ops::BinaryFn::sub, inputs[0], 1.0);
    const Value t = lowering::unary(builder, ops::UnaryFn::abs, shifted);
    const LaterReads later_reads(builder, [&](std::vector<Value>& values) {
      if (lists_reads_) values.push_back(t);
    });
    return {t, builder.add(ops::Gather{}, {t, lowering::nonzero_positions(builder, t)})};
  }

 private:
  static TensorInfo list(const char* name) { return {name, DType::float32, {dynamic_length}}; }

  int& traces_;
  bool lists_reads_;
};

Model picker(int& traces, bool lists_reads = true) {
  return Model(std::make_shared<Program>(
      std::make_unique<Picker>(traces, lists_reads),
      std::vector<NamedBackend>{{"reference", reference::make_backend()}}, Options{.threads = 1}));
}

struct UnaryCounter final : Profiler {
  void record(const Step& step, int /*thread*/, Clock::time_point /*start*/,
              Clock::time_point /*end*/) override {
    count += step.primitive == ops::Unary::name ? 1 : 0;
  }
  int count = 0;
};

TEST(Stages, TraceOnlyForNewShapesAndAnswers) {
  int traces = 0;
  const Model model = picker(traces);
  const auto picked = [&](const Numbers& x) { return stored(model.run({vector(f32, x)})[1]); };
  traces = 0;
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(picked({1, 3, -4}), (Numbers{2, 5}));
    EXPECT_EQ(picked({1, 1, 1}), Numbers{});
    EXPECT_EQ(picked({7}), Numbers{6});
    EXPECT_EQ(picked({0, 1, 9}), (Numbers{1, 8}));
    EXPECT_EQ(traces, 3);
  }
  for (size_t length = 10; length < 50; ++length) picked(Numbers(length));
  traces = 0;
  EXPECT_EQ(picked({7}), Numbers{6});
  EXPECT_EQ(traces, 1) << "the cache is bounded";
}

TEST(Stages, ComputeAgainOnlyWhatTheImporterDidNotList) {
  for (const bool lists_reads : {true, false}) {
    int traces = 0;
    Session session = picker(traces, lists_reads).session();
    // A new shape, a new answer, and then neither.
    for (const Numbers& x : {Numbers{1, 3}, Numbers{-1, 3}, Numbers{1, 3}}) {
      UnaryCounter counter;
      const std::vector<Tensor> outputs = session.run(std::vector{vector(f32, x)}, &counter);
      EXPECT_EQ(stored(outputs[0]), (Numbers{1 - x[0], 2}));
      EXPECT_EQ(counter.count, lists_reads ? 1 : 2);
    }
  }
}

TEST(Stages, APlainBuilderKnowsOnlyConstants) {
  Builder b;
  EXPECT_EQ(stored(b.known(b.constant(vector(i32, {4})))), Numbers{4});
  EXPECT_REFUSED(b.known(b.input("x", type_of(i32, {1}))), "known only at run time");
}

/// Adds a fixed step to a total while that is below 10, and stacks the numbers of the passes.
ops::Loop accumulation() {
  Builder b;
  const Value pass = b.input("pass", type_of(i64, {}));
  const Value total = b.input("total", type_of(f32, {}));
  const Value next = lowering::binary(b, ops::BinaryFn::add, total, b.input("step", b.type(total)));
  b.output("go", lowering::binary(b, ops::BinaryFn::less, next, 10.0));
  b.output("next", next);
  b.output("row", pass);
  return {std::make_shared<const Graph>(std::move(b).finish()), 1, 4};
}

TEST(Loop, EndsByItsLimitConditionOrCapacity) {
  const Op loop = accumulation();
  Builder b;
  const std::vector<Value> made =
      b.add_multiple(loop, {b.input("limit", type_of(i64, {})), b.input("go", type_of(boolean, {})),
                            b.constant(Tensor::scalar(1.0F)), b.input("step", type_of(f32, {}))});
  for (const Value value : made) b.output(std::to_string(value.id), value);
  const Model model = load(std::move(b).finish());

  const auto expect = [&](int64_t limit, bool go, float step, double passes, const Numbers& rows) {
    const std::vector inputs = {Tensor::scalar(limit), Tensor::scalar(go), Tensor::scalar(1.0F),
                                Tensor::scalar(step)};
    for (const auto& outputs : {loop(inputs), model.run({inputs[0], inputs[1], inputs[3]})}) {
      EXPECT_EQ(stored(outputs[0]), Numbers{passes});
      EXPECT_EQ(stored(outputs[1]), Numbers{1 + passes * step});
      EXPECT_EQ(stored(outputs[2]), rows);
    }
  };
  expect(2, true, 1, 2, {0, 1, 0, 0});
  expect(9, true, 3, 3, {0, 1, 2, 0});
  expect(9, true, 1, 4, {0, 1, 2, 3});
  expect(9, false, 1, 0, {0, 0, 0, 0});
  expect(-1, true, 1, 0, {0, 0, 0, 0});
}

TEST(Loop, RefusesInputsThatItsBodyDoesNotTake) {
  std::vector types = {type_of(i64, {}), type_of(boolean, {}), type_of(f32, {2})};
  EXPECT_REFUSED(ops::Loop{}.infer(types), "the body must have");
  types.push_back(type_of(f32, {}));
  EXPECT_REFUSED(accumulation().infer(types), "must be float32[], but it is float32[2]");
}

TEST(Unique, PutsNanLastAndInOneGroup) {
  const std::vector<Tensor> found =
      Op(ops::Unique{true})(std::vector{tensor(f32, {5, 1}, {NAN, 2, -1, NAN, 2})});
  EXPECT_EQ(stored(found[0]), (Numbers{2, 1, 0, 0, 0}));
  EXPECT_EQ(stored(found[1]), (Numbers{2, 1, 0, 2, 1}));
  EXPECT_EQ(stored(found[2]), (Numbers{1, 2, 2, 0, 0}));
  EXPECT_EQ(stored(found[3]), Numbers{3});
}

}  // namespace
}  // namespace ulna::test
