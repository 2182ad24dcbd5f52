// Reduce, ArgReduce, Softmax and Normalize.
#include <cmath>
#include <numeric>

#include "backends/opencl/layers/layers.h"
#include "core/text.h"
#include "ops/softmax_weights.h"

namespace ulna::opencl {
namespace {

using ops::ReduceFn;

std::string_view extreme_of(std::string_view type, bool highest) {
  if (type == "float") return highest ? "INFINITY" : "(-INFINITY)";
  if (type == "int") return highest ? "INT_MAX" : "INT_MIN";
  if (type == "long") return highest ? "LONG_MAX" : "LONG_MIN";
  return highest ? (type == "uint" ? "UINT_MAX" : "ULONG_MAX") : "0";
}

/// A team for each row along the last axis.
Kernel row_kernel(const Site& site, std::string_view name, bool has_lanes) {
  const TensorType& x = site.input_type(0);
  const int64_t length = x.shape.back();
  Kernel kernel = site.kernel(name, {"team"}, has_lanes ? length : 1);
  kernel.define("LENGTH", length);
  site.assign_teams(kernel, x.elements() / length, length / kernel.lanes);
  return kernel;
}

}  // namespace

void define_reduction(Kernel& kernel, ReduceFn fn, std::string_view total) {
  constexpr std::array combinations = {"PLUS", "PLUS", "TIMES", "SMALLER", "LARGER"};
  kernel.define("COMBINE", combinations.at(static_cast<size_t>(fn)));
  kernel.define("MEAN", fn == ReduceFn::mean);
  if (fn >= ReduceFn::min) return kernel.define("IDENTITY", extreme_of(total, fn == ReduceFn::min));
  kernel.define("IDENTITY", fn == ReduceFn::product);
}

void add_reduce(const Site& site) {
  const auto& op = *site.node.op.as<ops::Reduce>();
  const TensorType& x = site.input_type(0);
  const ops::Copy groups = {site.output_type().shape, dense_strides(x.shape)};
  ops::Copy members = {x.shape, groups.strides};
  // The innermost elements run along the results or along the members, and the other run is one.
  std::array<int64_t, 2> runs = {1, 1};
  for (int axis = 0; axis < x.rank(); ++axis) {
    members.shape[axis] /= groups.shape[axis];
    if (x.shape[axis] == 1) continue;
    const bool is_reduced = groups.shape[axis] == 1;
    runs[is_reduced] *= x.shape[axis];
    runs[!is_reduced] = 1;
  }
  const int64_t count = members.shape.product();
  const bool adds = op.fn <= ReduceFn::mean;
  const bool requantizes = adds && x.quantization;
  std::string_view total = work_type(x.dtype);
  if (requantizes && count > INT32_MAX >> (8 * size_of(x.dtype))) total = "long";

  Kernel kernel = site.kernel("reduce", {"team"}, runs[0]);
  const int64_t span = std::max<int64_t>(kernel.lanes, std::gcd(runs[1], site.tiling().lanes));
  define_reduction(kernel, op.fn, total);
  kernel.define("TOTAL", total);
  kernel.define("SPAN", span);
  kernel.define("COUNT", count);
  kernel.define("GROUP_START(i)", position_code(groups, "i"));
  kernel.define("MEMBER_OFFSET(i)", position_code(members, "i"));
  kernel.define("COMPENSATED", adds && is_float(x.dtype));
  kernel.define("BOOLEAN", x.dtype == DType::boolean);
  kernel.define("REQUANTIZES", requantizes);
  if (requantizes) {
    const double share = op.fn == ReduceFn::mean ? 1.0 / static_cast<double>(count) : 1.0;
    site.add_quantization(kernel);
    kernel.pass_real("multiplier", ops::sum_multiplier(x.quantization.scale(), share,
                                                       site.output_type().quantization.scale()));
  }
  site.assign_teams(kernel, groups.shape.product() / kernel.lanes, count * kernel.lanes / span);
  site.launch(kernel);
}

Refusal reduce_refusal(const Target& /*target*/, const Graph& graph, const Node& node) {
  const ReduceFn fn = node.op.as<ops::Reduce>()->fn;
  const TensorType& x = graph.type(node.inputs[0]);
  if (is_float(x.dtype) || fn >= ReduceFn::min || (x.quantization && fn != ReduceFn::product)) {
    return std::nullopt;
  }
  return "there is no kernel for sums of plain integers, or for products of any";
}

void add_arg_reduce(const Site& site) {
  const auto& op = *site.node.op.as<ops::ArgReduce>();
  const Shape& shape = site.input_type(0).shape;
  Kernel kernel = site.kernel("arg_reduce", {}, 1);
  kernel.define("COUNT", shape[op.axis]);
  kernel.define("INNER", shape.product(op.axis + 1, shape.rank()));
  kernel.define("LARGEST", op.fn == ReduceFn::max);
  kernel.define("BOOLEAN", site.input_type(0).dtype == DType::boolean);
  kernel.grid = {site.output_type().elements(), 1};
  site.launch(kernel);
}

void add_softmax(const Site& site) {
  const auto& op = *site.node.op.as<ops::Softmax>();
  const TensorType& x = site.input_type(0);
  Kernel kernel = row_kernel(site, "softmax", !x.quantization);
  kernel.define("LOGARITHM", op.log);
  kernel.pass_real("beta", op.beta);
  if (x.quantization) {
    std::vector<int32_t> weights(size_t{1} << (8 * size_of(x.dtype)));
    for (int64_t distance = 0; int32_t& weight : weights) {
      weight = ops::softmax_weight(distance++, x.quantization.scale(), op.beta);
    }
    kernel.read("weights", site.scheduler.table(weights));
    constexpr int digits = std::numeric_limits<float>::digits;
    int exponent = 0;
    const float fraction = std::frexp(site.output_type().quantization.scale(), &exponent);
    kernel.pass_integer("scale_mantissa", static_cast<int64_t>(std::ldexp(fraction, digits)));
    kernel.pass_integer("scale_exponent", exponent - digits);
    site.add_quantization(kernel);
  }
  site.launch(kernel);
}

Refusal softmax_refusal(const Target& /*target*/, const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  if (!x.quantization) return std::nullopt;
  if (node.op.as<ops::Softmax>()->log) return "a quantised log-softmax is defined in float64";
  if (x.shape.back() > (int64_t{1} << 53) / ops::softmax_unit) {
    return "the sum of a row's weights may pass 53 bits";
  }
  return std::nullopt;
}

void add_normalize(const Site& site) {
  const auto& op = *site.node.op.as<ops::Normalize>();
  Kernel kernel = row_kernel(site, "normalize", true);
  kernel.define("SUBTRACT_MEAN", op.subtract_mean);
  kernel.pass_real("epsilon", op.epsilon);
  if (site.node.inputs.size() > 1) kernel.read("scale", site.input(1));
  if (site.node.inputs.size() > 2) kernel.read("bias", site.input(2));
  site.launch(kernel);
}

}  // namespace ulna::opencl
