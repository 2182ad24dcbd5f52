#include "armnn_reports.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "armnn_options.h"
#include "core/files.h"
#include "ulna/ops/elementwise.h"

namespace ulna::adapters {
namespace {

using Json = nlohmann::ordered_json;

double in_microseconds(Profiler::Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

std::string dump(const Json& value, int indent) {
  return value.dump(indent, '\t', true, Json::error_handler_t::replace);
}

/// Each event has a number, which ends its key and its measurement's.
Json& add_event(Json& parent, std::string_view name, int number, const std::vector<double>& times) {
  Json& event = parent[format("{}_#{}", name, number)];
  event["type"] = "Event";
  event[format("Wall clock time_#{}", number)] = {
      {"type", "Measurement"}, {"raw", times}, {"unit", "us"}};
  return event;
}

Json describe(const PlannedNode& node, size_t guid) {
  Json layer = {{"Name", node.origin},
                {"GUID", std::to_string(guid)},
                {"Type", node.primitive},
                {"Backend", backend_id(node.backend)}};
  const auto add = [&](std::string_view kind, const std::vector<TensorType>& types) {
    for (size_t i = 0; i < types.size(); ++i) {
      layer[format("{} {}", kind, i)] = {{"Shape", shape_text(types[i].shape)},
                                         {"DataType", data_type_name(types[i].element())},
                                         {"Num Dims", std::to_string(types[i].rank())}};
    }
  };
  add("Input", node.inputs);
  add("Output", node.outputs);
  return layer;
}

Json nest(const double*& next, const Shape& shape, int axis) {
  if (axis == shape.rank()) return *next++;
  Json list = Json::array();
  for (int64_t i = 0; i < shape[axis]; ++i) list.push_back(nest(next, shape, axis + 1));
  return list;
}

}  // namespace

std::string shape_text(const Shape& shape) {
  std::string list;
  for (const int64_t length : shape)
    append_item(list, length == dynamic_length ? "?" : std::to_string(length), ",");
  return format("[{}]", list);
}

std::string_view data_type_name(const ElementType& element) {
  switch (element.dtype) {
    case DType::float16: return "Float16";
    case DType::bfloat16: return "BFloat16";
    case DType::float32: return "Float32";
    case DType::int8: return element.quantization.per_channel() ? "QSymmS8" : "QAsymmS8";
    case DType::uint8: return "QAsymmU8";
    case DType::int16: return "QSymm16";
    case DType::int32: return "Signed32";
    case DType::int64: return "Signed64";
    case DType::boolean: return "Boolean";
    default: return to_string(element.dtype);
  }
}

void InferenceProfile::record(const Step& step, int thread, Clock::time_point start,
                              Clock::time_point end) {
  const std::scoped_lock lock(mutex_);
  const auto [position, is_new] = positions_.try_emplace(&step, steps_.size());
  if (is_new) {
    steps_.push_back({format("{} {} {}", backend_id(step.backend), step.kernel,
                             describe_node(step.primitive, step.origin))});
  }
  steps_[position->second].by_thread[thread] += end - start;
}

void InferenceProfile::finish_run(Clock::time_point start, Clock::time_point end) {
  const std::scoped_lock lock(mutex_);
  runs_.push_back(in_microseconds(end - start));
  for (Series& step : steps_) {
    if (step.by_thread.empty()) continue;
    Clock::duration total{};
    for (const auto& [thread, time] : step.by_thread) total += time;
    step.microseconds.push_back(in_microseconds(total) /
                                static_cast<double>(step.by_thread.size()));
    step.by_thread.clear();
  }
}

std::string InferenceProfile::json(std::span<const PlannedNode> details) const {
  Json all = Json::object();
  for (size_t i = 0; i < details.size(); ++i)
    all["layer_details"].push_back(describe(details[i], i));
  if (!runs_.empty()) {
    Json& execute =
        add_event(add_event(all, "inference_measurements", 1, runs_), "Execute", 2, runs_);
    for (int number = 3; const Series& step : steps_)
      add_event(execute, step.name, number++, step.microseconds);
  }
  return dump({{"ArmNN", std::move(all)}}, 1);
}

std::string InferenceProfile::table() const {
  std::string text =
      format("{:>10} {:>10} {:>10}  {}\n", "Avg (ms)", "Min (ms)", "Max (ms)", "Name");
  const auto add = [&](std::string_view name, const std::vector<double>& times) {
    if (times.empty()) return;
    const double mean = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
    const auto [least, most] = std::ranges::minmax(times);
    text +=
        format("{:10.3f} {:10.3f} {:10.3f}  {}\n", mean / 1000, least / 1000, most / 1000, name);
  };
  add("Execute", runs_);
  for (const Series& step : steps_) add(step.name, step.microseconds);
  return text;
}

std::string debug_record(const TensorView& output, const std::string& name, size_t slot,
                         size_t guid) {
  const Shape& shape = output.shape();
  const Tensor stored({output.type().dtype, shape}, output.bytes());
  Json record = {{"layerGuid", guid},
                 {"layerName", name},
                 {"outputSlot", slot},
                 {"shape", std::vector(shape.begin(), shape.end())}};
  if (stored.dtype() != DType::complex64 && shape.product() > 0) {
    const Tensor numbers = Op(ops::Convert{{DType::float64}})({&stored, 1}).front();
    const std::span<const double> values = numbers.values<double>();
    const double* next = values.data();
    record["min"] = *std::ranges::min_element(values);
    record["max"] = *std::ranges::max_element(values);
    record["data"] = nest(next, shape, 0);
  }
  return dump(record, -1);
}

void save_debug_record(const std::string& record, std::string_view kind, size_t slot, size_t guid) {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / "ArmNNIntermediateLayerOutputs";
  std::filesystem::create_directory(folder);
  const std::filesystem::path path = folder / format("{}_{}_{}.numpy", guid, kind, slot);
  about_file(path, [&] { write_file(path, record + '\n'); });
}

}  // namespace ulna::adapters
