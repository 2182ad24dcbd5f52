// The optional parts of the backend interface, and the debugging hooks.
#include <cmath>
#include <cstring>

#include "unit/support.h"

namespace ulna::test {
namespace {

using Bytes = std::vector<std::byte>;
using Names = std::vector<std::string>;

struct Counts {
  int states = 0;
  int downloads = 0;
  int uploads = 0;
  size_t border_bytes = 0;
  Precision precision{};
};

/// A handle is the address of a Bytes.
struct Memory final : DeviceMemory {
  Memory(Bytes& held, Counts& counts) : held(held), counts(counts) {}
  void download(std::span<std::byte> to, BackendStates& /*states*/) const override {
    ++counts.downloads;
    std::ranges::copy(held, to.begin());
  }
  void upload(std::span<const std::byte> from, BackendStates& /*states*/) const override {
    ++counts.uploads;
    std::ranges::copy(from, held.begin());
  }
  Bytes& held;
  Counts& counts;
};

/// Runs Binary nodes, in memory of its own, and declines islands of fewer than `least_nodes`.
class Device final : public Backend {
 public:
  mutable Counts counts;
  size_t least_nodes = 0;
  bool is_broken = false;

  std::string description() const override { return "a device"; }
  std::optional<std::string> refusal(const Graph& /*graph*/, const Node& node) const override {
    if (is_broken) return "broken";
    return node.op.is<ops::Binary>() ? std::nullopt : std::optional<std::string>("not Binary");
  }
  std::optional<std::string> island_refusal(const Island& island) const override {
    if (island.nodes.size() >= least_nodes) return std::nullopt;
    counts.border_bytes = island.border_bytes;
    return "too small";
  }
  std::unique_ptr<BackendState> make_state() const override {
    ++counts.states;
    return Backend::make_state();
  }
  std::unique_ptr<DeviceMemory> import_memory(void* handle, size_t /*bytes*/) const override {
    return std::make_unique<Memory>(*static_cast<Bytes*>(handle), counts);
  }
  std::unique_ptr<Executable> compile(const Graph& graph,
                                      const CompileOptions& options) const override {
    counts.precision = options.precision;
    return std::make_unique<Kernel>(*this, reference_->compile(graph, options));
  }

 private:
  struct Kernel final : Executable {
    Kernel(const Device& device, std::unique_ptr<Executable> plain)
        : device(device), plain(std::move(plain)) {}
    size_t scratch_bytes() const override { return plain->scratch_bytes(); }
    void run(const Buffers& buffers) const override {
      buffers.states->of(device);
      std::vector inputs(buffers.inputs.begin(), buffers.inputs.end());
      std::vector outputs(buffers.outputs.begin(), buffers.outputs.end());
      for (size_t port = 0; port < buffers.device_ports.size(); ++port) {
        const auto* memory = static_cast<const Memory*>(buffers.device_ports[port]);
        if (memory && port < inputs.size()) inputs[port] = memory->held.data();
        if (memory && port >= inputs.size()) outputs[port - inputs.size()] = memory->held.data();
      }
      plain->run({inputs, outputs, buffers.scratch});
    }
    const Device& device;
    std::unique_ptr<Executable> plain;
  };

  std::shared_ptr<const Backend> reference_ = make_backend("reference").backend;
};

/// With s = x * x + x, the outputs are s, root = sqrt(s), root * x, and x itself.
Graph network() {
  Builder b;
  const auto add = [&](const char* label, const Op& op, const std::vector<Value>& inputs) {
    b.set_label(std::make_shared<std::string>(label));
    return b.add(op, inputs);
  };
  const Value x = b.input("x", type_of(f32, {2}));
  const Value square = add("head/square", ops::Binary{ops::BinaryFn::mul}, {x, x});
  const Value s = add("head/sum", ops::Binary{ops::BinaryFn::add}, {square, x});
  const Value root = add("root", ops::Unary{ops::UnaryFn::sqrt}, {s});
  b.output("s", s);
  b.output("root", root);
  b.output("y", add("tail[0]", ops::Binary{ops::BinaryFn::mul}, {root, x}));
  b.output("x", x);
  return std::move(b).finish();
}

class OwnBackend : public testing::Test {
 protected:
  std::vector<PlannedNode> nodes() const {
    return load(network(), options).plan(std::vector<Shape>{{2}}).nodes;
  }
  Names placement() const {
    Names backends;
    for (const PlannedNode& node : nodes()) backends.push_back(node.backend);
    return backends;
  }

