#include "backends/opencl/executable.h"
#include "backends/opencl/lower.h"
#include "backends/opencl/transfer.h"
#include "core/text.h"

namespace ulna::opencl {
namespace {

// What things cost, in a CPU's multiply-adds, of which it does some 20 a nanosecond.
constexpr double round_trip_cost = 2e6;  // Waking the device and waiting for it: 0.1 ms.
constexpr double byte_cost = 10;         // Of a copy each way.
constexpr double element_cost = 10;      // Of a node that sums no products.

class OpenClBackend final : public Backend {
 public:
  explicit OpenClBackend(const BackendOptions& options) : target_(options) {}

  std::string description() const override {
    std::string lines;
    for (int index = 0; const DeviceInfo& device : list_devices(target_.device.api())) {
      append_item(
          lines,
          format("device {}{}: {}", index++,
                 device.id == target_.device.info().id ? " (chosen)" : "", device.summary()),
          "\n");
    }
    return lines;
  }

  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    return node_refusal(target_, graph, node);
  }

  std::optional<std::string> island_refusal(const Island& island) const override {
    if (island.nodes.size() == island.graph.nodes().size()) return std::nullopt;
    double work = 0;
    for (const Node& node : island.nodes) {
      work += static_cast<double>(multiply_adds(island.graph, node)) +
              element_cost * static_cast<double>(island.graph.type(node.output()).elements());
    }
    if (work > round_trip_cost + byte_cost * static_cast<double>(island.border_bytes)) {
      return std::nullopt;
    }
    return format("its island does too little to repay moving {} bytes to and from the device",
                  island.border_bytes);
  }

  std::unique_ptr<Executable> compile(const Graph& graph,
                                      const CompileOptions& options) const override {
    return make_executable(*this, target_, lower(target_, graph, options));
  }

  std::unique_ptr<BackendState> make_state() const override { return make_session_state(target_); }

  std::unique_ptr<DeviceMemory> import_memory(void* handle, size_t bytes) const override {
    return std::make_unique<CallersMemory>(target_.device, static_cast<cl_mem>(handle), bytes);
  }

 private:
  Target target_;
};

std::unique_ptr<Backend> make(const BackendOptions& options) {
  return std::make_unique<OpenClBackend>(options);
}

}  // namespace
}  // namespace ulna::opencl

ULNA_PLUGIN("opencl", ulna::opencl::make);
