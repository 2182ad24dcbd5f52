#include "runtime/device_memory.h"

#include <mutex>
#include <unordered_map>

#include "core/fork.h"
#include "core/text.h"

namespace ulna {

constinit std::atomic<size_t> imported_tensor_count = 0;

namespace {

/// Owns an imported tensor's memory, and lists it by address for as long as it lives.
class Import {
 public:
  Import(std::shared_ptr<const Backend> backend, void* handle, const TensorType& type)
      : backend_(std::move(backend)),
        staging_(type),
        memory_(backend_->import_memory(handle, type.bytes())) {
    const ForkSafeLock lock(mutex);
    table()[address()] = this;
    ++imported_tensor_count;
  }
  Import(const Import&) = delete;
  Import& operator=(const Import&) = delete;
  ~Import() {
    const ForkSafeLock lock(mutex);
    table().erase(address());
    --imported_tensor_count;
  }

  /// Null for plain memory.
  static Import* at(const std::byte* address) {
    if (!any_imported_tensors()) return nullptr;
    const ForkSafeLock lock(mutex);
    const auto found = table().find(address);
    return found == table().end() ? nullptr : found->second;
  }

  std::byte* address() { return staging_.bytes(); }
  std::span<std::byte> staging() { return {address(), staging_.type().bytes()}; }
  const Backend* backend() const { return backend_.get(); }
  const DeviceMemory& memory() const { return *memory_; }

 private:
  // It is never freed, since a static tensor may outlive it otherwise.
  static std::unordered_map<const std::byte*, Import*>& table() {
    static auto* const imports = new std::unordered_map<const std::byte*, Import*>();
    return *imports;
  }
  static inline constinit std::mutex mutex;

  std::shared_ptr<const Backend> backend_;
  Tensor staging_;
  std::unique_ptr<DeviceMemory> memory_;
};

}  // namespace

Tensor import_tensor(std::shared_ptr<const Backend> backend, void* handle, TensorType type) {
  type.validate();
  require(backend != nullptr, "the backend to import memory from is null");
  require(type.bytes() > 0, "{} has no elements to import; give it as a plain tensor", type);
  const auto owner = std::make_shared<Import>(std::move(backend), handle, type);
  return {std::move(type), owner->address(), owner};
}

void download_if_imported(const std::byte* address, BackendStates& states) {
  if (Import* found = Import::at(address)) found->memory().download(found->staging(), states);
}

void upload_if_imported(const std::byte* address, BackendStates& states) {
  if (Import* found = Import::at(address)) found->memory().upload(found->staging(), states);
}

void run_with_imports(const Executable& executable, const Backend* backend, Buffers buffers) {
  std::vector<const DeviceMemory*> ports;
  const auto is_used_in_place = [&](const std::byte* address, size_t port) {
    const Import* found = Import::at(address);
    if (!found || found->backend() != backend) return false;
    ports.resize(buffers.inputs.size() + buffers.outputs.size());
    ports[port] = &found->memory();
    return true;
  };
  size_t port = 0;
  for (const std::byte* input : buffers.inputs) {
    if (!is_used_in_place(input, port++)) download_if_imported(input, *buffers.states);
  }
  for (const std::byte* output : buffers.outputs) is_used_in_place(output, port++);
  buffers.device_ports = ports;
  executable.run(buffers);
  port = buffers.inputs.size();
  for (const std::byte* output : buffers.outputs) {
    if (ports.empty() || !ports[port++]) upload_if_imported(output, *buffers.states);
  }
}

}  // namespace ulna
