#include "backends/opencl/epilogue.h"

#include <cmath>
#include <map>
#include <numeric>

#include "core/integers.h"
#include "core/text.h"
#include "ops/tabulate.h"
#include "ops/walk.h"
#include "passes/copies.h"
#include "ulna/ops.h"

namespace ulna::opencl {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

/// Each has a macro in functions.cl.
constexpr std::array unary_names = {
    "abs",       "neg",        "sign", "clamp", "floor",      "ceil",     "round",   "sqrt",
    "rsqrt",     "exp",        "log",  "sin",   "cos",        "tanh",     "sigmoid", "gelu",
    "gelu_tanh", "hard_swish", "silu", "elu",   "leaky_relu", "softplus", "erf",     "tan",
    "asin",      "acos",       "atan", "sinh",  "cosh",       "asinh",    "acosh",   "atanh"};
static_assert(unary_names.size() == static_cast<size_t>(UnaryFn::logical_not));

/// A function of `a` and `b`, or null if it has no code.
const char* binary_code(BinaryFn fn) {
  switch (fn) {
    case BinaryFn::add: return "a + b";
    case BinaryFn::sub: return "a - b";
    case BinaryFn::mul: return "a * b";
    case BinaryFn::div: return "a / b";
    case BinaryFn::floor_mod: return "FLOOR_MOD(a, b)";
    case BinaryFn::mod: return "fmod(a, b)";
    case BinaryFn::pow: return "pow(a, b)";
    case BinaryFn::min: return "SMALLER(a, b)";
    case BinaryFn::max: return "LARGER(a, b)";
    case BinaryFn::squared_difference: return "(a - b) * (a - b)";
    case BinaryFn::prelu: return "a < 0.0f ? a * b : a";
    case BinaryFn::bit_and: return "a & b";
    case BinaryFn::bit_or: return "a | b";
    case BinaryFn::bit_xor: return "a ^ b";
    case BinaryFn::equal: return "a == b";
    case BinaryFn::not_equal: return "a != b";
    case BinaryFn::less: return "a < b";
    case BinaryFn::less_equal: return "a <= b";
    case BinaryFn::logical_and: return "a && b";
    case BinaryFn::logical_or: return "a || b";
    default: return nullptr;
  }
}

bool is_real(const TensorType& type) { return is_float(type.dtype) || type.quantization; }

Tensor evaluate(const Op& op, const Tensor& input) { return op({&input, 1}).front(); }

/// How a node reads one of its inputs from memory, for each element of its result.
ops::Copy view_of(const Graph& graph, const Node& node, size_t input) {
  if (const auto* copy = node.op.as<ops::Copy>()) return passes::with_merged_axes(*copy);
  const Shape& shape = graph.type(node.output()).shape;
  if (!node.op.is<ops::Binary, ops::Select>()) return passes::plain_copy({shape.product()});
  const Shape& from = graph.type(node.inputs[input]).shape;
  return passes::with_merged_axes({shape, ops::broadcast_strides(from, shape.rank())});
}

/// Writes one statement after another. Each value is a vector of stored values in its work type.
class Writer {
 public:
  Writer(Kernel& kernel, Scheduler& scheduler)
      : kernel_(kernel), scheduler_(scheduler), graph_(scheduler.graph()) {}

  std::string write(const Fusion& fusion) && {
    if (fusion.head) hold(*fusion.head, "value");
    for (const Node* node : fusion.tail) hold(*node, compute(*node));
    const Value result = fusion.last().output();
    kernel_.write("y", scheduler_.operand(result));
    return format("{{ const int place = at; {}STORE(y, LANES, place, {}); }}", statements_,
                  held_.at(result.id));
  }

 private:
  std::string fresh_name() { return format("fused{}", names_++); }

  std::string declare(std::string_view type, std::string_view code) {
    std::string name = fresh_name();
    statements_ += format("VECTOR({}, LANES) {} = {}; ", type, name, code);
    return name;
  }

  void hold(const Node& node, std::string_view code) {
    held_[node.output().id] = declare(work_type(graph_.type(node.output()).dtype), code);
  }

  std::string number(float value) {
    std::string name = fresh_name();
    kernel_.pass_real(name, value);
    return name;
  }

  std::string tensor(Operand operand) {
    std::string name = fresh_name();
    kernel_.read(name, operand);
    return name;
  }

  /// A vector whose lane i is loaded from `position(i)`.
  template <class Position>
  std::string load_lanes(const std::string& name, const Position& position) const {
    std::string lanes;
    for (int lane = 0; lane < kernel_.lanes; ++lane) {
      append_item(lanes, format("LOAD({}, 1, {})", name, position(lane)));
    }
    return format("(VECTOR({}_work, LANES))({})", name, lanes);
  }

