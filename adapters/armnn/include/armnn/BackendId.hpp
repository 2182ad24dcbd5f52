#pragma once

#include <memory>
#include <ostream>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

namespace armnn {

enum class Compute { Undefined, CpuRef, CpuAcc, GpuAcc };

constexpr const char* GetComputeDeviceAsCString(Compute device) {
  return device == Compute::CpuRef   ? "CpuRef"
         : device == Compute::CpuAcc ? "CpuAcc"
         : device == Compute::GpuAcc ? "GpuAcc"
                                     : "Unknown";
}

/// One of Arm NN's ids, or the name of any of Ulna's backends.
class BackendId final {
 public:
  BackendId(Compute device = Compute::Undefined) : id_(GetComputeDeviceAsCString(device)) {}
  BackendId(const std::string& id) : id_(id) {}
  BackendId(const char* id) : id_(id) {}

  operator std::string() const { return id_; }
  const std::string& Get() const { return id_; }

  friend bool operator==(const BackendId& a, const BackendId& b) { return a.id_ == b.id_; }
  friend bool operator!=(const BackendId& a, const BackendId& b) { return a.id_ != b.id_; }
  friend bool operator<(const BackendId& a, const BackendId& b) { return a.id_ < b.id_; }

  bool IsCpuAcc() const { return *this == Compute::CpuAcc; }
  bool IsCpuRef() const { return *this == Compute::CpuRef; }
  bool IsGpuAcc() const { return *this == Compute::GpuAcc; }
  bool IsUndefined() const { return *this == Compute::Undefined; }
  bool IsEmpty() const { return id_.empty(); }

 private:
  std::string id_;
};

}  // namespace armnn

template <>
struct std::hash<armnn::BackendId> {
  size_t operator()(const armnn::BackendId& id) const noexcept { return hash<string>()(id.Get()); }
};

namespace armnn {

using BackendIdSet = std::unordered_set<BackendId>;
using BackendIdVector = std::vector<BackendId>;

inline std::ostream& operator<<(std::ostream& out, const BackendId& id) { return out << id.Get(); }
inline std::ostream& operator<<(std::ostream& out, Compute device) {
  return out << BackendId(device);
}

template <template <class...> class List, class... Rest>
std::ostream& operator<<(std::ostream& out, const List<Compute, Rest...>& devices) {
  for (const Compute device : devices) out << device << ' ';
  return out;
}

template <template <class...> class List, class... Rest>
std::ostream& operator<<(std::ostream& out, const List<BackendId, Rest...>& ids) {
  out << '[';
  for (const BackendId& id : ids) out << id << ' ';
  return out << ']';
}

}  // namespace armnn
