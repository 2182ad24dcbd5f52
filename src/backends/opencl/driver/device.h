#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "backends/opencl/driver/api.h"

namespace ulna::opencl {

using Memory = Handle<cl_mem>;
using Queue = Handle<cl_command_queue>;
/// A size along each of a launch's two axes.
using Extent = std::array<size_t, 2>;

/// What a device says of itself.
struct DeviceInfo {
  DeviceInfo(const Api& api, cl_device_id device);

  /// One line, for a person who chooses among devices.
  std::string summary() const;

  cl_device_id id;
  std::string name;
  std::string version;
  std::string driver;
  std::string flaw;  ///< Why it cannot be used at all; empty if it can.
  bool is_gpu;
  bool is_cpu;
  bool has_unified_memory;
  bool divides_exactly;
  size_t compute_units;
  size_t float_lanes;
  size_t memory_bytes;
  size_t max_buffer_bytes;
  size_t max_parameter_bytes;
  size_t alignment;  ///< Of a sub-buffer, in bytes.
  Extent max_group{};
};

/// The devices of every platform. Throws Error if there is none.
std::vector<DeviceInfo> list_devices(const Api& api);

/// By its number in the list, or by part of its name. With no choice, the first usable GPU, or else
/// the first usable device.
const DeviceInfo& choose_device(const std::vector<DeviceInfo>& devices, const std::string& choice);

/// A device in a context. Many threads may use it at once.
class Device {
 public:
  /// In a context that the whole process shares.
  Device(const Api& api, DeviceInfo info);
  /// The device and context of a caller's queue, on which all work then runs.
  Device(const Api& api, cl_command_queue queue);

  const Api& api() const { return api_; }
  const DeviceInfo& info() const { return info_; }
  cl_context context() const { return context_; }

  /// The caller's queue, or else a new one.
  Queue queue() const;

  /// `contents`, if not null, has `bytes` to copy in.
  Memory allocate(size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE,
                  const void* contents = nullptr) const;
  Memory slice(const Memory& whole, size_t offset, size_t bytes) const;

 private:
  Api api_;
  DeviceInfo info_;
  cl_context context_;
  Queue callers_queue_;
};

}  // namespace ulna::opencl
