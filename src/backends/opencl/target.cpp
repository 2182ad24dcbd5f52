#include "backends/opencl/target.h"

#include <bit>
#include <charconv>

#include "core/text.h"

namespace ulna::opencl {
namespace {

std::string setting(const BackendOptions& options, const std::string& key) {
  const auto found = options.find(key);
  return found == options.end() ? "" : found->second;
}

/// Whether an option with two values has the first.
bool is_first(const BackendOptions& options, const std::string& key, std::string_view first,
              std::string_view second, bool by_default) {
  const std::string value = setting(options, key);
  require(value.empty() || value == first || value == second,
          "the option {:?} must be {} or {}, but it is {:?}", key, first, second, value);
  return value.empty() ? by_default : value == first;
}

cl_command_queue parse_queue(const std::string& text) {
  uintptr_t address = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, address);
  require(error == std::errc() && stop == end && address != 0,
          "the option \"queue\" must be a cl_command_queue's address in decimal, but it is {:?}",
          text);
  return std::bit_cast<cl_command_queue>(address);
}

Device open_device(const BackendOptions& options) {
  check_option_keys(options, {"device", "queue", "loader", "cache", "tune", "tiles", "transfer"});
  const Api api = open_loader(setting(options, "loader"));
  const std::string choice = setting(options, "device");
  const std::string queue = setting(options, "queue");
  if (queue.empty()) return {api, choose_device(list_devices(api), choice)};
  require(choice.empty(), R"(a queue has its own device, so give "queue" or "device", not both)");
  return {api, parse_queue(queue)};
}

std::filesystem::path cache_folder(const std::string& choice) {
  if (choice.empty()) return DiskCache::default_folder();
  return choice == "off" ? std::filesystem::path() : std::filesystem::absolute(choice);
}

Tiling choose_tiling(const DeviceInfo& device, bool is_for_cpu) {
  const auto units = static_cast<int64_t>(device.compute_units);
  if (is_for_cpu) {
    // Only AVX-512, among the sets with wide vectors, has 32 registers.
    const auto lanes =
        static_cast<int>(std::bit_floor(std::clamp<size_t>(device.float_lanes, 4, 16)));
    return {true, lanes, lanes == 16 ? 24 : 12, 1, units};
  }
  // 32 sums and their operands fit the 64 registers of a Mali work-item.
  const auto team = static_cast<int>(std::bit_floor(std::min<size_t>(device.max_group[0], 32)));
  return {false, 4, 8, team, 256 * units};
}

}  // namespace

Target::Target(const BackendOptions& options)
    : device(open_device(options)),
      cache(cache_folder(setting(options, "cache"))),
      compiler(device, cache),
      tiling(choose_tiling(device.info(),
                           is_first(options, "tiles", "cpu", "gpu", device.info().is_cpu))),
      maps(is_first(options, "transfer", "map", "copy", device.info().has_unified_memory)),
      tunes(is_first(options, "tune", "on", "off", false)) {}

}  // namespace ulna::opencl
