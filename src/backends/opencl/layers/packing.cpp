#include "backends/opencl/layers/packing.h"

#include "core/integers.h"
#include "core/text.h"

namespace ulna::opencl {
namespace {

bool has_zero_points(const TensorType& type) {
  return std::ranges::any_of(type.quantization.zero_points(), [](int32_t z) { return z != 0; });
}

Kernel pack_kernel(Scheduler& scheduler, Operand weights, const TensorType& type, Operand packed,
                   const Packing& packing) {
  Kernel kernel("pack");
  kernel.read("w", weights);
  kernel.write("packed", packed);
  const int64_t channel_step = packing.has_groups ? packing.outputs : 0;
  if (has_zero_points(type)) {
    std::vector<int32_t> zeros((packing.matrices - 1) * channel_step + packing.outputs);
    for (int64_t channel = 0; int32_t& zero : zeros) zero = type.quantization.zero_point(channel++);
    kernel.read("zeros", scheduler.table(zeros));
  }
  const int64_t tiles = ceil_div(packing.outputs, packing.columns);
  kernel.pass_integer("tiles", tiles);
  kernel.pass_integer("columns", packing.columns);
  kernel.pass_integer("outputs", packing.outputs);
  kernel.pass_integer("output_step", packing.is_depth_major ? 1 : packing.depth);
  kernel.pass_integer("depth_step", packing.is_depth_major ? packing.outputs : 1);
  kernel.pass_integer("channel_step", channel_step);
  kernel.grid = {packing.depth, packing.matrices * tiles};
  kernel.has_fixed_group = true;
  return kernel;
}

}  // namespace

Operand packed_weights(const Site& site, Value weights, const Packing& packing) {
  Scheduler& scheduler = site.scheduler;
  const TensorType& type = scheduler.graph().type(weights);
  const DType dtype = scheduler.narrowed(packed_dtype(type));
  const int64_t elements =
      packing.matrices * round_up(packing.outputs, packing.columns) * packing.depth;
  const Constant* constant = scheduler.graph().constant(weights);
  if (!constant) {
    const Operand packed = scheduler.temporary(dtype, elements);
    site.launch(pack_kernel(scheduler, scheduler.operand(weights), type, packed, packing), false);
    return packed;
  }
  const Target& target = scheduler.target();
  const std::string key =
      format("opencl {} packed {} {} {} {} {} {}", static_cast<void*>(target.device.context()),
             dtype, packing.matrices, packing.outputs, packing.columns, packing.is_depth_major,
             packing.has_groups);
  const auto memory = constant->derive<Memory>(key, [&] {
    const Graph nothing;
    Scheduler own(target, nothing, false);
    Memory packed = target.device.allocate(elements * size_of(dtype));
    const Operand source = own.table(constant->value());
    scheduler.keep(
        own.run_now(pack_kernel(own, source, type, own.constant(packed, dtype), packing)));
    return packed;
  });
  return scheduler.constant({memory, memory->get()}, dtype);
}

DType packed_dtype(const TensorType& weights) {
  if (!has_zero_points(weights)) return weights.dtype;
  return size_of(weights.dtype) == 1 ? DType::int16 : DType::int32;
}

int64_t reach_of(const TensorType& type) {
  const auto [lowest, highest] = range_of(type.dtype);
  if (!type.quantization) return std::max(-lowest, highest);
  const auto [least, most] = std::ranges::minmax(type.quantization.zero_points());
  return std::max(most - lowest, highest - least);
}

}  // namespace ulna::opencl