  std::string load(Operand operand, const ops::Copy& view) {
    const std::string name = tensor(operand);
    const std::string first = position_code(view, "place");
    const int64_t step = view.strides.empty() ? 0 : view.strides.back();
    if (step == 0) return format("LOAD({}, 1, {})", name, first);
    const int64_t alignment = std::accumulate(view.strides.begin(), view.strides.end() - 1,
                                              view.offset, std::gcd<int64_t, int64_t>);
    if (step == 1 && alignment % kernel_.lanes == 0)
      return format("LOAD({}, LANES, {})", name, first);
    return load_lanes(name, [&](int lane) { return format("{} + {}", first, lane * step); });
  }

  std::string stored(const Node& node, size_t input) {
    const Value value = node.inputs[input];
    if (const auto found = held_.find(value.id); found != held_.end()) return found->second;
    Operand operand = scheduler_.operand(value);
    DType dtype = graph_.type(value).dtype;
    if (node.op.is<ops::Bitcast>() && !only_renames(graph_, node)) {
      operand.dtype = dtype = graph_.type(node.output()).dtype;
    }
    return declare(work_type(dtype), load(operand, view_of(graph_, node, input)));
  }

  std::string real(const Node& node, size_t input) {
    const TensorType& type = graph_.type(node.inputs[input]);
    std::string value = stored(node, input);
    if (type.dtype == DType::boolean) value = truth(value + " != 0");
    if (!type.quantization) return declare("float", converted("float", value));
    const std::string zero = fresh_name();
    kernel_.pass_integer(zero, type.quantization.zero_point());
    return declare("float", format("CONVERT(float, LANES, {} - {}) * {}", value, zero,
                                   number(type.quantization.scale())));
  }

  static std::string converted(std::string_view type, std::string_view code) {
    return format("CONVERT({}, LANES, {})", type, code);
  }

  /// A comparison gives -1 in a vector and 1 in a scalar.
  static std::string truth(std::string_view condition) {
    return format("({} & 1)", converted("int", condition));
  }

  static std::string wrapped(std::string_view code, DType dtype) {
    return converted(work_type(dtype), converted(stored_type(dtype), code));
  }

  /// As ops::store_real.
  std::string from_real(const std::string& code, const TensorType& type) {
    if (!type.quantization) return code;
    const std::string steps = format("({}) * {}", code, number(1.0F / type.quantization.scale()));
    return rounding_code(kernel_, steps, type, fresh_name());
  }

  std::string look_up(Operand table, const Node& node) {
    const std::string index = stored(node, 0);
    const int64_t lowest = range_of(graph_.type(node.inputs[0]).dtype).lowest;
    return load_lanes(tensor(table), [&](int lane) {
      return format("{}{} + {}", index, kernel_.lanes > 1 ? format(".s{:x}", lane) : "", -lowest);
    });
  }

  std::string unary(const ops::Unary& op, const Node& node) {
    const TensorType& type = graph_.type(node.inputs[0]);
    if (is_float(type.dtype)) {
      kernel_.use("functions");
      const std::string x = stored(node, 0);
      const std::string alpha = number(op.alpha);
      return format("unary_{}({}, {}, {})", unary_names.at(static_cast<size_t>(op.fn)), x, alpha,
                    number(op.beta));
    }
    if (op.fn == UnaryFn::logical_not) return truth(stored(node, 0) + " == 0");
    if (op.fn == UnaryFn::clamp && type == graph_.type(node.output())) {
      const Tensor ends =
          evaluate(ops::Convert{type.element()}, Tensor::of<float>({2}, {-INFINITY, INFINITY}));
      const std::string bounds = tensor(scheduler_.table(evaluate(op, ends)));
      return format("CLAMPED({0}, LOAD({1}, 1, 0), LOAD({1}, 1, 1))", stored(node, 0), bounds);
    }
    return look_up(scheduler_.table(evaluate(op, ops::every_value(type.element()))), node);
  }

