#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/executable.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/layers/storage.h"
#include "backends/cpu/rewrites/rewrites.h"
#include "core/text.h"

namespace ulna::cpu {
namespace {

std::optional<std::string> product_refusal(const Graph& graph, const Node& node) {
  const TensorType& input = graph.type(node.inputs[0]);
  const TensorType& weights = graph.type(node.inputs[1]);
  const TensorType& result = graph.type(node.output());
  if (input.elements() == 0) return "the input is empty";
  if (!node.op.is<ops::MatMul>() && !graph.constant(node.inputs[1]))
    return "the weights are not constant";
  const auto* transposed = node.op.as<ops::ConvTranspose>();
  if (transposed && transposed->groups > 1 && input.rank() == 5)
    return "it has both groups and three spatial axes";
  if (input.dtype == DType::float32 || is_half_float(input.dtype)) return std::nullopt;

  const auto is_narrow = [](DType dtype) { return is_8_bit(dtype) || dtype == DType::int16; };
  const bool result_fits =
      result.quantization ? is_narrow(result.dtype) : size_of(result.dtype) == 4;
  if (!is_narrow(input.dtype) || !is_8_bit(weights.dtype) || !result_fits) {
    return format("there is no kernel for {} times {} giving {}", input.dtype, weights.dtype,
                  result.dtype);
  }
  if (node.inputs.size() > 2 && !graph.constant(node.inputs[2]))
    return "the integer bias is not constant";
  const bool is_packed_once =
      graph.constant(node.inputs[1]) && (!node.op.is<ops::MatMul>() || weights.rank() == 2);
  if (!is_packed_once && weights.quantization.per_channel()) {
    return "weights that are quantised per channel must be one constant matrix";
  }
  return std::nullopt;
}

class CpuBackend final : public Backend {
 public:
  std::string description() const override { return format("vector kernels for {}", target_.isa); }

  // Whatever else has no kernel, such as index arithmetic, is light enough to evaluate in place.
  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    if (node.op.is<ops::Conv, ops::ConvTranspose, ops::MatMul>())
      return product_refusal(graph, node);
    const DType dtype = graph.type(node.inputs[0]).dtype;
    if (dtype == DType::float64 && computes_reals(node.op))
      return "there are no kernels for float64";
    return std::nullopt;
  }

  std::unique_ptr<Executable> compile(const Graph& graph,
                                      const CompileOptions& options) const override {
    Target target = target_;
    target.threads = options.threads;
    if (options.precision == Precision::bfloat16)
      target.reduced_products = target.bfloat16_products;
    if (options.precision == Precision::float16) target.reduced_products = target.float16_products;
    return make_executable(lower(rewrite_for_kernels(graph, target), target, options.optimize),
                           target, options);
  }

 private:
  Target target_ = choose_target();
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace ulna::cpu
