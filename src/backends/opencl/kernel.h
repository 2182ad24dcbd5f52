#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/driver/device.h"
#include "ulna/ops/layout.h"

namespace ulna::opencl {

/// One of a schedule's buffers, and how its elements are stored.
struct Operand {
  int buffer = 0;
  DType dtype{};
};

/// A buffer, or else the four bytes of a number.
struct Argument {
  int buffer = -1;
  uint32_t bits = 0;
};

/// The source and arguments of one launch.
///
/// The source is files of kernels/ under definitions that are made of this backend's own text and
/// of integers, such as shapes. Nothing else of a model enters it. Scales and other attributes are
/// arguments, so that layers which differ only in those share a program.
class Kernel {
 public:
  /// Each of `helpers` names a file that comes before the kernel's own.
  explicit Kernel(std::string_view name, std::initializer_list<std::string_view> helpers = {})
      : name_(name), helpers_(helpers) {}

  void define(std::string_view macro, int64_t value);
  void define(std::string_view macro, std::string_view code);
  void use(std::string_view helper);

  // Each of these adds a parameter.
  void read(std::string_view name, Operand operand) { add_tensor(name, operand, false); }
  void write(std::string_view name, Operand operand) { add_tensor(name, operand, true); }
  void pass_real(std::string_view name, float value);
  void pass_integer(std::string_view name, int64_t value);

  std::string_view name() const { return name_; }
  std::string entry() const { return "ulna_" + std::string(name_); }
  std::string source() const;
  /// The grid's two sizes follow these.
  const std::vector<Argument>& arguments() const { return arguments_; }

  int lanes = 1;
  std::array<int64_t, 2> grid = {1, 1};
  /// If set, the size that suits a work-group along the grid's first axis.
  int64_t group_width = 0;
  /// Whether each row of the grid is one work-group.
  bool has_teams = false;
  /// For a program that serves many grids, since some drivers compile it again for each group size.
  bool has_fixed_group = false;

 private:
  void add_parameter(std::string_view type, std::string_view name, Argument argument);
  void add_tensor(std::string_view name, Operand operand, bool is_written);

  std::string_view name_;
  std::vector<std::string_view> helpers_;
  std::string definitions_;
  std::string parameters_;
  std::string parameter_names_;
  std::vector<Argument> arguments_;
};

/// Whether kernels can read and write the dtype.
bool is_supported(DType dtype);
/// The OpenCL C type of a supported dtype in memory, and in registers.
std::string_view stored_type(DType dtype);
std::string_view work_type(DType dtype);

/// Code for where `view` finds the element whose flat index is the variable `index`.
std::string position_code(const ops::Copy& view, std::string_view index);

/// The text of kernels/NAME.cl, which the build embeds.
std::string_view kernel_file(std::string_view name);

}  // namespace ulna::opencl
