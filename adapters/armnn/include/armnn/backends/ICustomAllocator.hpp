#pragma once

#include <cstddef>
#include <memory>

#include "armnn/Exceptions.hpp"
#include "armnn/MemorySources.hpp"
#include "armnn/utility/IgnoreUnused.hpp"

namespace armnn {

/// Gives a network its working memory, which the CPU must be able to address. Calls come one at a
/// time.
class ICustomAllocator {
 public:
  virtual ~ICustomAllocator() = default;

  virtual void* allocate(size_t size, size_t alignment) = 0;
  virtual void free(void* memory) = 0;
  virtual MemorySource GetMemorySourceType() = 0;
  /// Ulna never calls it.
  virtual void* GetMemoryRegionAtOffset(void*, size_t, size_t = 0) {
    throw Exception("this allocator does not define GetMemoryRegionAtOffset");
  }
};

}  // namespace armnn
