#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/opencl/kernel.h"
#include "backends/opencl/target.h"

namespace ulna::opencl {

/// A compiled kernel, with its arguments and sizes.
struct Launch {
  /// Compiles it, and picks a work-group size by rule.
  Launch(const Target& target, const Kernel& kernel);

  Program program;
  std::string entry;
  std::vector<Argument> arguments;
  Extent grid;
  Extent group{};
  size_t max_group_items = 0;
  Step step;
};

/// A launch's cl_kernel, which holds its arguments and so serves one thread.
class Command {
 public:
  Command(const Api& api, const Launch& launch);

  /// Takes the memory of each buffer of the schedule, which must outlive the runs.
  void bind(std::span<const Memory> buffers) const;
  void enqueue(const Queue& queue, Extent group, cl_event* event = nullptr) const;
  size_t max_group_items(const DeviceInfo& device) const;

 private:
  const Api& api_;
  const Launch& launch_;
  Handle<cl_kernel> kernel_;
};

}  // namespace ulna::opencl
