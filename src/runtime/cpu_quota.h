#pragma once

#include <optional>
#include <string>

namespace ulna {

/// How many whole CPUs, and at least one, the tightest quota of the process's cgroup and its
/// ancestors allows; nothing if none has a quota. It reads both versions of cgroups, from the file
/// system at `root`. A fraction is dropped, as threads that exhaust a quota stall for milliseconds.
std::optional<int> cpu_quota(const std::string& root);

}  // namespace ulna