  std::shared_ptr<Device> device = std::make_shared<Device>();
  Options options{.backends = {"device", "cpu"}, .own_backends = {{"device", device}}};
};

TEST_F(OwnBackend, DeclinesASmallIsland) {
  device->least_nodes = 2;
  EXPECT_EQ(placement(), (Names{"device", "device", "cpu", "cpu"}));
  EXPECT_EQ(nodes()[3].fallback_reason, "device: too small");
  EXPECT_EQ(device->counts.border_bytes, sizeof(float) * 2 * 3);
}

TEST_F(OwnBackend, KeepsAnIslandThatNoLaterBackendRuns) {
  device->least_nodes = 9;
  const auto other = std::make_shared<Device>();
  other->least_nodes = 9;
  options = {.backends = {"device", "other"},
             .own_backends = {{"device", device}, {"other", other}}};
  Builder b;
  const Value x = b.input("x", type_of(f32, {2}));
  b.output("y", b.add(ops::Binary{ops::BinaryFn::add}, {x, x}));
  EXPECT_EQ(load(b.graph(), options).plan(std::vector<Shape>{{2}}).nodes[0].backend, "other");
  other->is_broken = true;
  EXPECT_EQ(load(b.graph(), options).plan(std::vector<Shape>{{2}}).nodes[0].backend, "device");
}

TEST_F(OwnBackend, FollowsHints) {
  device->least_nodes = 2;
  options.hints = {{"tail[0]", "device"}, {"head/*", "cpu"}, {"Unary", "device"}};
  EXPECT_EQ(placement(), (Names{"cpu", "cpu", "cpu", "device"}));
  EXPECT_EQ(nodes()[2].fallback_reason, "device: not Binary");
  options.hints = {{"*", "reference"}};
  EXPECT_REFUSED(nodes(), "a hint names the backend \"reference\", which is not among");
}

TEST_F(OwnBackend, IsToldThePrecision) {
  options.precision = Precision::bfloat16;
  nodes();
  EXPECT_EQ(device->counts.precision, Precision::bfloat16);
}

TEST_F(OwnBackend, HasOneStateForEachSession) {
  const Model model = load(network(), options);
  Session first = model.session();
  for (int run = 0; run < 3; ++run) first.run({vector(f32, {1, 2})});
  EXPECT_EQ(device->counts.states, 1);
  model.session().run({vector(f32, {1, 2})});
  first.reset();
  first.run({vector(f32, {1, 2})});
  EXPECT_EQ(device->counts.states, 3);
}

TEST_F(OwnBackend, UsesItsOwnMemoryInPlaceAndOthersCopies) {
  const TensorType type = type_of(f32, {2});
  const Tensor x = vector(f32, {3, -2});
  for (const bool watched : {false, true}) {
    device->counts = {};
    options.debug.stop_at_nan = watched;
    const Model model = load(network(), options);
    std::vector<Bytes> held(5, Bytes(type.bytes()));
    std::memcpy(held[4].data(), x.bytes(), type.bytes());
    std::vector<Tensor> tensors;
    for (Bytes& bytes : held)
      tensors.push_back(import_tensor(model.backend("device"), &bytes, type));

    model.session().run_into(std::span(tensors).last(1), std::span(tensors).first(4));
    const std::vector<Tensor> expected = load(network()).run({x});
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_EQ(stored(Tensor(type, held[i].data())), stored(expected[i]));
    if (watched) continue;
    // The cpu reads s and writes root, and x is echoed.
    EXPECT_EQ(device->counts.downloads, 2);
    EXPECT_EQ(device->counts.uploads, 2);
  }
  EXPECT_REFUSED(import_tensor(make_backend("cpu").backend, nullptr, type), "no memory of its own");
}

TEST_F(OwnBackend, ItsMemoryPassesThroughALoop) {
  const TensorType type = type_of(f32, {2});
  Builder body;
  body.input("pass", {DType::int64});
  const Value carried = body.input("carried", type);
  body.output("go", body.constant(Tensor::scalar(true)));
  body.output("doubled", body.add(ops::Binary{ops::BinaryFn::add}, {carried, carried}));
  for (const int64_t passes : {2, 3}) {
    Builder b;
    const std::vector inputs = {b.constant(Tensor::scalar(passes)),
                                b.constant(Tensor::scalar(true)), b.input("x", type)};
    b.output("y", b.add_multiple(ops::Loop{std::make_shared<Graph>(body.graph()), 1}, inputs)[1]);
    const Tensor given = vector(f32, {1, -3});
    Bytes x(given.bytes(), given.bytes() + type.bytes());
    Bytes y(type.bytes());
    std::vector tensors = {import_tensor(device, &x, type), import_tensor(device, &y, type)};
    load(b.graph(), options).session().run_into({tensors.data(), 1}, {&tensors[1], 1});
    const double factor = std::exp2(passes);
    EXPECT_EQ(stored(Tensor(type, y.data())), (Numbers{factor, -3 * factor}));
  }
}

TEST(Debug, TheObserverSeesEveryTensor) {
  std::map<std::string, Numbers> seen;
  const auto observer = [&](const NodeRun& run) {
    EXPECT_EQ(run.inputs.size(), run.node.inputs.size());
    seen[*run.node.label] = stored(Tensor(run.outputs[0].type(), run.outputs[0].bytes()));
  };
  load(network(), {.debug = {observer}}).run({vector(f32, {0, -1})});
  const std::map<std::string, Numbers> expected = {
      {"head/square", {0, 1}}, {"head/sum", {0, 0}}, {"root", {0, 0}}, {"tail[0]", {0, 0}}};
  EXPECT_EQ(seen, expected);
}

TEST(Debug, StopsAtTheFirstNan) {
  const Model model = load(network(), {.debug = {.stop_at_nan = true}});
  EXPECT_REFUSED(model.run({vector(f32, {1, -0.5})}),
                 "Unary of root on cpu gave the first NaN, at element 1");
  EXPECT_REFUSED(model.run({vector(f32, {NAN, 1})}), "its input 0 holds one already");
  EXPECT_EQ(stored(model.run({vector(f32, {1, 2})})[0]), (Numbers{2, 6}));
}

TEST(MultiplyAdds, CountTheDirectMethod) {
  Builder b;
  const auto count = [&](const Op& op, const std::vector<Shape>& shapes) {
    std::vector<Value> inputs;
    for (const Shape& shape : shapes)
      inputs.push_back(b.input(std::to_string(b.graph().inputs().size()), type_of(f32, shape)));
    return multiply_adds(b.graph(), *b.graph().producer(b.add(op, inputs)));
  };
  const ops::Window window{{1, 1}, {1, 1}, {0, 0}, {0, 0}};
  EXPECT_EQ(count(ops::Conv{window, 2}, {{1, 5, 5, 4}, {6, 3, 3, 2}}), 3 * 3 * 6 * 3 * 3 * 2);
  EXPECT_EQ(count(ops::ConvTranspose{window}, {{1, 5, 5, 4}, {6, 3, 3, 4}}), 25 * 4 * 6 * 9);
  EXPECT_EQ(count(ops::MatMul{}, {{2, 3, 4}, {4, 5}}), 2 * 3 * 4 * 5);
  EXPECT_EQ(count(ops::Attention{}, {{3, 4}, {2, 5, 4}, {2, 5, 6}}), 2 * 3 * 5 * (4 + 6));
}

}  // namespace
}  // namespace ulna::test
