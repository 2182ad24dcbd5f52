#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <fstream>
#include <numeric>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_between(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

/// getrusage would not do: its peak includes that of the program that started this one.
int64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  int64_t kibibytes = 0;
  require(static_cast<bool>(status >> kibibytes), "/proc/self/status does not give peak memory");
  return kibibytes * 1024;
}

std::vector<double> time_runs(Session& session, std::span<const Tensor> inputs,
                              const BenchOptions& options) {
  constexpr double most_runs_by_time = 1e6;
  ProgressBar bar;
  std::vector<double> times;
  const Clock::time_point begun = Clock::now();
  for (double done = 0; done < 1;) {
    const Clock::time_point start = Clock::now();
    session.run(inputs);
    const Clock::time_point end = Clock::now();
    times.push_back(seconds_between(start, end));
    const auto runs = static_cast<double>(times.size());
    done = options.runs
               ? runs / *options.runs
               : std::max(seconds_between(begun, end) / options.seconds, runs / most_runs_by_time);
    bar.update(done, end);
  }
  return times;
}

/// By nearest rank, so each is the time of a real run.
std::vector<std::pair<std::string, double>> percentiles(std::vector<double> times) {
  constexpr std::array<std::pair<std::string_view, size_t>, 5> points = {
      {{"min", 0}, {"median", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}}};
  std::ranges::sort(times);
  std::vector<std::pair<std::string, double>> found;
  for (const auto& [name, percent] : points) {
    const size_t rank = std::max<size_t>((times.size() * percent + 99) / 100, 1);
    found.emplace_back(name, times[rank - 1]);
  }
  return found;
}

}  // namespace

BenchReport bench(const ModelOptions& model_options, const InputOptions& input_options,
                  const BenchOptions& options) {
  const Clock::time_point opened = Clock::now();
  const Model model = load(model_options.path, model_options.engine);
  BenchReport report{.engine = model.options(), .warmup = options.warmup};
  report.load_seconds = seconds_between(opened, Clock::now());

  const std::vector<Tensor> inputs =
      gather_inputs(input_slots(model, model_options.shapes), input_options);
  const Clock::time_point ready = Clock::now();
  Session session = model.session();
  session.run(inputs);
  report.first_result_seconds = report.load_seconds + seconds_between(ready, Clock::now());

  for (int i = 0; i < options.warmup; ++i) session.run(inputs);
  // Read now, before the list of times adds to it.
  report.peak_memory_bytes = peak_memory_bytes();

  std::vector<double> times = time_runs(session, inputs, options);
  report.runs = times.size();
  report.mean_seconds = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  report.percentile_seconds = percentiles(std::move(times));
  return report;
}

}  // namespace ulna::cli
