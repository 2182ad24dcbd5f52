// What a backend owes the runtime: judge a node, and compile a graph of the nodes it accepted.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ulna/export.h"
#include "ulna/graph.h"
#include "ulna/profiler.h"

namespace ulna {

/// Scratch memory, and every tensor that Ulna allocates, starts on a multiple of this.
inline constexpr size_t buffer_alignment = 64;

/// The memory of one run, in the order of the compiled graph's ports. Inputs and outputs may be the
/// caller's own: they are aligned only for their dtype, and nothing beyond them may be touched.
struct Buffers {
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  std::byte* scratch = nullptr;  ///< Its contents do not last from one run to the next.
  Profiler* profiler = nullptr;  ///< If set, it is told of each step.
};

/// A compiled graph. It is immutable: many threads may run it at once, each with its own Buffers.
class ULNA_API Executable {
 public:
  virtual ~Executable() = default;
  virtual size_t scratch_bytes() const = 0;
  virtual void run(const Buffers& buffers) const = 0;
};

struct CompileOptions {
  int threads = 1;
  /// Off, a backend leaves out the fusions that only serve speed.
  bool optimize = true;
};

class ULNA_API Backend {
 public:
  virtual ~Backend() = default;

  /// One line on what it runs on here, such as the instruction set.
  virtual std::string description() const = 0;

  /// Why it cannot run the node, or nothing if it can. What it accepts, it must compile.
  virtual std::optional<std::string> refusal(const Graph& graph, const Node& node) const = 0;

  /// Every output of `graph` is a different node output, and no node's outputs are all empty.
  virtual std::unique_ptr<Executable> compile(const Graph& graph,
                                              const CompileOptions& options) const = 0;
};

}  // namespace ulna
