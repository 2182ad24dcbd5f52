#include "backends/opencl/tuning.h"

#include <bit>
#include <chrono>
#include <set>

#include "core/text.h"

namespace ulna::opencl {
namespace {

std::set<Extent> candidates(const DeviceInfo& device, const Launch& launch) {
  const auto fitted = [&](size_t size, int axis) {
    return std::min({size, std::bit_ceil(launch.grid[axis]), device.max_group[axis]});
  };
  std::set<Extent> groups = {launch.group};
  for (size_t items = 16; items <= std::min<size_t>(256, launch.max_group_items); items *= 4) {
    for (size_t width = 1; width <= items; width *= 4) {
      groups.insert({fitted(width, 0), fitted(items / fitted(width, 0), 1)});
    }
  }
  return groups;
}

/// Zeros are valid data for every kernel.
std::vector<Memory> stand_ins(const Device& device, const Launch& launch,
                              std::span<const Buffer> buffers) {
  std::vector<Memory> memory(buffers.size());
  for (const Argument& argument : launch.arguments) {
    if (argument.buffer < 0) continue;
    const auto& [bytes, constant] = buffers[argument.buffer];
    memory[argument.buffer] =
        constant ? constant
                 : device.allocate(bytes, CL_MEM_READ_WRITE, std::vector<std::byte>(bytes).data());
  }
  return memory;
}

Extent fastest(const std::set<Extent>& groups, const Device& device, const Launch& launch,
               std::span<const Buffer> buffers) {
  using Clock = std::chrono::steady_clock;
  const std::vector<Memory> memory = stand_ins(device, launch, buffers);
  const Queue queue = device.queue();
  const Command command(device.api(), launch);
  command.bind(memory);
  std::pair best(Clock::duration::max(), launch.group);
  // Taking turns spreads a change of clock speed over all of them.
  for (int round = 0; round < 4; ++round) {
    for (const Extent group : groups) {
      const Clock::time_point start = Clock::now();
      for (int repeat = 0; repeat < 3; ++repeat) command.enqueue(queue, group);
      check(device.api().finish(queue.get()), "time a kernel");
      best = std::min(best, std::pair(Clock::now() - start, group));
    }
  }
  return best.second;
}

std::string to_text(Extent extent) { return format("{}x{}", extent[0], extent[1]); }

}  // namespace

Extent tuned_group(const Target& target, const Kernel& kernel, const Launch& launch,
                   std::span<const Buffer> buffers) {
  if (kernel.has_teams || kernel.has_fixed_group) return launch.group;
  const std::set<Extent> groups = candidates(target.device.info(), launch);
  const std::string key =
      format("work-group for {}\n{}", to_text(launch.grid), target.compiler.key(kernel.source()));
  const std::optional<std::string> known = target.cache.find(key);
  for (const Extent group : groups) {
    if (known == to_text(group)) return group;
  }
  if (!target.tunes) return launch.group;
  const Extent best = fastest(groups, target.device, launch, buffers);
  target.cache.store(key, to_text(best));
  return best;
}

}  // namespace ulna::opencl
