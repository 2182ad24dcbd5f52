#include <algorithm>
#include <chrono>

#include <cstring>

#include <unordered_map>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/print.h"
#include "ulna/builder.h"

namespace ulna::cli {
namespace {

using Clock = Profiler::Clock;

double in_seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

/// Keeps each thread's slices of one run apart, so that recording takes no lock.
class Recorder final : public Profiler {
 public:
  struct Record {
    const Step* step;
    int thread;
    Clock::time_point start;
    Clock::time_point end;
  };

  explicit Recorder(int threads) : by_thread_(threads) {}

  void record(const Step& step, int thread, Clock::time_point start,
              Clock::time_point end) override {
    by_thread_[thread].push_back({&step, thread, start, end});
  }

  /// Runs once, and returns the slices in the order that they began.
  std::vector<Record> run(Session& session, std::span<const Tensor> inputs) {
    for (std::vector<Record>& records : by_thread_) records.clear();
    session.run(inputs, this);
    std::vector<Record> all;
    for (const std::vector<Record>& records : by_thread_)
      all.insert(all.end(), records.begin(), records.end());
    std::ranges::sort(all, {}, &Record::start);
    return all;
  }

 private:
  std::vector<std::vector<Record>> by_thread_;
};

/// One core's multiply-adds a second, on a matrix product that fits its cache.
double measure_peak(const ElementType& input, const ElementType& weights) {
  constexpr int64_t rows = 240;
  constexpr int64_t depth = 256;
  constexpr int64_t columns = 64;
  const auto zeros = [](const ElementType& element, const Shape& shape) {
    Tensor tensor({element.dtype, shape, element.quantization});
    std::memset(tensor.bytes(), 0, tensor.type().bytes());
    return tensor;
  };
  const std::vector operands = {
      zeros(input, {rows, depth * 4 / static_cast<int64_t>(size_of(input.dtype))})};
  Builder builder;
  const Value x = builder.input("x", operands[0].type());
  const Value w = builder.constant(zeros(weights, {columns, operands[0].shape()[1]}));
  builder.output("y", builder.add(ops::MatMul{.transpose_b = true}, {x, w}));
  Session session = load(std::move(builder).finish(), {.threads = 1}).session();

  Recorder recorder(1);
  double peak = 0;
  for (int attempt = 0; attempt < 100; ++attempt) {
    for (const Recorder::Record& record : recorder.run(session, operands)) {
      peak = std::max(peak, static_cast<double>(record.step->multiply_adds) /
                                in_seconds(record.end - record.start));
    }
  }
  return peak;
}

}  // namespace

ProfileReport profile_runs(const Model& model, std::span<const Tensor> inputs, int runs) {
  Session session = model.session();
  Recorder recorder(model.options().threads);
  recorder.run(session, inputs);

  ProfileReport report{.threads = model.options().threads};
  for (int run = 0; run < runs; ++run) {
    const std::vector<Recorder::Record> records = recorder.run(session, inputs);
    if (records.empty()) break;
    const Clock::time_point start = records.front().start;
    const double seconds =
        in_seconds(std::ranges::max(records, {}, &Recorder::Record::end).end - start);
    if (run > 0 && seconds >= report.run_seconds) continue;

    report = {.threads = report.threads, .run_seconds = seconds};
    std::unordered_map<const Step*, size_t> positions;
    for (const Recorder::Record& record : records) {
      const auto [entry, is_new] = positions.try_emplace(record.step, report.steps.size());
      if (is_new) report.steps.push_back({*record.step});
      const double time = in_seconds(record.end - record.start);
      report.steps[entry->second].seconds += time;
      report.slices.push_back(
          {entry->second, record.thread, in_seconds(record.start - start), time});
    }
  }

  report.float_peak = measure_peak({DType::float32}, {DType::float32});
  report.integer_peak = measure_peak({DType::int8, {1, 0}}, {DType::int8, {1, 0}});
  double total = 0;
  for (const ProfiledStep& timed : report.steps) total += timed.seconds;
  for (ProfiledStep& timed : report.steps) {
    timed.share = timed.seconds / total;
    if (timed.step.multiply_adds == 0) continue;
    const double peak = timed.step.integer ? report.integer_peak : report.float_peak;
    timed.peak_fraction = static_cast<double>(timed.step.multiply_adds) / timed.seconds / peak;
  }
  return report;
}

ProfileReport profile(const ModelOptions& model_options, const InputOptions& input_options,
                      const ProfileOptions& options) {
  const Model model = load(model_options.path, model_options.engine);
  ProfileReport report = profile_runs(
      model, gather_inputs(input_slots(model, model_options.shapes), input_options), options.runs);
  if (!options.trace.empty()) write_trace(options.trace, report);
  return report;
}

}  // namespace ulna::cli
