// Times the opencl backend against CLBlast, on one device and queue, at each distinct float32
// matrix product and ungrouped convolution of some models.
//
//   ulna_bench_clblast [--device NUMBER_OR_NAME] MODEL...
//
// Both read and write buffers that stay on the device. CLBlast gets the layout that it asks for,
// and the faster of GEMM and Convgemm where both apply. Their results must agree.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>
#include <set>

#include <clblast_c.h>

#include "backends/opencl/driver/device.h"
#include "core/text.h"
#include "ulna/ulna.h"

namespace ulna::opencl {
namespace {

/// A product of [height * width, channels] and [outputs, channels] is a convolution with one tap.
struct Layer {
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;
  int64_t outputs = 1;
  int64_t kernel = 1;
  int64_t stride = 1;

  bool is_matmul() const { return kernel == 1 && stride == 1; }
  int64_t slid(int64_t length) const { return (length + kernel / 2 * 2 - kernel) / stride + 1; }
  Shape input() const { return {1, height, width, channels}; }
  Shape weights() const { return {outputs, kernel, kernel, channels}; }
  Shape output() const { return {1, slid(height), slid(width), outputs}; }
  auto operator<=>(const Layer&) const = default;
};

/// Notes the layers that it is offered, and runs none.
class Collector final : public Backend {
 public:
  explicit Collector(std::set<Layer>& layers) : layers_(layers) {}

  std::string description() const override { return {}; }
  std::unique_ptr<Executable> compile(const Graph&, const CompileOptions&) const override {
    return nullptr;
  }
  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    const TensorType& x = graph.type(node.inputs[0]);
    const Shape& y = graph.type(node.output()).shape;
    const auto* conv = node.op.as<ops::Conv>();
    if (x.dtype == DType::float32 && node.op.is<ops::MatMul>() && graph.constant(node.inputs[1])) {
      layers_.insert({1, y.product() / y.back(), x.shape.back(), y.back()});
    } else if (x.dtype == DType::float32 && conv && conv->groups == 1 && x.rank() == 4) {
      const int64_t kernel = graph.type(node.inputs[1]).shape[1];
      layers_.insert({x.shape[1], x.shape[2], x.shape[3], y[3], kernel, conv->window.stride(0)});
    }
    return "it only looks";
  }

