// Ways to watch a model being prepared and run.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "ulna/export.h"
#include "ulna/graph.h"

namespace ulna {

/// A node that has just run. All of it is valid only during the call.
struct NodeRun {
  const Graph& graph;
  const Node& node;
  std::string_view backend;
  Inputs inputs;  ///< Constants included.
  Inputs outputs;
};

/// A change that a pass is about to make.
struct Rewrite {
  std::string_view pass;
  const Node* node = nullptr;  ///< What it replaces; null for a pass over the whole graph.
};

/// With `observer` or `stop_at_nan`, each node is compiled and run alone, so nothing is fused.
struct DebugOptions {
  /// Called after each node, on the thread of the run. What it throws ends the run.
  std::function<void(const NodeRun&)> observer{};
  /// Ends a run with an Error at the first node whose result holds a NaN.
  bool stop_at_nan = false;
  /// Asked before each rewrite, in an order that is the same on every load. False leaves it out.
  std::function<bool(const Rewrite&)> allow_rewrite{};

  bool watches_nodes() const { return observer || stop_at_nan; }
};

enum class LogLevel : uint8_t { debug, info, warning };

using LogSink = std::function<void(LogLevel, std::string_view)>;

/// Sends the process's messages of `least` and above to `sink`; with none, they are dropped. Calls
/// may come from many threads at once, and must not throw.
ULNA_API void set_log_sink(LogSink sink, LogLevel least = LogLevel::info);

/// Whether a message of that level would reach a sink, and so is worth formatting.
ULNA_API bool is_logged(LogLevel level);
ULNA_API void log_message(LogLevel level, std::string_view message);

}  // namespace ulna
