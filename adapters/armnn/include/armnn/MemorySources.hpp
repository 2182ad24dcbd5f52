#pragma once

#include <initializer_list>

#include "armnn/Enums.hpp"

namespace armnn {

/// A set of MemorySource bits.
using MemorySourceFlags = unsigned int;

template <class... Sources>
MemorySourceFlags Combine(Sources... sources) {
  MemorySourceFlags flags = 0;
  for (const MemorySource source : {sources...}) flags |= static_cast<MemorySourceFlags>(source);
  return flags;
}

inline bool CheckFlag(MemorySourceFlags flags, MemorySource source) {
  return (flags & Combine(source)) != 0;
}

}  // namespace armnn