 private:
  std::set<Layer>& layers_;
};

Tensor noise(const Shape& shape) {
  std::minstd_rand random(shape.product());
  Tensor tensor({DType::float32, shape});
  for (float& value : tensor.values<float>())
    value = std::uniform_real_distribution(-1.0F, 1.0F)(random);
  return tensor;
}

Tensor channels_first(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const int64_t pixels = shape[1] * shape[2];
  const Op copy = ops::Copy{{shape[0], shape[3], pixels}, {pixels * shape[3], 1, shape[3]}};
  return copy({&tensor, 1}).front();
}

/// The least time of some runs, after one that compiles.
template <class Run>
double milliseconds(const Run& run) {
  using Clock = std::chrono::steady_clock;
  run();
  Clock::duration least = Clock::duration::max();
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(100);
  for (int count = 0; count < 5 || Clock::now() < end; ++count) {
    const Clock::time_point start = Clock::now();
    run();
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double, std::milli>(least).count();
}

class Contest {
 public:
  Contest(const Device& device, const Queue& queue, const Layer& layer)
      : device_(device),
        queue_(queue.get()),
        layer_(layer),
        x_(noise(layer.input())),
        w_(noise(layer.weights())),
        y_({DType::float32, layer.output()}) {}

  /// Call this first: it leaves the result that the others are held to.
  double ulna() {
    Builder builder;
    const Dims padding = Dims::filled(2, layer_.kernel / 2);
    const ops::Conv conv = {{Dims::filled(2, layer_.stride), {}, padding, padding}};
    builder.output("y", builder.add(conv, {builder.input("x", x_.type()), builder.constant(w_)}));
    Options options = {.backends = {"opencl"}};
    options.backend_options["opencl"]["queue"] =
        std::to_string(reinterpret_cast<uintptr_t>(queue_));
    const Model model = load(std::move(builder).finish(), options);
    const Memory x = upload(x_);
    const Memory y = device_.allocate(y_.type().bytes());
    const Tensor input = import_tensor(model.backend("opencl"), x.get(), x_.type());
    Tensor output = import_tensor(model.backend("opencl"), y.get(), y_.type());
    Session session = model.session();
    const double time = milliseconds([&] { session.run_into({&input, 1}, {&output, 1}); });
    y_ = download(y);
    return time;
  }

  double gemm() {
    const size_t m = layer_.height * layer_.width;
    const size_t n = layer_.outputs;
    const size_t k = layer_.channels;
    return clblast(x_, w_, y_, [&](cl_mem x, cl_mem w, cl_mem y) {
      return CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, m, n, k,
                          1, x, 0, k, w, 0, k, 0, y, 0, n, &queue_, nullptr);
    });
  }

  double convgemm() {
    const Layer& l = layer_;
    return clblast(channels_first(x_), channels_first(w_), channels_first(y_),
                   [&](cl_mem x, cl_mem w, cl_mem y) {
                     return CLBlastSconvgemm(CLBlastKernelModeCrossCorrelation, l.channels,
                                             l.height, l.width, l.kernel, l.kernel, l.kernel / 2,
                                             l.kernel / 2, l.stride, l.stride, 1, 1, l.outputs, 1,
                                             x, 0, w, 0, y, 0, &queue_, nullptr);
                   });
  }

 private:
  Memory upload(const Tensor& tensor) const {
    return device_.allocate(tensor.type().bytes(), CL_MEM_READ_WRITE, tensor.bytes());
  }

  Tensor download(const Memory& memory) const {
    Tensor tensor(y_.type());
    check(device_.api().enqueue_read(queue_, memory.get(), CL_TRUE, 0, tensor.type().bytes(),
                                     tensor.bytes(), 0, nullptr, nullptr),
          "read a result");
    return tensor;
  }

  template <class Call>
  double clblast(const Tensor& input, const Tensor& weights, const Tensor& expected,
                 const Call& call) const {
    const Memory x = upload(input);
    const Memory w = upload(weights);
    const Memory y = upload(noise(expected.shape()));
    const double time = milliseconds([&] {
      check(call(x.get(), w.get(), y.get()), "run CLBlast");
      check(device_.api().finish(queue_), "run CLBlast");
    });
    const Tensor found = download(y);
    require(std::ranges::equal(found.values<float>(), expected.values<float>(),
                               [](float a, float b) { return std::abs(a - b) < 1e-3F; }),
            "the results differ for {} and {}", layer_.input(), layer_.weights());
    return time;
  }

  const Device& device_;
  cl_command_queue queue_;
  Layer layer_;
  Tensor x_;
  Tensor w_;
  Tensor y_;
};

std::set<Layer> layers_of(std::span<const std::string> paths) {
  std::set<Layer> layers;
  const Options options = {.backends = {"collector", "reference"},
                           .own_backends = {{"collector", std::make_shared<Collector>(layers)}}};
  for (const std::string& path : paths) {
    const Model model = load(path, options);
    std::vector<Shape> shapes;
    for (const TensorInfo& input : model.inputs()) shapes.push_back(input.default_shape);
    model.plan(shapes);
  }
  return layers;
}

void compare(std::span<const std::string> arguments) {
  const bool picks = arguments.size() > 2 && arguments[0] == "--device";
  const std::set<Layer> layers = layers_of(arguments.subspan(picks ? 2 : 0));
  require(!layers.empty(), "usage: ulna_bench_clblast [--device NUMBER_OR_NAME] FLOAT_MODEL...");
  const Api api = open_loader("");
  const Device device(api, choose_device(list_devices(api), picks ? arguments[1] : ""));
  const Queue queue = device.queue();
  std::printf("%s\n%-22s %-22s %6s %9s %10s %6s\n", device.info().summary().c_str(), "input",
              "weights", "stride", "Ulna ms", "CLBlast ms", "ratio");
  std::map<std::string, std::pair<double, int>> logs;
  for (const Layer& layer : layers) {
    Contest contest(device, queue, layer);
    const double ours = contest.ulna();
    const double theirs =
        std::min(contest.convgemm(), layer.is_matmul() ? contest.gemm() : INFINITY);
    std::puts(format("{:22} {:22} {:6} {:9.3f} {:10.3f} {:6.1f}", to_string(layer.input()),
                     to_string(layer.weights()), layer.stride, ours, theirs, theirs / ours)
                  .c_str());
    auto& [sum, count] = logs[layer.is_matmul() ? "matrix products" : "other convolutions"];
    sum += std::log(theirs / ours);
    ++count;
  }
  for (const auto& [kind, total] : logs) {
    std::printf("geometric mean of %d %s: %.2f\n", total.second, kind.c_str(),
                std::exp(total.first / total.second));
  }
}

}  // namespace
}  // namespace ulna::opencl

int main(int count, char** arguments) {
  try {
    ulna::opencl::compare(std::vector<std::string>(arguments + 1, arguments + count));
  } catch (const ulna::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
