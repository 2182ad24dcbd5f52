#pragma once

#include <map>
#include <mutex>
#include <string>

#include "backends/opencl/driver/device.h"
#include "backends/opencl/driver/disk_cache.h"

namespace ulna::opencl {

using Program = Handle<cl_program>;

/// Builds each source once: equal layers share a program, and later processes load its binary.
class Compiler {
 public:
  Compiler(const Device& device, const DiskCache& cache);

  /// Throws Error with the driver's log if the source does not compile.
  Program program(const std::string& source) const;

  /// Names everything that a source's binary depends on.
  std::string key(const std::string& source) const { return identity_ + source; }

 private:
  cl_int build(const Program& program) const;
  Program load(const std::string& binary) const;
  Program compile(const std::string& source) const;
  void save(const std::string& source, const Program& program) const;

  const Device& device_;
  const DiskCache& cache_;
  std::string flags_;
  std::string identity_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Program::weak_type> programs_;
};

}  // namespace ulna::opencl
