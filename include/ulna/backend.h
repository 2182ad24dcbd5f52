// What a backend owes the runtime: judge a node, and compile a graph of the nodes it accepted.
// Everything else here is optional.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ulna/export.h"
#include "ulna/graph.h"
#include "ulna/memory.h"
#include "ulna/profiler.h"
#include "ulna/run_options.h"

namespace ulna {

class Backend;

/// What a backend keeps for one session, such as a device's arena and queue.
class ULNA_API BackendState {
 public:
  virtual ~BackendState() = default;
};

/// One session's states. Each lasts until the session is reset or ends, and one thread uses it.
class ULNA_API BackendStates {
 public:
  /// The state that all of a backend's executables share. Backend::make_state makes it at first.
  BackendState& of(const Backend& backend);

 private:
  std::vector<std::pair<const Backend*, std::unique_ptr<BackendState>>> states_;
};

/// A caller's tensor in a backend's own memory. See Backend::import_memory.
class ULNA_API DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  /// Both copy the whole tensor, and return when that is done.
  virtual void download(std::span<std::byte> to, BackendStates& states) const = 0;
  virtual void upload(std::span<const std::byte> from, BackendStates& states) const = 0;
};

/// The memory of one run, in the order of the compiled graph's ports. Inputs and outputs may be the
/// caller's own: they are aligned only for their dtype, and nothing beyond them may be touched.
struct Buffers {
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  std::byte* scratch = nullptr;  ///< Its contents do not last from one run to the next.
  Profiler* profiler = nullptr;  ///< If set, it is told of each step.
  BackendStates* states = nullptr;
  /// Empty, or one for each input and then each output. Where it is not null, this backend's
  /// import_memory made it, and it takes the place of that port's address.
  std::span<const DeviceMemory* const> device_ports{};
  const RunOptions* stoppable = nullptr;  ///< Set if the run may be cancelled, or has a deadline.

  /// Call this between steps, on the thread that called `run`. It throws if the run is to stop.
  void checkpoint() const {
    if (stoppable != nullptr) [[unlikely]] {
      stop_if_due(*stoppable);
    }
  }
};

/// Scratch memory that is in use from one step of an executable to another, both included.
struct ScratchBlock {
  size_t offset = 0;
  size_t bytes = 0;
  int first = 0;
  int last = 0;
  Label origin{};  ///< Of the node that writes it, if one does.
};

/// A compiled graph. It is immutable: many threads may run it at once, each with its own Buffers.
/// Its backend outlives it.
class ULNA_API Executable {
 public:
  virtual ~Executable() = default;
  virtual size_t scratch_bytes() const = 0;
  /// The outputs are complete when it returns.
  virtual void run(const Buffers& buffers) const = 0;
  /// How the scratch memory is used, for `ulna inspect`.
  virtual std::vector<ScratchBlock> scratch_blocks() const { return {{0, scratch_bytes()}}; }
};

/// The least precision that a backend may use for a float32 model's products. A backend or a CPU
/// that lacks it computes in float32.
enum class Precision : uint8_t { float32, bfloat16, float16 };

ULNA_API std::string_view to_string(Precision precision);
/// Throws Error for a name that is none of them.
ULNA_API Precision parse_precision(std::string_view name);

struct CompileOptions {
  int threads = 1;
  /// Off, a backend leaves out the fusions that only serve speed.
  bool optimize = true;
  Precision precision = Precision::float32;
  /// For a backend to lay out its scratch memory with.
  MemoryPlanner planner = plan_arena;
};

/// Consecutive nodes that one backend accepted, and would compile as one graph.
struct Island {
  const Graph& graph;
  std::span<const Node> nodes;
  size_t border_bytes = 0;  ///< Of what goes in and out on each run.
};

/// By the direct method. It is zero for a node that sums no products.
ULNA_API int64_t multiply_adds(const Graph& graph, const Node& node);

/// Many threads may call its functions at once.
class ULNA_API Backend {
 public:
  virtual ~Backend() = default;

  /// What it runs on here, such as the instruction set, or a line for each device.
  virtual std::string description() const = 0;

  /// Why it cannot run the node, or nothing if it can. What it accepts, it must compile.
  virtual std::optional<std::string> refusal(const Graph& graph, const Node& node) const = 0;

  /// Every output of `graph` is a different node output, and no node's outputs are all empty.
  virtual std::unique_ptr<Executable> compile(const Graph& graph,
                                              const CompileOptions& options) const = 0;

  /// Why the island is better left to later backends. It stays all the same if a hint put one of
  /// its nodes there, or if no later backend runs one of them.
  virtual std::optional<std::string> island_refusal(const Island& /*island*/) const {
    return std::nullopt;
  }

  /// See BackendStates.
  virtual std::unique_ptr<BackendState> make_state() const {
    return std::make_unique<BackendState>();
  }

  /// Wraps a caller's handle, such as a cl_mem. Throws Error if it cannot hold so many bytes, and
  /// by default.
  virtual std::unique_ptr<DeviceMemory> import_memory(void* handle, size_t bytes) const;
};

/// A tensor whose elements lie behind one of `backend`'s handles, to give to runs, one at a time,
/// as an input or a bound output. That backend uses them in place, and the runtime copies them for
/// any other. The tensor's own `bytes()` only stage those copies.
ULNA_API Tensor import_tensor(std::shared_ptr<const Backend> backend, void* handle,
                              TensorType type);

/// A backend's settings, such as {{"device", "1"}}.
using BackendOptions = std::map<std::string, std::string>;

/// Throws Error for a key that is not among `known`.
ULNA_API void check_option_keys(const BackendOptions& options,
                                std::initializer_list<std::string_view> known);

struct NamedBackend {
  std::string name;
  std::shared_ptr<const Backend> backend;
};

/// Makes a built-in or installed backend by its name, or a plug-in by a path with a slash in it.
/// It takes the options that are listed under the backend's name.
ULNA_API NamedBackend make_backend(const std::string& name_or_path,
                                   const std::map<std::string, BackendOptions>& options = {});

/// Goes up with each change that would break a compiled plug-in.
inline constexpr int backend_interface_version = 1;

/// What a plug-in's library exports as `ulna_plugin`.
struct Plugin {
  int interface_version = backend_interface_version;  ///< First, in every version.
  const char* name = nullptr;
  /// Throws Error for a wrong option, or with the reason why the backend is unusable here.
  std::unique_ptr<Backend> (*make)(const BackendOptions&) = nullptr;
};

}  // namespace ulna

/// Makes a shared library a plug-in. Write it once, outside any namespace.
#define ULNA_PLUGIN(name, make) \
  extern "C" ULNA_API const ulna::Plugin ulna_plugin = {ulna::backend_interface_version, name, make}
