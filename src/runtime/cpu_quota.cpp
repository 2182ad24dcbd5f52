#include "runtime/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>

namespace ulna {
namespace {

constexpr int no_quota = std::numeric_limits<int>::max();

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// The paths of the process's cgroups. Each line of the file is "number:controllers:path".
struct Membership {
  explicit Membership(const std::string& root) {
    std::ifstream file(root + "/proc/self/cgroup");
    std::string number;
    std::string controllers;
    std::string path;
    while (getline(getline(getline(file, number, ':'), controllers, ':'), path)) {
      if (controllers.empty()) version_2 = path;
      if (lists_cpu(controllers)) version_1 = path;
    }
  }

  std::string version_1;
  std::string version_2;
};

/// A line of mountinfo.
struct Mount {
  explicit Mount(const std::string& line) {
    std::istringstream fields(line);
    std::string skipped;
    fields >> skipped >> skipped >> skipped >> top >> folder;
    while (fields >> skipped && skipped != "-") {
    }
    fields >> type >> skipped >> options;
  }

  std::string top;  ///< The cgroup that `folder` shows. In a container, it is often the process's.
  std::string folder;
  std::string type;
  std::string options;
};

/// With no quota, version 1 has -1, and version 2 has "max", which reads as zero.
int own_quota(const std::string& folder, bool is_version_2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return no_quota;
  return static_cast<int>(std::clamp<int64_t>(quota / period, 1, no_quota));
}

int tightest_quota(const std::string& root, const Mount& mount, const Membership& membership) {
  const bool is_version_2 = mount.type == "cgroup2";
  if (!is_version_2 && (mount.type != "cgroup" || !lists_cpu(mount.options))) return no_quota;
  std::string path = (is_version_2 ? membership.version_2 : membership.version_1) + "/";
  const std::string top = mount.top == "/" ? mount.top : mount.top + "/";
  if (!path.starts_with(top)) return no_quota;
  path.erase(0, top.size() - 1);
  const std::string folder = root + mount.folder;
  int tightest = no_quota;
  while (!path.empty()) {
    path.resize(path.rfind('/'));
    tightest = std::min(tightest, own_quota(folder + path, is_version_2));
  }
  return tightest;
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  const Membership membership(root);
  int tightest = no_quota;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    if (line.find(" cgroup") == std::string::npos) continue;
    tightest = std::min(tightest, tightest_quota(root, Mount(line), membership));
  }
  return tightest == no_quota ? std::nullopt : std::optional(tightest);
}

}  // namespace ulna
