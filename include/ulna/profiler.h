#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "ulna/export.h"
#include "ulna/graph.h"

namespace ulna {

/// What a backend runs as one piece: a node, with whatever it fused into it.
struct Step {
  std::string_view backend;
  std::string_view kernel;
  std::string_view primitive;
  Label origin;
  TensorType output;
  int64_t multiply_adds = 0;  ///< By the direct method.
  bool integer = false;       ///< Whether those are integer ones.
};

/// Receives the times of a run.
class ULNA_API Profiler {
 public:
  using Clock = std::chrono::steady_clock;

  virtual ~Profiler() = default;

  /// A step may run in many slices. Its address identifies it for as long as its plan lives.
  /// Calls with different `thread` numbers may come at once, and must not throw.
  virtual void record(const Step& step, int thread, Clock::time_point start,
                      Clock::time_point end) = 0;
};

/// Runs `work`, and records it if there is a profiler.
template <class Work>
void run_step(Profiler* profiler, const Step& step, int thread, const Work& work) {
  if (profiler == nullptr) [[likely]] {
    work();
    return;
  }
  const Profiler::Clock::time_point start = Profiler::Clock::now();
  work();
  profiler->record(step, thread, start, Profiler::Clock::now());
}

}  // namespace ulna
