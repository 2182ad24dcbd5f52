#include "backends/opencl/layers/site.h"

#include <bit>

#include "backends/opencl/epilogue.h"
#include "ulna/ops/elementwise.h"

namespace ulna::opencl {

Operand Site::real_zeros(int64_t count) const {
  const Tensor zeros = Tensor::of({count}, std::vector<float>(count));
  const Op convert = ops::Convert{{input(0).dtype, input_type(0).quantization}};
  return scheduler.table(convert({&zeros, 1}).front());
}

Kernel Site::kernel(std::string_view name, std::initializer_list<std::string_view> helpers,
                    int64_t run) const {
  Kernel kernel(name, helpers);
  kernel.read("x", input(0));
  add_epilogue(kernel, scheduler, fusion, run);
  return kernel;
}

void Site::add_quantization(Kernel& kernel) const {
  kernel.pass_integer("x_zero", input_type(0).quantization.zero_point());
  const TensorType& result = output_type();
  const bool rounds = is_integer(result.dtype) && size_of(result.dtype) <= 2;
  kernel.define("REQUANTIZE(steps)",
                rounds ? rounding_code(kernel, "steps", result, "y_zero") : "(steps)");
}

void Site::assign_teams(Kernel& kernel, int64_t rows, int64_t shares) const {
  constexpr int64_t least_shares = 4;  // For each member, or meeting costs more than it saves.
  const auto wanted = static_cast<uint64_t>(std::clamp<int64_t>(
      shares / least_shares, 1, rows < tiling().busy_items ? tiling().team : 1));
  kernel.grid = {static_cast<int64_t>(std::bit_floor(wanted)), rows};
  kernel.has_teams = kernel.grid[0] > 1;
}

void Site::launch(const Kernel& kernel, bool is_main) const {
  const Graph& graph = scheduler.graph();
  const int64_t work = is_main ? multiply_adds(graph, node) : 0;
  scheduler.launch(kernel, {"opencl", kernel.name(), node.op.name(), node.label,
                            graph.type(fusion.last().output()), work,
                            work > 0 && is_integer(input_type(0).dtype)});
}

}  // namespace ulna::opencl
