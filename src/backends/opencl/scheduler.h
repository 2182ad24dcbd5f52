#pragma once

#include <optional>
#include <vector>

#include "backends/opencl/schedule.h"

namespace ulna::opencl {

/// A schedule in the making, and where each of a graph's values lies in it.
class Scheduler {
 public:
  /// With `narrows`, products may keep their float32 weights and results in float16.
  Scheduler(const Target& target, const Graph& graph, bool narrows);

  const Target& target() const { return target_; }
  const Graph& graph() const { return graph_; }
  DType narrowed(DType dtype) const {
    return narrows_ && dtype == DType::float32 ? DType::float16 : dtype;
  }

  /// A constant is uploaded, once for all plans. Any other new value gets a buffer of its own.
  Operand operand(Value value);
  void place(Value value, Operand operand) { operands_[value.id] = operand; }

  Operand temporary(DType dtype, int64_t elements);
  Operand constant(Memory memory, DType dtype);
  Operand table(const Tensor& values);
  template <class T>
  Operand table(const std::vector<T>& values) {
    return table({{dtype_of<T>(), {std::ssize(values)}}, values.data()});
  }
  /// A buffer for the IndexFault of a node that picks along `axis`.
  Operand fault(const Node& node, std::string axis);

  void launch(const Kernel& kernel, Step step);
  /// Runs a kernel whose operands are all constants, and returns its program.
  Program run_now(const Kernel& kernel) const;
  /// Holds a program until the schedule is made, so that later layers find it built.
  void keep(Program program) { kept_.push_back(std::move(program)); }

  Schedule finish() &&;

 private:
  Memory upload(const Tensor& values) const;

  const Target& target_;
  const Graph& graph_;
  bool narrows_;
  std::vector<std::optional<Operand>> operands_;
  Schedule schedule_;
  std::vector<Program> kept_;
};

}  // namespace ulna::opencl
