// Pointwise nodes on their own, Concat, Pad and Gather.
#include <numeric>

#include "backends/opencl/epilogue.h"
#include "backends/opencl/layers/layers.h"
#include "core/text.h"

namespace ulna::opencl {

void add_elementwise(const Site& site) {
  const int64_t elements = site.output_type().elements();
  Kernel kernel("elementwise");
  add_epilogue(kernel, site.scheduler, site.fusion, elements);
  kernel.grid = {elements / kernel.lanes, 1};
  site.launch(kernel);
}

void add_concat(const Site& site) {
  const Shape& shape = site.output_type().shape;
  const int64_t rows = shape.product(0, site.node.op.as<ops::Concat>()->axis);
  Kernel kernel("concat");
  std::string pieces;
  int64_t start = 0;
  int64_t run = 0;
  for (size_t input = 0; input < site.node.inputs.size(); ++input) {
    const int64_t length = site.input_type(input).elements() / rows;
    if (length == 0) continue;
    kernel.read(format("x{}", input), site.input(input));
    pieces += format("PIECE(x{}, {}, {}) ", input, start, length);
    start += length;
    run = std::gcd(run, length);
  }
  add_epilogue(kernel, site.scheduler, site.fusion, run);
  kernel.define("PIECES", pieces);
  kernel.define("LENGTH", start);
  kernel.define("ELEMENT", work_type(site.output_type().dtype));
  kernel.grid = {start / kernel.lanes, rows};
  site.launch(kernel);
}

Refusal concat_refusal(const Target& target, const Graph& /*graph*/, const Node& node) {
  // The other half is for the epilogue.
  const size_t most = target.device.info().max_parameter_bytes / 2 / sizeof(cl_mem) - 2;
  if (node.inputs.size() <= most) return std::nullopt;
  return format("it has {} inputs, and the device's kernels take {}", node.inputs.size(), most);
}

void add_pad(const Site& site) {
  const auto& op = *site.node.op.as<ops::Pad>();
  const TensorType& x = site.input_type(0);
  const Shape& padded = site.output_type().shape;
  int rank = x.rank();  // Without the unpadded axes at the end.
  while (rank > 0 && x.shape[rank - 1] == padded[rank - 1]) --rank;
  const int64_t run = x.shape.product(rank, x.rank());
  std::string axes = format("AXIS({0}, 0, {0}) ", run);
  for (int axis = rank - 1; axis >= 0; --axis) {
    axes += format("AXIS({}, {}, {}) ", x.shape[axis], op.before[axis], padded[axis]);
  }
  Kernel kernel = site.kernel("pad", {}, run);
  kernel.define("AXES", axes);
  kernel.define("EDGE", op.mode == ops::PadMode::reflect);
  if (op.mode == ops::PadMode::constant) {
    kernel.read("filler", site.node.inputs.size() > 1 ? site.input(1) : site.real_zeros(1));
  }
  kernel.grid = {padded.product() / kernel.lanes, 1};
  site.launch(kernel);
}

void add_gather(const Site& site) {
  const auto& op = *site.node.op.as<ops::Gather>();
  const Shape& shape = site.input_type(0).shape;
  const Shape& indices = site.input_type(1).shape;
  const int64_t length = shape.product(op.axis + 1, shape.rank());
  Kernel kernel = site.kernel("gather", {}, length);
  kernel.read("indices", site.input(1));
  kernel.write("fault", site.scheduler.fault(site.node, format("axis {} of {}", op.axis, shape)));
  kernel.define("LENGTH", length);
  kernel.define("CHOICES", shape[op.axis]);
  kernel.define("PICKS", indices.product(op.batch_rank, indices.rank()));
  kernel.define("ROWS_PER_BATCH", shape.product(op.batch_rank, op.axis));
  kernel.define("FROM_END", op.from_end);
  kernel.grid = {length / kernel.lanes, site.output_type().elements() / length};
  site.launch(kernel);
}

}  // namespace ulna::opencl
