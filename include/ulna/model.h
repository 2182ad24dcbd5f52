#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ulna/backend.h"
#include "ulna/custom.h"
#include "ulna/debug.h"
#include "ulna/export.h"
#include "ulna/graph.h"
#include "ulna/memory.h"
#include "ulna/profiler.h"
#include "ulna/run_options.h"
#include "ulna/tensor.h"
#include "ulna/tensor_info.h"

namespace ulna {

/// Makes an input part of the model's state: each run takes it from the run before.
struct Tie {
  std::string output;
  std::string input;  ///< It leaves the model's inputs.
  /// For a session's first run. The default is real zeros in the input's default shape.
  std::optional<Tensor> initial{};
};

/// Offers some nodes to one of the chosen backends before the others.
struct Hint {
  /// A primitive's name, or a node's origin, or a shell pattern for origins such as "*conv_3*".
  std::string nodes;
  std::string backend;
};

struct Options {
  /// The most threads that one run uses. Zero means one for each CPU that the process may use.
  int threads = 0;
  /// Each node goes to the first of these that accepts it. One with a slash is a plug-in's path.
  std::vector<std::string> backends = {"cpu", "reference"};
  /// Off, the graph runs as imported, with no rewrites or fusions.
  bool optimize = true;
  std::vector<Tie> ties{};
  /// Which of a TFLite model's signatures to run. Empty means the model's main graph.
  std::string signature{};
  Precision precision = Precision::float32;
  std::map<std::string, BackendOptions> backend_options{};  ///< By backend name.
  std::vector<NamedBackend> own_backends{};  ///< Made by the caller, for `backends` to name.
  std::vector<Hint> hints{};                 ///< The first that fits a node counts.
  std::vector<CustomOperator> custom_operators{};
  DebugOptions debug{};
  /// Gives the memory of sessions: their arenas, their state and their fresh outputs.
  Allocator allocator{};
  /// Sessions work in this, in turn with whatever else shares it, and have no arena of their own.
  std::optional<Arena> arena{};
  /// Takes the place of `plan_arena`. Each of its answers is validated.
  MemoryPlanner planner{};
};

/// One node of a planned model, and where it runs.
struct PlannedNode {
  /// Where an input comes from. With none of these, it is an earlier stage or a loop's last pass.
  struct Edge {
    int nodes_back = 0;  ///< How far before this node its producer is listed.
    bool constant = false;
    std::string model_input;
  };

  std::string primitive;
  std::string origin;  ///< Where in the source model it came from.
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
  std::string backend;
  std::string fallback_reason;  ///< Why the backends before that one declined; empty if none did.
  int64_t multiply_adds = 0;
  std::vector<Edge> edges{};            ///< One for each input.
  std::vector<size_t> model_outputs{};  ///< The positions of those that it gives.
};

/// How a model runs for one set of input shapes.
struct PlanSummary {
  std::vector<PlannedNode> nodes;
  std::vector<TensorType> outputs;
  size_t arena_bytes = 0;  ///< What each session adds.
  std::vector<ScratchBlock> arena_blocks{};
};

class Program;
class SessionPool;
class SessionState;

/// The working memory and the state for runs of one model. One thread may use it at a time.
class ULNA_API Session {
 public:
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;

  /// Takes inputs in the model's order, and returns fresh outputs in the model's order. Only the
  /// dtype and shape of an input count: its stored values have the model's quantisation. A run that
  /// fails leaves the state as it was.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions& options = {});
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs, const RunOptions& options = {}) {
    return run(std::span(inputs.begin(), inputs.size()), options);
  }
  std::vector<Tensor> run(std::span<const Tensor> inputs, Profiler* profiler) {
    return run(inputs, {.profiler = profiler});
  }

  /// As `run`, but writes straight into the caller's tensors. Each needs its output's dtype and at
  /// least as many elements, and must overlap no other tensor. Returns the types of what now lies
  /// at their starts, valid until the session's next use. A run that fails may have written to
  /// them.
  std::span<const TensorType> run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                                       const RunOptions& options = {});

  /// Returns the session to its state when new, which gives back its working memory.
  void reset();

 private:
  friend class Model;
  friend class Scheduler;
  explicit Session(std::shared_ptr<const Program> program);

  std::shared_ptr<SessionState> state_;
};

/// A loaded network. Copies share it, and every function is safe to call from many threads.
class ULNA_API Model {
 public:
  explicit Model(std::shared_ptr<const Program> program);

  std::span<const TensorInfo> inputs() const;
  std::span<const TensorInfo> outputs() const;
  /// The options in force, with the thread count resolved.
  const Options& options() const;
  /// One of the backends in use, as for import_tensor. Throws Error for another name.
  std::shared_ptr<const Backend> backend(std::string_view name) const;
  /// The bytes that it was read from. A network made with Builder has none.
  std::span<const std::byte> file() const;

  /// As Session::run, in a session that the model keeps. A model with state keeps just one, so
  /// that two calls at once are an Error.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions& options = {}) const;
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs,
                          const RunOptions& options = {}) const {
    return run(std::span(inputs.begin(), inputs.size()), options);
  }

  /// As Session::reset, for the state that `run` keeps.
  void reset() const;

  Session session() const;

  /// Plans for one shape per input, as a first run with them would. Where data decides the plan,
  /// this describes the latest run with these shapes, and throws Error if there was none.
  PlanSummary plan(std::span<const Shape> input_shapes) const;

 private:
  friend class Scheduler;

  std::shared_ptr<const Program> program_;
  std::shared_ptr<SessionPool> sessions_;
};

/// Maps a model file, which must not be overwritten in place while the model lives.
ULNA_API Model load(const std::filesystem::path& path, const Options& options = {});
/// Copies a model file's bytes. If they came from `path`, external data is read from beside it.
ULNA_API Model load(std::span<const std::byte> bytes, const Options& options = {},
                    const std::filesystem::path& path = {});
/// Prepares a network made with Builder.
ULNA_API Model load(Graph graph, const Options& options = {});

struct BackendInfo {
  std::string name;
  std::string description;  ///< It may have several lines. If it is not usable, this says why.
  bool usable = true;
};

/// The built-in backends, and the installed plug-ins.
ULNA_API std::vector<BackendInfo> backends();

ULNA_API std::string_view version();

}  // namespace ulna
