// Each command does its work and returns a report, which print.h shows as text or as JSON.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/difference.h"
#include "cli/options.h"
#include "cli/summary.h"

namespace ulna::cli {

struct RunReport {
  std::vector<OutputSummary> outputs;
};

struct BenchReport {
  Options engine;
  int warmup = 0;
  size_t runs = 0;
  /// From opening the file, without the time that reading the inputs takes.
  double first_result_seconds = 0;
  double load_seconds = 0;
  double mean_seconds = 0;
  /// Named points of the distribution, from "min" up to "max".
  std::vector<std::pair<std::string, double>> percentile_seconds;
  int64_t peak_memory_bytes = 0;  ///< Resident, of the whole process.
};

struct ProfiledStep {
  Step step;
  double seconds = 0;  ///< Added up over the threads.
  double share = 0;
  std::optional<double> peak_fraction;  ///< For a step with multiply-adds.
};

/// The fastest of the runs.
struct ProfileReport {
  struct Slice {
    size_t step;
    int thread;
    double start_seconds;
    double seconds;
  };

  int threads = 0;
  double run_seconds = 0;
  double float_peak = 0;  ///< These two are one core's multiply-adds a second.
  double integer_peak = 0;
  std::vector<ProfiledStep> steps;
  std::vector<Slice> slices;
};

struct InspectReport {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  InspectOptions options;
  std::vector<Shape> planned_shapes;
  std::string no_plan;  ///< Why there is no plan for those shapes; empty if there is one.
  PlanSummary plan;
  std::vector<PlannedNode> imported;  ///< Before any rewrite. They have no backend.
  int64_t multiply_adds = 0;          ///< Of the plan, with a loop's body counted once.
  /// How many nodes of each primitive each backend runs.
  std::map<std::string, std::map<std::string, int>> nodes;
  std::vector<PlannedNode> fallbacks;

  std::span<const PlannedNode> chosen_nodes() const {
    return options.imported ? imported : plan.nodes;
  }
};

struct CompareReport {
  /// Where the results first part.
  struct Culprit {
    std::string kind;  ///< "node", "fusion", "pass", or "none" if no one step is to blame.
    std::string node{};
    std::string backend{};
    std::string pass{};
    std::optional<Difference> difference{};  ///< Of a node's result, given the same inputs.
  };

  std::vector<Difference> outputs;
  std::optional<Culprit> culprit{};  ///< None if the outputs agree.

  bool failed() const { return culprit.has_value(); }
};

struct ConformReport {
  struct Family {
    std::string name;
    int cases = 0;
    int taken = 0;  ///< The cases of which the backend ran at least one node.
    std::vector<std::string> faults;
  };

  std::string backend;
  std::vector<Family> families{};

  /// A backend that takes nothing has not been tested.
  bool failed() const {
    return std::ranges::any_of(families, [](const Family& one) { return !one.faults.empty(); }) ||
           std::ranges::none_of(families, &Family::taken);
  }
};

struct BackendsReport {
  std::vector<BackendInfo> backends;
};

RunReport run(const ModelOptions& model_options, const InputOptions& input_options,
              const RunOptions& options);
BenchReport bench(const ModelOptions& model_options, const InputOptions& input_options,
                  const BenchOptions& options);
ProfileReport profile(const ModelOptions& model_options, const InputOptions& input_options,
                      const ProfileOptions& options);
ProfileReport profile_runs(const Model& model, std::span<const Tensor> inputs, int runs);
InspectReport inspect(const ModelOptions& model_options, const InputOptions& input_options,
                      const InspectOptions& options);
CompareReport compare(const ModelOptions& model_options, const InputOptions& input_options,
                      const CompareOptions& options);
ConformReport conform(const ConformOptions& options);

}  // namespace ulna::cli
