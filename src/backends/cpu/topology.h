#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace ulna::cpu {

/// What schedules need to know of the cores.
struct Topology {
  /// The fastest core's share of its data caches. The defaults are sizes that few cores fall short
  /// of.
  size_t l1_bytes = size_t{32} << 10;
  size_t l2_bytes = size_t{256} << 10;
  /// Whether some cores are much slower than others, as big and little ones are.
  bool has_mixed_cores = false;
};

/// Describes `cpus` from a folder that is laid out as Linux's /sys/devices/system/cpu.
Topology read_topology(const std::string& folder, std::span<const int> cpus);

/// Of the CPUs that the process could use when it first asked.
const Topology& system_topology();

}  // namespace ulna::cpu
