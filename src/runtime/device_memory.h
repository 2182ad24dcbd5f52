// An imported tensor travels through the runtime as the address of its staging memory, like any
// other. Only where its elements are touched is that address looked up.
#pragma once

#include <atomic>

#include "ulna/backend.h"

namespace ulna {

extern constinit std::atomic<size_t> imported_tensor_count;

/// If not, nothing below is needed.
inline bool any_imported_tensors() {
  return imported_tensor_count.load(std::memory_order_relaxed) > 0;
}

/// Before the host reads, and after it has written. Both do nothing for plain memory.
void download_if_imported(const std::byte* address, BackendStates& states);
void upload_if_imported(const std::byte* address, BackendStates& states);

/// Gives the executable its own backend's imported ports in place, and copies all others.
void run_with_imports(const Executable& executable, const Backend* backend, Buffers buffers);

}  // namespace ulna
