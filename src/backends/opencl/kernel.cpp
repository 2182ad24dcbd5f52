#include "backends/opencl/kernel.h"

#include <bit>

#include "core/text.h"
#include "passes/copies.h"

namespace ulna::opencl {

void Kernel::define(std::string_view macro, int64_t value) {
  define(macro, value < 0 ? format("({})", value) : format("{}", value));
}

void Kernel::define(std::string_view macro, std::string_view code) {
  definitions_ += format("#define {} {}\n", macro, code);
}

void Kernel::use(std::string_view helper) {
  if (std::ranges::find(helpers_, helper) == helpers_.end())
    helpers_.insert(helpers_.begin(), helper);
}

void Kernel::pass_real(std::string_view name, float value) {
  add_parameter("float", name, {.bits = std::bit_cast<uint32_t>(value)});
}

void Kernel::pass_integer(std::string_view name, int64_t value) {
  add_parameter("int", name, {.bits = static_cast<uint32_t>(value)});
}

void Kernel::add_parameter(std::string_view type, std::string_view name, Argument argument) {
  parameters_ += format("{} {}, ", type, name);
  parameter_names_ += format("{}, ", name);
  arguments_.push_back(argument);
}

void Kernel::add_tensor(std::string_view name, Operand operand, bool is_written) {
  const std::string_view stored = stored_type(operand.dtype);
  define(format("{}_stored", name), stored);
  define(format("{}_work", name), work_type(operand.dtype));
  define(format("{}_access", name), operand.dtype == DType::float16 ? "HALF" : "PLAIN");
  add_parameter(
      is_written ? format("global {}*", stored) : format("global const {}* unshared", stored), name,
      {operand.buffer});
}

std::string Kernel::source() const {
  const int64_t team = has_teams ? grid[0] : 1;
  std::string text = format(
      "{}#define LANES {}\n#define TEAM {}\n"
      "#define SIGNATURE(unshared) {}uint grid_width, uint grid_height\n"
      "#define ARGUMENTS {}grid_width, grid_height\n"
      "#define KERNEL kernel {} void {}(SIGNATURE(restrict))\n",
      definitions_, lanes, team, parameters_, parameter_names_,
      has_teams ? "__attribute__((reqd_work_group_size(TEAM, 1, 1)))" : "", entry());
  text += kernel_file("common");
  for (const std::string_view helper : helpers_) text += kernel_file(helper);
  return text += kernel_file(name_);
}

bool is_supported(DType dtype) {
  return dtype <= DType::boolean && dtype != DType::bfloat16 && dtype != DType::float64;
}

std::string_view stored_type(DType dtype) {
  constexpr std::array<std::string_view, 13> names = {"float", "half",  "",       "",    "char",
                                                      "uchar", "short", "ushort", "int", "uint",
                                                      "long",  "ulong", "uchar"};
  return names.at(static_cast<size_t>(dtype));
}

std::string_view work_type(DType dtype) {
  if (is_float(dtype)) return "float";
  return size_of(dtype) < 4 ? "int" : stored_type(dtype);
}

std::string position_code(const ops::Copy& view, std::string_view index) {
  const ops::Copy merged = passes::with_merged_axes(view);
  const Dims steps = dense_strides(merged.shape);
  std::string code = format("({}", merged.offset);
  for (int axis = 0; axis < steps.rank(); ++axis) {
    if (merged.strides[axis] == 0) continue;
    code += format(" + (int)((uint)({}) / {}{}) * {}", index, steps[axis],
                   axis == 0 ? "" : format(" % {}", merged.shape[axis]), merged.strides[axis]);
  }
  return code + ")";
}

}  // namespace ulna::opencl
