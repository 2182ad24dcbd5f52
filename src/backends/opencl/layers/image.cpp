// Pool and Resize.
#include "backends/opencl/layers/window.h"
#include "core/text.h"
#include "ops/quantized.h"
#include "ops/resize_taps.h"

namespace ulna::opencl {
namespace {

Slide slide_of(const Graph& graph, const Node& node) {
  const auto& op = *node.op.as<ops::Pool>();
  return {graph.type(node.inputs[0]).shape, graph.type(node.output()).shape, op.kernel, op.window};
}

/// A work-item for each vector of channels of each pixel.
Kernel pixel_kernel(const Site& site, std::string_view name,
                    std::initializer_list<std::string_view> helpers) {
  const Shape& shape = site.output_type().shape;
  Kernel kernel = site.kernel(name, helpers, shape.back());
  site.add_quantization(kernel);
  kernel.define("CHANNELS", shape.back());
  kernel.grid = {shape.back() / kernel.lanes, shape.product(0, shape.rank() - 1)};
  return kernel;
}

}  // namespace

void add_pool(const Site& site) {
  const auto& op = *site.node.op.as<ops::Pool>();
  const TensorType& x = site.input_type(0);
  const bool averages = op.fn == ops::PoolFn::average;
  Kernel kernel = pixel_kernel(site, "pool", {"window"});
  slide_of(site.scheduler.graph(), site.node).define(kernel);
  define_reduction(kernel, averages ? ops::ReduceFn::mean : ops::ReduceFn::max, work_type(x.dtype));
  if (averages && x.quantization) {
    const float scale = x.quantization.scale();
    std::vector<float> multipliers = {0};  // By the count.
    for (int64_t count = 1; count <= op.kernel.product(); ++count) {
      multipliers.push_back(ops::sum_multiplier(scale, 1.0 / static_cast<double>(count), scale));
    }
    kernel.read("multipliers", site.scheduler.table(multipliers));
  }
  site.launch(kernel);
}

Refusal pool_refusal(const Target& /*target*/, const Graph& graph, const Node& node) {
  const auto& op = *node.op.as<ops::Pool>();
  const TensorType& x = graph.type(node.inputs[0]);
  if (op.fn == ops::PoolFn::average && is_integer(x.dtype)) {
    if (!x.quantization) return format("there is no kernel for an average of plain {}", x.dtype);
    if (op.kernel.product() > INT32_MAX >> (8 * size_of(x.dtype))) {
      return "a window's sum may pass 32 bits";
    }
  }
  return slide_of(graph, node).refusal();
}

void add_resize(const Site& site) {
  const auto& op = *site.node.op.as<ops::Resize>();
  const Shape& input = site.input_type(0).shape;
  const Shape& output = site.output_type().shape;
  std::vector<int32_t> taps;
  std::vector<float> fractions;
  for (const int axis : {1, 2}) {
    for (int64_t index = 0; index < output[axis]; ++index) {
      const ops::ResizeTap tap = ops::resize_tap(op, index, input[axis], output[axis]);
      taps.insert(taps.end(), {static_cast<int32_t>(tap.low), static_cast<int32_t>(tap.high)});
      fractions.push_back(tap.fraction);
    }
  }
  Kernel kernel = pixel_kernel(site, "resize", {});
  kernel.read("taps", site.scheduler.table(taps));
  if (op.method == ops::ResizeMethod::linear) {
    kernel.read("fractions", site.scheduler.table(fractions));
  }
  kernel.define("INPUT_HEIGHT", input[1]);
  kernel.define("INPUT_WIDTH", input[2]);
  kernel.define("HEIGHT", op.height);
  kernel.define("WIDTH", op.width);
  site.launch(kernel);
}

}  // namespace ulna::opencl
