// What Arm NN prints of tensors, profiles and Debug layers, made from Ulna's runs.
#pragma once

#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "ulna/model.h"

namespace ulna::adapters {

/// As in "[1,224,224,3]".
std::string shape_text(const Shape& shape);

/// As in "QAsymmS8". A type that Arm NN lacks has Ulna's name.
std::string_view data_type_name(const ElementType& element);

/// Gathers the times of runs that follow one another.
class InferenceProfile final : public Profiler {
 public:
  void record(const Step& step, int thread, Clock::time_point start,
              Clock::time_point end) override;
  /// Ends the run that the steps since the last call belong to.
  void finish_run(Clock::time_point start, Clock::time_point end);

  /// A step's time is the mean over the threads that ran it. Any `details` come first.
  std::string json(std::span<const PlannedNode> details = {}) const;
  /// A line for the whole run and for each step, with its mean, least and greatest time.
  std::string table() const;

 private:
  struct Series {
    std::string name;
    std::vector<double> microseconds;  ///< One for each finished run that had the step.
    std::unordered_map<int, Clock::duration> by_thread;  ///< In the present run.
  };

  std::mutex mutex_;
  std::vector<double> runs_;
  std::vector<Series> steps_;
  std::unordered_map<const Step*, size_t> positions_;
};

/// One line of JSON, with a layer's output as stored. `guid` tells the layer from the others.
std::string debug_record(const TensorView& output, const std::string& name, size_t slot,
                         size_t guid);

/// Writes it to a file in Arm NN's folder. The file is named by number and `kind`, since a layer's
/// name could be any path.
void save_debug_record(const std::string& record, std::string_view kind, size_t slot, size_t guid);

}  // namespace ulna::adapters
