#pragma once

#include <cstdint>

#include "backends/opencl/driver/compiler.h"
#include "ulna/backend.h"

namespace ulna::opencl {

/// How work is cut up for a kind of device. A GPU wants many small work-items, and a CPU a few
/// that fill its vector registers.
struct Tiling {
  bool is_for_cpu = false;
  int lanes = 0;           ///< The widest vector.
  int accumulators = 0;    ///< How many such vectors of sums a work-item keeps in registers.
  int team = 0;            ///< The most work-items that share a row.
  int64_t busy_items = 0;  ///< Fewer work-items than this leave some of the device idle.
};

/// A device, with the user's options for it. Many threads may use it at once.
struct Target {
  /// Throws Error for a wrong option, or if there is no loader or device.
  explicit Target(const BackendOptions& options);

  Device device;
  DiskCache cache;
  Compiler compiler;
  Tiling tiling;
  bool maps;   ///< Whether inputs and outputs are mapped, rather than copied by the driver.
  bool tunes;  ///< Whether to time the work-group sizes that the cache lacks.
};

}  // namespace ulna::opencl
