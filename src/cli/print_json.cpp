#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/files/file.h"
#include "cli/print.h"

namespace ulna::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Escapes all but printable ASCII, and replaces bytes that are not UTF-8. NaN and the infinities
/// become null.
std::string to_text(const Json& document, int indent = 2) {
  return document.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void print(const Json& document) { std::puts(to_text(document).c_str()); }

template <class Range, class Convert>
Json array_of(const Range& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

template <class Range>
Json array_of(const Range& numbers) {
  return array_of(numbers, [](auto number) { return number; });
}

Json describe_shape(const Shape& shape) {
  return array_of(shape,
                  [](int64_t length) { return length == dynamic_length ? Json() : Json(length); });
}

Json describe_quantization(const Quantization& quantization) {
  if (!quantization) return nullptr;
  return {{"scales", array_of(quantization.scales())},
          {"zero_points", array_of(quantization.zero_points())},
          {"axis", quantization.per_channel() ? Json(quantization.axis()) : Json()}};
}

Json describe_tensor(const std::string& name, const TensorType& type) {
  return {{"name", name},
          {"dtype", to_string(type.dtype)},
          {"shape", describe_shape(type.shape)},
          {"quantization", describe_quantization(type.quantization)}};
}

Json describe_port(const TensorInfo& tensor) {
  Json json = describe_tensor(tensor.name, {tensor.dtype, tensor.shape, tensor.quantization});
  const TensorMetadata& metadata = tensor.metadata;
  if (!metadata.mean.empty()) json["mean"] = array_of(metadata.mean);
  if (!metadata.stddev.empty()) json["std"] = array_of(metadata.stddev);
  if (metadata.sample_rate != 0) json["sample_rate"] = metadata.sample_rate;
  if (!metadata.labels_file.empty()) json["labels_file"] = metadata.labels_file;
  return json;
}

Json describe_ranked(const Ranked& entry) {
  Json json = {{"label", entry.label}, {"index", entry.index}};
  if (entry.score) json["score"] = *entry.score;
  if (entry.share) json["share"] = *entry.share;
  return json;
}

Json describe_output(const OutputSummary& output) {
  Json json = describe_tensor(output.name, output.type);
  json["first_values"] = array_of(output.first_values);
  if (output.range) {
    json["min"] = output.range->min;
    json["mean"] = output.range->mean;
    json["max"] = output.range->max;
    json["argmax"] = output.range->argmax;
  }
  json["nan_count"] = output.nan_count;
  if (!output.top.empty()) json["top"] = array_of(output.top, describe_ranked);
  return json;
}

Json describe_fallback(const PlannedNode& node) {
  return {{"primitive", node.primitive},
          {"origin", node.origin},
          {"backend", node.backend},
          {"reason", node.fallback_reason}};
}

Json describe_step(const ProfiledStep& timed) {
  const Step& step = timed.step;
  return {{"primitive", step.primitive},
          {"origin", step.origin ? *step.origin : ""},
          {"backend", step.backend},
          {"kernel", step.kernel},
          {"dtype", to_string(step.output.dtype)},
          {"shape", describe_shape(step.output.shape)},
          {"multiply_adds", step.multiply_adds},
          {"ms", timed.seconds * 1e3},
          {"share", timed.share},
          {"peak_fraction", timed.peak_fraction ? Json(*timed.peak_fraction) : Json()}};
}

Json describe_slice(const ProfileReport::Slice& slice) {
  return {{"step", slice.step},
          {"thread", slice.thread},
          {"start_ms", slice.start_seconds * 1e3},
          {"ms", slice.seconds * 1e3}};
}

Json describe_profile(const ProfileReport& report) {
  return {{"threads", report.threads},
          {"run_ms", report.run_seconds * 1e3},
          {"peak_multiply_adds_per_second",
           {{"float32", report.float_peak}, {"int8", report.integer_peak}}},
          {"steps", array_of(report.steps, describe_step)}};
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe_operand(const TensorType& type) {
  return {{"dtype", to_string(type.dtype)},
          {"shape", describe_shape(type.shape)},
          {"bytes", type.bytes()}};
}

Json describe_nodes(std::span<const PlannedNode> nodes) {
  return array_of(nodes, [&](const PlannedNode& node) {
    Json inputs = array_of(node.inputs, describe_operand);
    for (size_t i = 0; i < node.edges.size(); ++i) {
      const auto& [nodes_back, constant, model_input] = node.edges[i];
      inputs[i]["node"] = nodes_back > 0 ? Json(&node - nodes.data() - nodes_back) : Json();
      inputs[i]["constant"] = constant;
      inputs[i]["model_input"] = text_or_null(model_input);
    }
    return Json{{"primitive", node.primitive},
                {"origin", node.origin},
                {"backend", text_or_null(node.backend)},
                {"reason", text_or_null(node.fallback_reason)},
                {"multiply_adds", node.multiply_adds},
                {"inputs", inputs},
                {"outputs", array_of(node.outputs, describe_operand)},
                {"model_outputs", array_of(node.model_outputs)}};
  });
}

Json describe_block(const ScratchBlock& block) {
  return {{"offset", block.offset},
          {"bytes", block.bytes},
          {"first", block.first},
          {"last", block.last},
          {"origin", block.origin ? *block.origin : ""}};
}

Json describe_inspection(const InspectReport& report) {
  return {{"inputs", array_of(report.inputs, describe_port)},
          {"outputs", array_of(report.outputs, describe_port)},
          {"planned_shapes", array_of(report.planned_shapes, describe_shape)},
          {"no_plan", text_or_null(report.no_plan)},
          {"arena_bytes", report.plan.arena_bytes},
          {"multiply_adds", report.multiply_adds},
          {"imported_nodes", report.imported.size()},
          {"nodes", report.nodes},
          {"fallbacks", array_of(report.fallbacks, describe_fallback)}};
}

Json describe_difference(const Difference& difference) {
  Json json = describe_tensor(difference.name, difference.type);
  json["beyond_tolerance"] = difference.beyond_tolerance;
  if (difference.expected_shape) {
    json["expected_shape"] = describe_shape(*difference.expected_shape);
  } else if (difference.largest > 0) {
    json["position"] = difference.position;
    json["actual"] = difference.actual;
    json["expected"] = difference.expected;
  }
  json["largest_difference"] = difference.largest;
  return json;
}

}  // namespace

void write_trace(const std::filesystem::path& path, const ProfileReport& report) {
  const Json events = array_of(report.slices, [&](const ProfileReport::Slice& slice) {
    const Step& step = report.steps[slice.step].step;
    return Json{{"name", step.kernel},
                {"cat", step.backend},
                {"ph", "X"},
                {"pid", 0},
                {"tid", slice.thread},
                {"ts", slice.start_seconds * 1e6},
                {"dur", slice.seconds * 1e6},
                {"args", {{"node", describe_node(step.primitive, step.origin)}}}};
  });
  about_file(path, [&] { write_file(path, to_text({{"traceEvents", events}})); });
}

std::string page_json(const std::string& model, const InspectReport& report,
                      const std::optional<ProfileReport>& profile, const std::string& no_profile) {
  Json json = describe_inspection(report);
  json["model"] = model;
  json["planned"] = describe_nodes(report.plan.nodes);
  json["imported"] = describe_nodes(report.imported);
  json["arena_blocks"] = array_of(report.plan.arena_blocks, describe_block);
  json["no_profile"] = no_profile;
  if (profile) {
    json["profile"] = describe_profile(*profile);
    json["profile"]["slices"] = array_of(profile->slices, describe_slice);
  }
  std::string text;
  for (const char character : to_text(json, -1))
    text += character == '<' ? std::string_view("\\u003c") : std::string_view(&character, 1);
  return text;
}

void print_json(const ProfileReport& report) { print(describe_profile(report)); }

void print_json(const RunReport& report) {
  print({{"outputs", array_of(report.outputs, describe_output)}});
}

void print_json(const BenchReport& report) {
  Json latency;
  for (const auto& [name, seconds] : report.percentile_seconds) latency[name] = seconds * 1e3;
  latency["mean"] = report.mean_seconds * 1e3;
  print({{"backends", report.engine.backends},
         {"threads", report.engine.threads},
         {"warmup", report.warmup},
         {"runs", report.runs},
         {"latency_ms", latency},
         {"load_ms", report.load_seconds * 1e3},
         {"first_result_ms", report.first_result_seconds * 1e3},
         {"peak_memory_bytes", report.peak_memory_bytes}});
}

void print_json(const InspectReport& report) {
  Json json = describe_inspection(report);
  if (report.options.list_nodes) json["node_list"] = describe_nodes(report.chosen_nodes());
  print(json);
}

void print_json(const CompareReport& report) {
  Json culprit;
  if (const auto& found = report.culprit) {
    culprit = {
        {"kind", found->kind},
        {"node", text_or_null(found->node)},
        {"backend", text_or_null(found->backend)},
        {"pass", text_or_null(found->pass)},
        {"difference", found->difference ? describe_difference(*found->difference) : Json()}};
  }
  print({{"agree", !report.failed()},
         {"outputs", array_of(report.outputs, describe_difference)},
         {"culprit", culprit}});
}

void print_json(const ConformReport& report) {
  print({{"backend", report.backend},
         {"passed", !report.failed()},
         {"families", array_of(report.families, [](const ConformReport::Family& family) {
            return Json{{"name", family.name},
                        {"cases", family.cases},
                        {"taken", family.taken},
                        {"faults", family.faults}};
          })}});
}

void print_json(const BackendsReport& report) {
  print({{"backends", array_of(report.backends, [](const BackendInfo& backend) {
            return Json{{"name", backend.name},
                        {"description", backend.description},
                        {"usable", backend.usable}};
          })}});
}

}  // namespace ulna::cli
