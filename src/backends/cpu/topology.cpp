#include "backends/cpu/topology.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "core/text.h"

namespace ulna::cpu {
namespace {

/// Empty if there is no such file.
std::string first_word(const std::string& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

/// The number that a file starts with, or zero.
size_t number_in(const std::string& path) {
  return std::strtoul(first_word(path).c_str(), nullptr, 10);
}

/// How many CPUs share a cache: the bits in a mask such as "00000000,000000f0".
size_t count_sharers(const std::string& cache) {
  size_t count = 0;
  for (const char digit : first_word(cache + "/shared_cpu_map")) {
    const char text[] = {digit, '\0'};
    count += std::popcount(std::strtoul(text, nullptr, 16));
  }
  return std::max<size_t>(count, 1);
}

/// A figure for each CPU that grows with its speed, or none if the system has none for all.
std::vector<size_t> read_speeds(const std::string& folder, std::span<const int> cpus) {
  for (const char* file : {"cpu_capacity", "cpufreq/cpuinfo_max_freq"}) {
    std::vector<size_t> speeds;
    for (const int cpu : cpus) {
      const size_t speed = number_in(format("{}/cpu{}/{}", folder, cpu, file));
      if (speed == 0) break;
      speeds.push_back(speed);
    }
    if (speeds.size() == cpus.size()) return speeds;
  }
  return {};
}

void read_caches(const std::string& cpu_folder, Topology& topology) {
  size_t threads_of_core = 1;  // Those that share its L1, which Linux lists first.
  for (int index = 0;; ++index) {
    const std::string cache = format("{}/cache/index{}", cpu_folder, index);
    const size_t level = number_in(cache + "/level");
    if (level != 1 && level != 2) return;
    const size_t bytes = number_in(cache + "/size") << 10;  // Linux always gives it in K.
    if (bytes == 0 || first_word(cache + "/type") == "Instruction") continue;
    if (level == 1) {
      topology.l1_bytes = bytes;
      threads_of_core = count_sharers(cache);
    } else {
      const size_t cores = std::max<size_t>(count_sharers(cache) / threads_of_core, 1);
      topology.l2_bytes = std::max(bytes / cores, topology.l1_bytes);
    }
  }
}

std::vector<int> allowed_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {0};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace

Topology read_topology(const std::string& folder, std::span<const int> cpus) {
  Topology topology;
  int fastest = cpus.front();
  if (const std::vector<size_t> speeds = read_speeds(folder, cpus); !speeds.empty()) {
    const auto most = std::ranges::max_element(speeds);
    fastest = cpus[most - speeds.begin()];
    // Cores of one kind differ by a few percent, where some may boost higher.
    topology.has_mixed_cores = std::ranges::min(speeds) < *most - *most / 8;
  }
  read_caches(format("{}/cpu{}", folder, fastest), topology);
  return topology;
}

const Topology& system_topology() {
  static const Topology known = [] {
    Topology topology = read_topology("/sys/devices/system/cpu", allowed_cpus());
    // On x86 the C library asks the CPU itself, which works in sandboxes that hide those files.
    if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) topology.l1_bytes = bytes;
    if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) topology.l2_bytes = bytes;
    return topology;
  }();
  return known;
}

}  // namespace ulna::cpu