  std::string binary(BinaryFn fn, const Node& node) {
    const TensorType& input = graph_.type(node.inputs[0]);
    const TensorType& result = graph_.type(node.output());
    std::string_view type = is_real(input) ? "float" : work_type(input.dtype);
    // Signed overflow is undefined, and unsigned overflow wraps.
    if (!is_real(input) && fn <= BinaryFn::mul) type = size_of(input.dtype) == 8 ? "ulong" : "uint";
    std::array<std::string, 2> operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i] = is_real(input) ? real(node, i) : converted(type, stored(node, i));
      if (input.dtype == DType::boolean) operands[i] = truth(operands[i] + " != 0");
    }
    const bool compares = result.dtype == DType::boolean;
    const std::string value = declare(compares ? "int" : type, "0");
    if (fn == BinaryFn::floor_mod) kernel_.use("functions");
    statements_ +=
        format("{{ const VECTOR({}, LANES) a = {}, b = {}; {} = {}; }} ", type, operands[0],
               operands[1], value, compares ? truth(binary_code(fn)) : binary_code(fn));
    return is_real(result) ? from_real(value, result) : wrapped(value, result.dtype);
  }

  std::string select(const Node& node) {
    const std::string condition = stored(node, 0);
    const std::string chosen = stored(node, 1);
    const std::string other = stored(node, 2);
    const bool is_long = size_of(graph_.type(node.output()).dtype) == 8;
    return format("{} ? {} : {}", converted(is_long ? "long" : "int", condition + " != 0"), chosen,
                  other);
  }

  std::string convert(const Node& node) {
    const TensorType& from = graph_.type(node.inputs[0]);
    const TensorType& to = graph_.type(node.output());
    if (!is_real(from) && !is_real(to)) {
      const std::string value = stored(node, 0);
      const bool tests = from.dtype == DType::boolean || to.dtype == DType::boolean;
      return wrapped(tests ? truth(value + " != 0") : value, to.dtype);
    }
    std::string x = real(node, 0);
    if (to.dtype == DType::boolean) return truth(x + " != 0.0f");
    if (to.dtype == DType::float32) return x;
    kernel_.use("functions");
    if (to.dtype == DType::float16) {
      statements_ += format("ROUND_TO_HALF({}) ", x);
      return x;
    }
    if (!to.quantization) {
      return converted(work_type(to.dtype), format("SATURATED({}, {})", stored_type(to.dtype), x));
    }
    const std::string scale = number(to.quantization.scale());
    const std::string inverse = number(1.0F / to.quantization.scale());
    return rounding_code(kernel_, format("EXACT_QUOTIENT({}, {}, {})", x, scale, inverse), to,
                         fresh_name());
  }

  std::string compute(const Node& node) {
    if (const auto* op = node.op.as<ops::Unary>()) return unary(*op, node);
    if (const auto* op = node.op.as<ops::Binary>()) return binary(op->fn, node);
    if (node.op.is<ops::Select>()) return select(node);
    if (node.op.is<ops::Convert>()) return convert(node);
    if (node.op.is<ops::Table>()) return look_up(scheduler_.operand(node.inputs[1]), node);
    return stored(node, 0);
  }

  Kernel& kernel_;
  Scheduler& scheduler_;
  const Graph& graph_;
  std::map<int32_t, std::string> held_;  // The variable of each value that is in registers.
  std::string statements_;
  int names_ = 0;
};

std::optional<std::string> binary_refusal(BinaryFn fn, const TensorType& input,
                                          const DeviceInfo& device) {
  if (!binary_code(fn)) return "there is no kernel for floored division or shifts";
  if (is_float(input.dtype)) return std::nullopt;
  const bool divides = fn >= BinaryFn::div && fn <= BinaryFn::pow;
  if (!input.quantization) {
    if (!divides && fn != BinaryFn::squared_difference && fn != BinaryFn::prelu)
      return std::nullopt;
    return format("there is no kernel for this function of plain {}", input.dtype);
  }
  if (!divides || (fn == BinaryFn::div && device.divides_exactly)) return std::nullopt;
  return "the device does not round this function exactly, as quantised values need";
}

}  // namespace

void add_epilogue(Kernel& kernel, Scheduler& scheduler, const Fusion& fusion, int64_t run) {
  int64_t lanes = std::gcd(run, scheduler.target().tiling.lanes);
  for (const Node* node : fusion.tail) {
    for (size_t input = 0; input < node->inputs.size(); ++input) {
      const Shape rows = view_of(scheduler.graph(), *node, input).shape;
      if (!rows.empty()) lanes = std::gcd(lanes, rows.back());
    }
  }
  kernel.lanes = static_cast<int>(lanes);
  kernel.define("FINISH(value, at)", Writer(kernel, scheduler).write(fusion));
}

std::optional<std::string> pointwise_refusal(const Target& target, const Graph& graph,
                                             const Node& node) {
  const TensorType& input = graph.type(node.inputs[0]);
  if (const auto* op = node.op.as<ops::Binary>()) {
    return binary_refusal(op->fn, input, target.device.info());
  }
  const auto* op = node.op.as<ops::Unary>();
  if (op && op->fn < UnaryFn::clamp && is_integer(input.dtype) && size_of(input.dtype) > 2) {
    return format("there is no kernel for this function of plain {}", input.dtype);
  }
  const Quantization& result = graph.type(node.output()).quantization;
  // Beyond this, the remainders that make a division exact may underflow.
  if (node.op.is<ops::Convert>() && std::abs(std::ilogb(result.scale())) > 64) {
    return format("the scale {} is too far from one to divide by exactly", result.scale());
  }
  return std::nullopt;
}

std::string rounding_code(Kernel& kernel, std::string_view steps, const TensorType& type,
                          std::string_view zero) {
  kernel.pass_integer(zero, type.quantization.zero_point());
  const auto [lowest, highest] = range_of(type.dtype);
  return format("round_and_clamp({}, {}, {}, {})", steps, zero, lowest, highest);
}

}  // namespace ulna::opencl
