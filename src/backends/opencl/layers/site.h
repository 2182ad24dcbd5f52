#pragma once

#include <optional>
#include <string>

#include "backends/opencl/fusion.h"
#include "backends/opencl/scheduler.h"

namespace ulna::opencl {

/// A fusion that is being turned into launches.
struct Site {
  Scheduler& scheduler;
  const Fusion& fusion;
  const Node& node;  ///< Its head, or else its last.

  const Tiling& tiling() const { return scheduler.target().tiling; }
  const TensorType& input_type(size_t index) const {
    return scheduler.graph().type(node.inputs[index]);
  }
  const TensorType& output_type() const { return scheduler.graph().type(node.output()); }
  Operand input(size_t index) const { return scheduler.operand(node.inputs[index]); }
  /// A table of them, stored as the first input is.
  Operand real_zeros(int64_t count) const;

  /// A kernel that reads the first input as `x`, and can FINISH any aligned stretch of a run of so
  /// many results.
  Kernel kernel(std::string_view name, std::initializer_list<std::string_view> helpers,
                int64_t run) const;

  /// Gives a kernel `x_zero`, and REQUANTIZE(steps), which rounds to the node's type if that is an
  /// integer.
  void add_quantization(Kernel& kernel) const;

  /// Makes the grid one team for each row, where a row has work for `shares` work-items.
  void assign_teams(Kernel& kernel, int64_t rows, int64_t shares) const;

  /// `is_main` is false for a kernel that only prepares an operand.
  void launch(const Kernel& kernel, bool is_main = true) const;
};

}  // namespace ulna::opencl
