// How tensors get between a caller and the device.
#pragma once

#include "backends/opencl/target.h"

namespace ulna::opencl {

/// A port's buffer on the device. Nothing here waits for the queue, once the first run is over: on
/// unified memory the buffer stays mapped between runs, and otherwise the driver copies.
class Transfer {
 public:
  Transfer(const Target& target, Queue queue, size_t bytes, cl_map_flags access);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  const Memory& memory() const { return memory_; }

  /// Before the kernels. `from` is null for an output, and must last until the queue finishes.
  void hand_over(const void* from);
  /// After the kernels. `to` is null for an input.
  void take_back(void* to);
  /// After the queue has finished, with the same address.
  void deliver(void* to) const;

 private:
  void map(cl_bool waits);

  const Api& api_;
  Queue queue_;
  size_t bytes_;
  cl_map_flags access_;  // Zero if it is not mapped.
  Memory memory_;
  void* mapped_ = nullptr;
};

/// A caller's cl_mem.
class CallersMemory final : public DeviceMemory {
 public:
  /// Throws Error unless it is a buffer of the device's context, with at least so many bytes.
  CallersMemory(const Device& device, cl_mem memory, size_t bytes);

  const Memory& memory() const { return memory_; }
  void download(std::span<std::byte> to, BackendStates& states) const override;
  void upload(std::span<const std::byte> from, BackendStates& states) const override;

 private:
  const Api& api_;
  Queue queue_;
  Memory memory_;
};

}  // namespace ulna::opencl
