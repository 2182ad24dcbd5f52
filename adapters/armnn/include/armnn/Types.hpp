#pragma once

#include <chrono>
#include <functional>

#include "armnn/BackendId.hpp"
#include "armnn/Deprecated.hpp"
#include "armnn/Shapes.hpp"

namespace arm {
namespace pipe {

/// Identifies a layer or a network within the process.
class ProfilingGuid {
 public:
  ProfilingGuid(uint64_t number = 0) : number_(number) {}
  operator uint64_t() const { return number_; }

 private:
  uint64_t number_;
};

}  // namespace pipe
}  // namespace arm

template <>
struct std::hash<arm::pipe::ProfilingGuid> : hash<uint64_t> {};

using LayerGuid = arm::pipe::ProfilingGuid;

namespace armnn {

using ::LayerGuid;
using LayerBindingId = int;
using NetworkId = int;
using ImportedInputId = unsigned int;
using ImportedOutputId = unsigned int;

using HighResolutionClock = std::chrono::high_resolution_clock::time_point;
using InferenceTimingPair = std::pair<HighResolutionClock, HighResolutionClock>;

constexpr unsigned int LOWEST_CAPTURE_PERIOD = 10000;
constexpr unsigned int EXPIRE_RATE = 3;

class ITensorHandle;
/// Takes a layer, the index of one of its output slots, and what that holds during the call.
using DebugCallbackFunction = std::function<void(LayerGuid, unsigned int, ITensorHandle*)>;

class IDeviceSpec {
 public:
  virtual const BackendIdSet& GetSupportedBackends() const = 0;

 protected:
  virtual ~IDeviceSpec() = default;
};

}  // namespace armnn
