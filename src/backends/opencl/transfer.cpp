#include "backends/opencl/transfer.h"

#include <cstring>
#include <utility>

#include "core/text.h"

namespace ulna::opencl {

Transfer::Transfer(const Target& target, Queue queue, size_t bytes, cl_map_flags access)
    : api_(target.device.api()),
      queue_(std::move(queue)),
      bytes_(bytes),
      access_(target.maps && bytes > 0 ? access : 0),
      memory_(target.device.allocate(
          bytes, CL_MEM_READ_WRITE | (target.maps ? CL_MEM_ALLOC_HOST_PTR : 0))) {}

Transfer::~Transfer() {
  if (!mapped_) return;
  api_.enqueue_unmap(queue_.get(), memory_.get(), mapped_, 0, nullptr, nullptr);
  api_.finish(queue_.get());
}

void Transfer::map(cl_bool waits) {
  mapped_ = created("map a tensor", api_.enqueue_map, queue_.get(), memory_.get(), waits, access_,
                    size_t{0}, bytes_, 0U, nullptr, nullptr);
}

void Transfer::hand_over(const void* from) {
  if (from && access_ != 0) {
    if (!mapped_) map(CL_TRUE);
    std::memcpy(mapped_, from, bytes_);
  } else if (from && bytes_ > 0) {
    check(api_.enqueue_write(queue_.get(), memory_.get(), CL_FALSE, 0, bytes_, from, 0, nullptr,
                             nullptr),
          "send an input");
  }
  if (!mapped_) return;
  check(api_.enqueue_unmap(queue_.get(), memory_.get(), std::exchange(mapped_, nullptr), 0, nullptr,
                           nullptr),
        "unmap a tensor");
}

void Transfer::take_back(void* to) {
  if (access_ != 0) {
    map(CL_FALSE);
  } else if (to && bytes_ > 0) {
    check(api_.enqueue_read(queue_.get(), memory_.get(), CL_FALSE, 0, bytes_, to, 0, nullptr,
                            nullptr),
          "fetch an output");
  }
}

void Transfer::deliver(void* to) const {
  if (to && mapped_) std::memcpy(to, mapped_, bytes_);
}

CallersMemory::CallersMemory(const Device& device, cl_mem memory, size_t bytes)
    : api_(device.api()), queue_(device.queue()) {
  require(memory != nullptr, "the handle must be a cl_mem, but it is null");
  require(query<cl_context>(api_.memory_info, memory, CL_MEM_CONTEXT) == device.context(),
          "the cl_mem belongs to another context; give the backend a queue of that context in its "
          "option \"queue\"");
  require(query<cl_mem_object_type>(api_.memory_info, memory, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER,
          "the cl_mem must be a buffer, but it is an image");
  const auto size = query<size_t>(api_.memory_info, memory, CL_MEM_SIZE);
  require(size >= bytes, "the tensor needs {} bytes, but the cl_mem has {}", bytes, size);
  const size_t alignment = device.info().alignment;
  const auto* host = query<void*>(api_.memory_info, memory, CL_MEM_HOST_PTR);
  require(reinterpret_cast<uintptr_t>(host) % alignment == 0,
          "a cl_mem that uses host memory must start on a multiple of {} bytes", alignment);
  check(api_.retain_memory(memory), "use the cl_mem");
  memory_ = {memory, api_.release_memory};
}

void CallersMemory::download(std::span<std::byte> to, BackendStates& /*states*/) const {
  if (to.empty()) return;
  check(api_.enqueue_read(queue_.get(), memory_.get(), CL_TRUE, 0, to.size(), to.data(), 0, nullptr,
                          nullptr),
        "read the cl_mem");
}

void CallersMemory::upload(std::span<const std::byte> from, BackendStates& /*states*/) const {
  if (from.empty()) return;
  check(api_.enqueue_write(queue_.get(), memory_.get(), CL_TRUE, 0, from.size(), from.data(), 0,
                           nullptr, nullptr),
        "write the cl_mem");
  check(api_.finish(queue_.get()), "write the cl_mem");
}

}  // namespace ulna::opencl
