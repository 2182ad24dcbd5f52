#include "backends/opencl/launch.h"

#include <algorithm>
#include <bit>

#include "core/integers.h"

namespace ulna::opencl {
namespace {

/// A GPU's work-groups are a few waves, as square as the grid allows, so that neighbours share what
/// they load. A CPU's are runs of a loop, short enough to give each core several.
Extent default_group(const Target& target, const Kernel& kernel, const Launch& launch) {
  const DeviceInfo& device = target.device.info();
  const auto [width, height] = launch.grid;
  if (kernel.has_teams) return {width, 1};
  size_t items = std::min<size_t>(64, launch.max_group_items);
  if (kernel.has_fixed_group) return {std::min(items, device.max_group[0]), 1};
  size_t across = std::bit_ceil(width);
  if (target.tiling.is_for_cpu) {
    items =
        std::clamp<size_t>(std::bit_floor(width * height / (8 * device.compute_units)), 1, items);
  } else if (height >= 8) {
    across = std::min<size_t>(across, 8);
  }
  if (kernel.group_width > 0) across = kernel.group_width;
  across = std::min({across, items, device.max_group[0]});
  return {across, std::min({items / across, std::bit_ceil(height), device.max_group[1]})};
}

}  // namespace

Launch::Launch(const Target& target, const Kernel& kernel)
    : program(target.compiler.program(kernel.source())),
      entry(kernel.entry()),
      arguments(kernel.arguments()),
      grid{static_cast<size_t>(kernel.grid[0]), static_cast<size_t>(kernel.grid[1])} {
  for (const size_t size : grid) arguments.push_back({.bits = static_cast<uint32_t>(size)});
  max_group_items = Command(target.device.api(), *this).max_group_items(target.device.info());
  group = default_group(target, kernel, *this);
}

Command::Command(const Api& api, const Launch& launch)
    : api_(api),
      launch_(launch),
      kernel_(
          created("make a kernel", api.create_kernel, launch.program.get(), launch.entry.c_str()),
          api.release_kernel) {}

void Command::bind(std::span<const Memory> buffers) const {
  for (cl_uint index = 0; const Argument& argument : launch_.arguments) {
    const auto set = [&](size_t size, const void* value) {
      check(api_.set_argument(kernel_.get(), index++, size, value), "set a kernel's argument");
    };
    if (argument.buffer < 0) {
      set(sizeof argument.bits, &argument.bits);
    } else {
      cl_mem memory = buffers[argument.buffer].get();
      set(sizeof(void*), static_cast<const void*>(&memory));
    }
  }
}

void Command::enqueue(const Queue& queue, Extent group, cl_event* event) const {
  const Extent size = {round_up(launch_.grid[0], group[0]), round_up(launch_.grid[1], group[1])};
  check(api_.enqueue_kernel(queue.get(), kernel_.get(), size.size(), nullptr, size.data(),
                            group.data(), 0, nullptr, event),
        "launch a kernel");
}

size_t Command::max_group_items(const DeviceInfo& device) const {
  return query<size_t>(api_.work_group_info, kernel_.get(), device.id, CL_KERNEL_WORK_GROUP_SIZE);
}

}  // namespace ulna::opencl
