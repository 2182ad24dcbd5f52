// What `ulna conform` does not cover: options, errors, placement, and callers' queues and memory.
#include <random>
#include <thread>

#include "backends/opencl/driver/device.h"
#include "opencl/fixture.h"

namespace ulna::test {
namespace {

opencl::Device default_device() {
  const opencl::Api api = opencl::open_loader("");
  return {api, opencl::choose_device(opencl::list_devices(api), "")};
}

Options on_queue(cl_command_queue queue) {
  return on_opencl({{"queue", std::to_string(reinterpret_cast<uintptr_t>(queue))}});
}

struct Recorder final : Profiler {
  void record(const Step& step, int, Clock::time_point start, Clock::time_point end) override {
    steps.push_back(step);
    moments.insert(moments.end(), {start, end});
  }
  std::vector<Step> steps;
  std::vector<Clock::time_point> moments;
};

TEST(OpenCl, ExplainsWrongOptions) {
  const auto open = [](const BackendOptions& options) {
    make_backend("opencl", {{"opencl", options}});
  };
  EXPECT_REFUSED(open({{"loader", "libno-such-opencl.so"}}), "there is no OpenCL loader");
  EXPECT_REFUSED(open({{"loader", "libm.so.6"}}), "lacks clGetPlatformIDs");
  EXPECT_REFUSED(open({{"device", "99"}}), "there is no OpenCL device \"99\"; choose from 0 (");
  EXPECT_REFUSED(open({{"tune", "yes"}}), "must be on or off");
  EXPECT_REFUSED(open({{"queue", "first"}}), "address in decimal");
  EXPECT_REFUSED(open({{"colour", "red"}}), "there is no option");
}

TEST(OpenCl, PicksADeviceByNumberOrName) {
  const std::string name = opencl::list_devices(opencl::open_loader("")).front().name;
  for (const std::string& choice : {std::string("0"), name.substr(1)}) {
    const NamedBackend made = make_backend("opencl", {{"opencl", {{"device", choice}}}});
    EXPECT_TRUE(made.backend->description().starts_with("device 0 (chosen): " + name));
  }
}

TEST(OpenCl, RefusesWhatPassesTheDevicesLimits) {
  const opencl::Device device = default_device();
  EXPECT_REFUSED(device.allocate(device.info().max_buffer_bytes + 1), "has no memory for");
  const Graph huge = graph_of({DType::float32, {1 << 16, 1 << 16}},
                              [](Builder& builder, Value x) { return builder.clamp(x, 0, 1); });
  const auto refusal = make_backend("opencl").backend->refusal(huge, huge.nodes().front());
  EXPECT_TRUE(refusal.value_or("").starts_with("it needs 4294967296 elements of float32"));
}

TEST(OpenCl, LeavesASmallIslandToTheCpu) {
  const Graph graph = graph_of({DType::float32, {4, 8}}, [](Builder& builder, Value x) {
    return builder.clamp(builder.add(ops::Scan{}, {x}), 0, 1);
  });
  Options options = on_opencl();
  options.backends.emplace_back("cpu");
  const PlanSummary plan = load(graph, options).plan(std::vector<Shape>{{4, 8}});
  ASSERT_EQ(plan.nodes.size(), 2);
  EXPECT_EQ(plan.nodes[0].fallback_reason, "opencl: there is no kernel for it");
  EXPECT_EQ(plan.nodes[1].backend, "cpu");
  EXPECT_NE(plan.nodes[1].fallback_reason.find("too little to repay"), std::string::npos);
}

TEST(OpenCl, PartsOfDifferentSizesShareASession) {
  const Graph graph = graph_of({DType::float32, picture}, [](Builder& builder, Value x) {
    x = builder.add(ops::Scan{}, {residual_block(builder, residual_block(builder, x))});
    for (int block = 0; block < 3; ++block)
      x = residual_block(builder, builder.clamp(x, -0.1F, 0.1F));
    return x;
  });
  Options options = on_opencl({{"transfer", "copy"}});
  options.backends.emplace_back("cpu");
  options.hints = {{"Conv", "opencl"}};
  Session session = load(graph, options).session();
  for (const float phase : {0.0F, 1.0F, 2.0F}) {
    const Tensor x = waves(picture, phase);
    EXPECT_LT(distance(session.run({x}).front(), reference(graph, x)), rounding);
  }
}

TEST(OpenCl, ProfilesEachFusedKernel) {
  Recorder recorder;
  const Tensor x = waves(picture);
  load(two_blocks(), on_opencl()).session().run({&x, 1}, &recorder);
  ASSERT_EQ(recorder.steps.size(), 2);
  EXPECT_EQ(recorder.steps[1].backend, "opencl");
  EXPECT_EQ(recorder.steps[1].kernel, "product");
  EXPECT_EQ(recorder.steps[1].multiply_adds, picture.product() * 3 * 3 * 8);
  EXPECT_TRUE(std::ranges::is_sorted(recorder.moments));
  EXPECT_LT(recorder.moments.front(), recorder.moments.back());
}

TEST(OpenCl, StoresFloat16OnlyOnRequest) {
  Options options = on_opencl();
  EXPECT_LT(error_of(two_blocks(), options), rounding);
  options.precision = Precision::float16;
  const float error = error_of(two_blocks(), options);
  EXPECT_GT(error, rounding);
  EXPECT_LT(error, 0.05F);
}

TEST(OpenCl, ReportsABadIndexAndRecovers) {
  const Graph graph = graph_of({DType::int64, {2}}, [](Builder& builder, Value indices) {
    return builder.add(ops::Gather{.from_end = true}, {builder.constant(waves({5, 4})), indices});
  });
  for (const char* transfer : {"map", "copy"}) {
    const Model model = load(graph, on_opencl({{"transfer", transfer}}));
    EXPECT_REFUSED(model.run({Tensor::of<int64_t>({2}, {1, int64_t{1} << 32})}),
                   "the index 4294967296 is outside axis 0 of [5, 4]");
    EXPECT_REFUSED(model.run({Tensor::of<int64_t>({2}, {-6, 0})}), "the index -6 is outside");
    const Tensor good = Tensor::of<int64_t>({2}, {-5, 4});
    EXPECT_TRUE(same_bytes(model.run({good}).front(), reference(graph, good)));
  }
}

// A product with the scale's reciprocal gets many of these wrong.
TEST(OpenCl, QuantisesExactlyBesideEachTie) {
  for (const float scale : {0.1F, 0.0123F, 3.0F, std::nextafter(2.0F, 0.0F)}) {
    std::vector<float> values;
    for (int step = -32768; step < 32768; ++step) {
      const float tie = (static_cast<float>(step) + 0.5F) * scale;
      values.insert(values.end(),
                    {std::nextafter(tie, -INFINITY), tie, std::nextafter(tie, INFINITY)});
    }
    const Tensor x = Tensor::of({std::ssize(values)}, values);
    const Graph graph = graph_of(x.type(), [&](Builder& builder, Value reals) {
      return builder.convert(reals, q16(scale));
    });
    EXPECT_TRUE(same_bytes(load(graph, on_opencl()).run({x}).front(), reference(graph, x)))
        << scale;
  }
}

// With 16-bit results, a last bit of a row's multiplier shows in one element of some hundreds.
TEST(OpenCl, DividesSoftmaxSumsAsFloat64Does) {
  Tensor x(type_of(q16(1e-4F), {20000, 3}));
  std::minstd_rand random(1);
  for (int16_t& value : x.values<int16_t>()) value = static_cast<int16_t>(random());
  const Graph graph = graph_of(x.type(), [](Builder& builder, Value logits) {
    return builder.add(ops::Softmax{.result = q16(3.1e-5F)}, {logits});
  });
  EXPECT_TRUE(same_bytes(load(graph, on_opencl()).run({x}).front(), reference(graph, x)));
}

TEST(OpenCl, RunsSessionsOnManyThreads) {
  const Graph graph = two_blocks();
  const Model model = load(graph, on_opencl());
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&, x = waves(picture, static_cast<float>(thread))] {
      const Tensor expected = reference(graph, x);
      for (int run = 0; run < 20; ++run)
        EXPECT_LT(distance(model.run({x}).front(), expected), rounding);
    });
  }
}

