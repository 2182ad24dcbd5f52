#pragma once

#include <string>
#include <vector>

#include "backends/opencl/launch.h"

namespace ulna::opencl {

struct Buffer {
  size_t bytes = 0;
  Memory constant{};  ///< Null for a port, or for a block of the arena.
};

/// What a kernel leaves in its fault buffer, which starts each run as zeros.
struct IndexFault {
  int32_t happened = 0;
  int32_t unused = 0;
  int64_t index = 0;
};

/// A graph as launches, in order, over numbered buffers.
struct Schedule {
  struct Check {
    int buffer = 0;  ///< Holds an IndexFault.
    std::string node;
    std::string axis;  ///< What the index is outside of.
  };

  std::vector<Buffer> buffers;
  std::vector<Launch> launches;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Check> checks;
};

}  // namespace ulna::opencl
