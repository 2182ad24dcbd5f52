// Partitioning, memory planning, threads and sessions.
#include <atomic>
#include <thread>

#include "backends/reference/reference_backend.h"
#include "graph/graph_source.h"
#include "random.h"
#include "runtime/program.h"
#include "runtime/thread_pool.h"
#include "unit/support.h"

namespace ulna::test {
namespace {

/// Takes only Binary nodes, and notes the size of each graph that it compiles.
class BinaryBackend final : public Backend {
 public:
  mutable std::vector<size_t> compiled_sizes;

  std::string description() const override { return "runs Binary"; }
  std::optional<std::string> refusal(const Graph& /*graph*/, const Node& node) const override {
    return node.op.is<ops::Binary>() ? std::nullopt : std::optional<std::string>("not Binary");
  }
  std::unique_ptr<Executable> compile(const Graph& graph,
                                      const CompileOptions& options) const override {
    compiled_sizes.push_back(graph.nodes().size());
    return reference::make_backend()->compile(graph, options);
  }
};

/// With s = x * x + x, the outputs are -s * x + s, and s.
Graph polynomial() {
  Builder b;
  const Value x = b.input("x", type_of(f32, {3}));
  const ops::Binary add{ops::BinaryFn::add};
  const ops::Binary mul{ops::BinaryFn::mul};
  const Value s = b.add(add, {b.add(mul, {x, x}), x});
  const Value negated = b.add(ops::Unary{ops::UnaryFn::neg}, {s});
  b.output("y", b.add(add, {b.add(mul, {negated, x}), s}));
  b.output("s", s);
  return std::move(b).finish();
}

Model model_on(std::vector<NamedBackend> backends) {
  return Model(std::make_shared<Program>(source_of(polynomial()), std::move(backends),
                                         Options{.threads = 1}));
}

TEST(Partitioning, FallsBackAndSaysWhy) {
  const auto binary = std::make_shared<BinaryBackend>();
  const Model model = model_on({{"binary", binary}, {"reference", reference::make_backend()}});
  EXPECT_EQ(binary->compiled_sizes, (std::vector<size_t>{2, 2}));
  const std::vector<Tensor> outputs = model.run({vector(f32, {1, 2, 3})});
  EXPECT_EQ(stored(outputs[0]), (Numbers{0, -6, -24}));
  EXPECT_EQ(stored(outputs[1]), (Numbers{2, 6, 12}));

  const PlanSummary plan = model.plan(std::vector<Shape>{{3}});
  ASSERT_EQ(plan.nodes.size(), 5U);
  EXPECT_EQ(plan.nodes[0].backend, "binary");
  EXPECT_EQ(plan.nodes[0].fallback_reason, "");
  EXPECT_EQ(plan.nodes[2].backend, "reference");
  EXPECT_EQ(plan.nodes[2].fallback_reason, "binary: not Binary");
}

TEST(Partitioning, RefusesANodeThatNoBackendTakes) {
  EXPECT_REFUSED(model_on({{"binary", std::make_shared<BinaryBackend>()}}),
                 "no backend runs Unary (binary: not Binary)");
}

TEST(MemoryPlanner, LiveBlocksNeverOverlap) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<Block> blocks(random.index(60));
    for (Block& block : blocks) {
      block.bytes = random.index(random.pick({1, 100, 100'000}));
      block.first = random.index(40);
      block.last = block.first + random.index(random.pick({2, 30}));
    }
    const ArenaLayout layout = plan_arena(blocks);
    ASSERT_EQ(layout.offsets.size(), blocks.size());
    for (size_t a = 0; a < blocks.size(); ++a) {
      const auto end = [&](size_t i) { return layout.offsets[i] + blocks[i].bytes; };
      ASSERT_EQ(layout.offsets[a] % buffer_alignment, 0U);
      ASSERT_LE(end(a), layout.bytes);
      for (size_t b = 0; b < a; ++b) {
        const bool meet = blocks[a].first <= blocks[b].last && blocks[b].first <= blocks[a].last;
        const bool overlap =
            std::max(layout.offsets[a], layout.offsets[b]) < std::min(end(a), end(b));
        ASSERT_FALSE(meet && overlap) << "round " << round;
      }
    }
  }
}

TEST(MemoryPlanner, AChainNeedsTwoBlocks) {
  std::vector<Block> chain(50);
  for (int step = 0; step < 50; ++step) chain[step] = {1024, step, step + 1};
  EXPECT_EQ(plan_arena(chain).bytes, 2048U);
}

/// Whether each index is visited once, and no thread number is out of range or in two places.
bool shares_out(int count, int threads) {
  std::vector<std::atomic<int>> visits(count);
  std::vector<std::atomic<bool>> busy(std::min(count, threads));
  std::atomic<bool> sound = true;
  parallel_for(count, threads, [&](int index, int thread) {
    if (thread < 0 || thread >= std::ssize(busy) || busy[thread].exchange(true)) {
      sound = false;
      return;
    }
    ++visits[index];
    if (index % 16 == 0) std::this_thread::yield();
    busy[thread] = false;
  });
  return sound && std::ranges::all_of(visits, [](const auto& times) { return times == 1; });
}

/// How many of four threads, running at once, get true from `work`.
int successes_of_four(const std::function<bool(int)>& work) {
  std::atomic<int> successes = 0;
  std::array<std::thread, 4> threads;
  for (int i = 0; i < 4; ++i) threads[i] = std::thread([&, i] { successes += work(i) ? 1 : 0; });
  for (std::thread& thread : threads) thread.join();
  return successes;
}

TEST(ThreadPool, VisitsEachIndexOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    for (const int count : {0, 1, 2, 5, 300})
      EXPECT_TRUE(shares_out(count, threads)) << count << " on " << threads;
  }
}

TEST(ThreadPool, ServesNestedAndConcurrentCallers) {
  std::atomic<int> nested = 0;
  parallel_for(8, 3, [&](int, int) { nested += shares_out(20, 3) ? 1 : 0; });
  EXPECT_EQ(nested, 8);
  const auto work = [](int) {
    for (int round = 0; round < 50; ++round) {
      if (!shares_out(round, 3)) return false;
    }
    return true;
  };
  EXPECT_EQ(successes_of_four(work), 4);
}

TEST(Model, RefusesWrongInputsAndCarriesOn) {
  const Model model = load(polynomial());
  const Tensor x = vector(f32, {1, 2, 3});
  EXPECT_REFUSED(model.run({x, x}), "takes 1 input (\"x\"), but got 2");
  EXPECT_REFUSED(model.run({ramp(i32, {3})}), "\"x\" must be float32, but it is int32");
  EXPECT_REFUSED(model.run({ramp(f32, {1, 3})}), "must have the shape [3], but it has [1, 3]");
  EXPECT_EQ(stored(model.run({x})[1]), (Numbers{2, 6, 12}));
}

TEST(Model, RefusesWrongOptions) {
  EXPECT_REFUSED(load(polynomial(), {.threads = -1}), "but it is -1");
  EXPECT_REFUSED(load(polynomial(), {.backends = {"abacus"}}),
                 "no backend \"abacus\"; choose from cpu");
  EXPECT_REFUSED(load(polynomial(), {.backends = {}}), "list of backends is empty");
}

TEST(Model, BadIndexNamesItsNode) {
  Builder b;
  const Value index = b.input("index", type_of(i32, {1}));
  b.set_label(std::make_shared<std::string>("the embedding"));
  b.output("y", b.add(ops::Gather{}, {b.constant(ramp(f32, {4})), index}));
  for (const char* backend : {"cpu", "reference"}) {
    const Model model = load(b.graph(), {.backends = {backend}});
    EXPECT_REFUSED(model.run({vector(i32, {4})}), "Gather of the embedding: the index 4");
    EXPECT_EQ(stored(model.run({vector(i32, {3})})[0]), Numbers{3});
  }
}

TEST(Model, OutputsAreFreshEvenIfNoNodeMakesThem) {
  Builder b;
  const Value x = b.input("x", type_of(f32, {2}));
  const Value y = b.add(ops::Unary{ops::UnaryFn::neg}, {x});
  b.output("input", x);
  b.output("constant", b.constant(vector(f32, {7})));
  b.output("y", y);
  b.output("y again", y);
  const Model model = load(std::move(b).finish());
  const Tensor argument = vector(f32, {1, 2});
  std::vector<Tensor> outputs = model.run({argument});
  for (const int scribbled : {0, 1, 2}) outputs[scribbled].values<float>()[0] = 99;
  EXPECT_EQ(stored(argument), (Numbers{1, 2}));
  EXPECT_EQ(stored(outputs[0]), (Numbers{99, 2}));
  EXPECT_EQ(stored(outputs[3]), (Numbers{-1, -2}));
  EXPECT_EQ(stored(model.run({argument})[1]), Numbers{7});
}

TEST(Session, OutlivesItsModelAndResets) {
  Session session = load(polynomial()).session();
  EXPECT_EQ(stored(session.run({vector(f32, {1, 2, 3})})[1]), (Numbers{2, 6, 12}));
  session.reset();
  EXPECT_EQ(stored(session.run({vector(f32, {4, 5, 6})})[1]), (Numbers{20, 30, 42}));
}

TEST(Session, ManyThreadsShareAModel) {
  // Two layers that each multiply by 64, large enough to use the pool.
  Builder b;
  const Shape shape = {256, 64};
  const Value ones = b.constant(tensor(f32, {64, 64}, Numbers(4096, 1)));
  const Value hidden = b.add(ops::MatMul{}, {b.input("x", type_of(f32, shape)), ones});
  b.output("y", b.add(ops::MatMul{}, {hidden, ones}));
  const Model model = load(std::move(b).finish(), {.threads = 3});
  const auto work = [&](int thread) {
    Session session = model.session();
    for (int round = 0; round < 10; ++round) {
      const double value = 10 * thread + round;
      const Tensor x = tensor(f32, shape, Numbers(shape.product(), value));
      const Tensor y = (thread % 2 == 0 ? session.run({x}) : model.run({x})).front();
      if (stored(y) != Numbers(shape.product(), 4096 * value)) return false;
    }
    return true;
  };
  EXPECT_EQ(successes_of_four(work), 4);
}

}  // namespace
}  // namespace ulna::test
