#include <algorithm>
#include <ranges>
#include <utility>

#include "cli/print.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

std::string duration(double seconds) {
  if (seconds < 1e-3) return format("{:.2f} us", seconds * 1e6);
  if (seconds < 1) return format("{:.2f} ms", seconds * 1e3);
  return format("{:.2f} s", seconds);
}

std::string size(double bytes) {
  constexpr double kibibyte = 1024;
  if (bytes < kibibyte * kibibyte) return format("{:.1f} KiB", bytes / kibibyte);
  return format("{:.1f} MiB", bytes / kibibyte / kibibyte);
}

template <class Range>
std::string list(const Range& items, fmt::format_string<const typename Range::value_type&> each) {
  std::string text;
  for (const auto& item : items) append_item(text, format(each, item));
  return text;
}

void print_labels(const OutputSummary& output, std::string_view indent) {
  constexpr size_t widest = 40;
  size_t width = 0;
  for (const Ranked& entry : output.top) width = std::max(width, entry.label.size());
  for (const Ranked& entry : output.top) {
    std::string line = format("{}{:<{}}", indent, entry.label, std::min(width, widest));
    if (entry.score) line += format("  {:.4f}", *entry.score);
    if (entry.share) line += format("  {:5.1f}% of positions", *entry.share * 100);
    print_line(line);
  }
}

void print_values(const OutputSummary& output) {
  if (!output.first_values.empty()) {
    const bool cut = std::ssize(output.first_values) < output.type.elements();
    print_line(format("  {}{}", list(output.first_values, "{:g}"), cut ? ", ..." : ""));
  }
  if (const auto& range = output.range; range && output.type.elements() > 1) {
    print_line(format("  min {:g}, mean {:g}, max {:g} at index {}", range->min, range->mean,
                      range->max, range->argmax));
  }
  if (output.nan_count > 0) print_line(format("  {} NaN", output.nan_count));
}

void print_tensors(std::string_view title, const std::vector<TensorInfo>& tensors) {
  print_line(title);
  for (const TensorInfo& tensor : tensors) {
    const TensorType type{tensor.dtype, tensor.shape, tensor.quantization};
    std::string line = format("  {}: {}", tensor.name, type);
    const TensorMetadata& metadata = tensor.metadata;
    if (!metadata.mean.empty()) {
      line += format("; mean {}; std {}", list(metadata.mean, "{}"), list(metadata.stddev, "{}"));
    }
    if (metadata.sample_rate != 0) line += format("; {} Hz", metadata.sample_rate);
    if (!metadata.labels_file.empty()) line += format("; labels in {}", metadata.labels_file);
    print_line(line);
  }
}

}  // namespace

void print_text(const RunReport& report) {
  for (const OutputSummary& output : report.outputs) {
    const bool labels_alone = report.outputs.size() == 1 && !output.top.empty();
    if (!labels_alone) print_line(format("{}: {}", output.name, output.type));
    if (output.top.empty()) {
      print_values(output);
    } else {
      print_labels(output, labels_alone ? "" : "  ");
    }
  }
}

void print_text(const BenchReport& report) {
  const auto row = [](std::string_view name, std::string_view value) {
    print_line(format("{:<14}{}", name, value));
  };
  row("backends", list(report.engine.backends, "{}"));
  row("threads", std::to_string(report.engine.threads));
  row("runs", format("{}, after {} to warm up", report.runs, report.warmup));
  for (const auto& [name, seconds] : report.percentile_seconds) row(name, duration(seconds));
  row("mean", duration(report.mean_seconds));
  row("first result", format("{}, of which {} to load", duration(report.first_result_seconds),
                             duration(report.load_seconds)));
  row("peak memory", size(static_cast<double>(report.peak_memory_bytes)));
}

void print_text(const ProfileReport& report) {
  const auto row = [](const auto&... cells) {
    print_line(format("{:>10}{:>8}{:>9}  {:<10}{:<19}{:<27}{}", cells...));
  };
  row("time", "share", "of peak", "backend", "kernel", "output", "node");
  for (const auto& [step, seconds, share, peak_fraction] : report.steps) {
    row(duration(seconds), format("{:.1f}%", share * 100),
        peak_fraction ? format("{:.0f}%", *peak_fraction * 100) : "", step.backend, step.kernel,
        format("{}{}", step.output.dtype, step.output.shape),
        describe_node(step.primitive, step.origin));
  }
  print_line(
      format("{} a run. One core peaks at {:.0f} G multiply-adds a second in float32, and {:.0f} G "
             "in int8.",
             duration(report.run_seconds), report.float_peak / 1e9, report.integer_peak / 1e9));
}

void print_text(const InspectReport& report) {
  print_tensors("Inputs", report.inputs);
  print_tensors("Outputs", report.outputs);
  if (!report.no_plan.empty()) {
    print_line(format("No plan for {}: {}", list(report.planned_shapes, "{}"), report.no_plan));
    return;
  }
  print_line(format("Plan for {}", list(report.planned_shapes, "{}")));
  print_line(format("  arena: {}", size(static_cast<double>(report.arena_bytes))));
  for (const auto& [backend, primitives] : report.nodes) {
    int total = 0;
    std::string counts;
    for (const auto& [primitive, count] : primitives) {
      total += count;
      append_item(counts, format("{} {}", count, primitive));
    }
    print_line(format("  {}: {} node{} ({})", backend, total, total == 1 ? "" : "s", counts));
  }
  print_line(report.fallbacks.empty() ? "No fallbacks" : "Fallbacks");
  for (const PlannedNode& node : report.fallbacks) {
    print_line(format("  {} from {} runs on {}: {}", node.primitive, node.origin, node.backend,
                      node.fallback_reason));
  }
}

void print_text(const BackendsReport& report) {
  for (const BackendInfo& backend : report.backends) {
    std::string_view name = backend.name;
    const std::string text = (backend.usable ? "" : "unusable: ") + backend.description;
    for (const auto line : std::views::split(text, '\n')) {
      print_line(
          format("{:<11} {}", std::exchange(name, ""), std::string_view(line.begin(), line.end())));
    }
  }
}

}  // namespace ulna::cli
