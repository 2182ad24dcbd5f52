#pragma once

#include <iostream>
#include <memory>

#include "armnn/Enums.hpp"

namespace armnn {
namespace detail {
struct Access;
class Recorder;
}  // namespace detail

/// Keeps the times of one network's runs. It is safe to use from many threads.
class IProfiler {
 public:
  IProfiler();
  ~IProfiler();

  void EnableProfiling(bool enable);
  bool IsProfilingEnabled();
  /// Has `Print` describe each step too, or only do that.
  void EnableNetworkDetailsToStdOut(ProfilingDetailsMethod method);

  /// A table of the steps.
  void AnalyzeEventsAndWriteResults(std::ostream& stream) const;
  /// JSON, in Arm NN's shape.
  void Print(std::ostream& stream) const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::Recorder> recorder_;
};

}  // namespace armnn