TEST(OpenCl, RunsOnTheCallersQueueAndBuffers) {
  const opencl::Device device = default_device();
  const opencl::Queue queue = device.queue();
  const Model model = load(two_blocks(), on_queue(queue.get()));
  Session session = model.session();
  for (const float phase : {0.0F, 1.0F}) {
    const Tensor x = waves(picture, phase);
    const size_t bytes = x.type().bytes();
    const opencl::Memory from = device.allocate(bytes);
    const opencl::Memory to = device.allocate(bytes);
    const Tensor input = import_tensor(model.backend("opencl"), from.get(), x.type());
    Tensor output = import_tensor(model.backend("opencl"), to.get(), x.type());
    // The run follows this on the queue, with no wait between them.
    device.api().enqueue_write(queue.get(), from.get(), CL_FALSE, 0, bytes, x.bytes(), 0, nullptr,
                               nullptr);
    session.run_into({&input, 1}, {&output, 1});
    Tensor y(x.type());
    device.api().enqueue_read(queue.get(), to.get(), CL_TRUE, 0, bytes, y.bytes(), 0, nullptr,
                              nullptr);
    EXPECT_LT(distance(y, reference(two_blocks(), x)), rounding);
    EXPECT_TRUE(same_bytes(session.run({x}).front(), y));
  }
}

TEST(OpenCl, RefusesUnfitBuffersAndQueues) {
  const opencl::Device device = default_device();
  const opencl::Queue queue = device.queue();
  const opencl::Memory small = device.allocate(8);
  const auto backend_with = [](const Options& options) {
    return make_backend("opencl", options.backend_options).backend;
  };
  EXPECT_REFUSED(backend_with(on_queue(queue.get()))->import_memory(small.get(), 9),
                 "needs 9 bytes, but the cl_mem has 8");
  EXPECT_REFUSED(backend_with(on_opencl())->import_memory(small.get(), 8), "another context");
  const opencl::Queue unordered(
      device.api().create_queue(device.context(), device.info().id,
                                CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr),
      device.api().release_queue);
  if (unordered) {
    EXPECT_REFUSED(backend_with(on_queue(unordered.get())), "in order");
  }
}

}  // namespace
}  // namespace ulna::test
