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

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto line : std::views::split(text, '\n'))
    lines.emplace_back(line.begin(), line.end());
  return lines;
}

void print_counts(std::string_view title, const std::map<std::string, int>& primitives) {
  int total = 0;
  std::string counts;
  for (const auto& [primitive, count] : primitives) {
    total += count;
    append_item(counts, format("{} {}", count, primitive));
  }
  print_line(format("  {}: {} node{} ({})", title, total, total == 1 ? "" : "s", counts));
}

void print_nodes(std::span<const PlannedNode> nodes) {
  const auto row = [](const auto&... cells) {
    print_line(format("{:>5}  {:<15} {:<9} {:<11} {:<26}{:>14}{:>12}{:>12}  {}", cells...));
  };
  row("node", "primitive", "backend", "reads", "output", "multiply-adds", "constants", "results",
      "origin");
  for (int position = 0; const PlannedNode& node : nodes) {
    std::string reads;
    double constant_bytes = 0;
    double result_bytes = 0;
    for (size_t i = 0; i < node.edges.size(); ++i) {
      const PlannedNode::Edge& edge = node.edges[i];
      if (edge.constant) {
        constant_bytes += static_cast<double>(node.inputs[i].bytes());
      } else {
        append_item(reads, edge.nodes_back > 0 ? std::to_string(position - edge.nodes_back) : "in",
                    ",");
      }
    }
    for (const TensorType& output : node.outputs)
      result_bytes += static_cast<double>(output.bytes());
    row(position++, node.primitive, node.backend, reads,
        format("{}{}", node.outputs[0].dtype, node.outputs[0].shape), node.multiply_adds,
        size(constant_bytes), size(result_bytes), node.origin);
  }
}

std::string describe(const Difference& difference) {
  const auto& [name, type, expected_shape, beyond, largest, position, actual, expected] =
      difference;
  if (expected_shape)
    return format("{}: has the shape {}, not {}", name, type.shape, *expected_shape);
  if (largest == 0) return format("{}: identical", name);
  return format(
      "{}: {} of {} beyond the tolerance; the largest difference is {:g}, where element {} is "
      "{:.8g}, not {:.8g}",
      name, beyond, type.elements(), largest, position, actual, expected);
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
  std::map<std::string, int> imported;
  for (const PlannedNode& node : report.imported) ++imported[node.primitive];
  print_line(format("Plan for {}", list(report.planned_shapes, "{}")));
  print_counts("as imported", imported);
  for (const auto& [backend, primitives] : report.nodes) print_counts(backend, primitives);
  print_line(format("  multiply-adds: {}", report.multiply_adds));
  print_line(format("  arena: {}", size(static_cast<double>(report.plan.arena_bytes))));
  print_line(report.fallbacks.empty() ? "No fallbacks" : "Fallbacks");
  for (const PlannedNode& node : report.fallbacks) {
    print_line(format("  {} from {} runs on {}: {}", node.primitive, node.origin, node.backend,
                      node.fallback_reason));
  }
  if (report.options.list_nodes) print_nodes(report.chosen_nodes());
}

void print_text(const CompareReport& report) {
  for (const Difference& output : report.outputs) print_line(describe(output));
  if (!report.culprit) return print_line("The outputs agree.");
  const auto& [kind, node, backend, pass, difference] = *report.culprit;
  if (difference) {
    print_line(
        format("The first node to differ is {}, on {}. Given the same inputs:", node, backend));
    print_line("  " + describe(*difference));
  } else if (kind == "fusion") {
    print_line(
        format("Each node agrees alone. The results part once {} is compiled with the nodes "
               "before it.",
               node));
  } else if (kind == "pass") {
    print_line(format("Each node agrees. The results part once the pass {} has rewritten {}.", pass,
                      node.empty() ? "the graph" : node));
  } else {
    print_line(
        "No one node or pass is the cause: small differences add up, or the expected "
        "outputs are of another model or other inputs.");
  }
}

void print_text(const ConformReport& report) {
  const auto row = [](const auto&... cells) {
    print_line(format("{:<26}{:>7}{:>7}{:>8}", cells...));
  };
  for (const ConformReport::Family& family : report.families) {
    for (const std::string& fault : family.faults) {
      for (const std::string_view line : lines_of(fault)) print_line(line);
    }
  }
  row("family", "cases", "taken", "failed");
  for (const auto& [name, cases, taken, faults] : report.families)
    row(name, cases, taken, faults.size());
  const bool took_any = std::ranges::any_of(report.families, &ConformReport::Family::taken);
  const std::string_view verdict = report.failed() ? "fails" : "agrees with reference";
  print_line(format("{} {}.", report.backend, took_any ? verdict : "takes none of the cases"));
}

void print_text(const BackendsReport& report) {
  for (const BackendInfo& backend : report.backends) {
    std::string_view name = backend.name;
    const std::string text = (backend.usable ? "" : "unusable: ") + backend.description;
    for (const std::string_view line : lines_of(text))
      print_line(format("{:<11} {}", std::exchange(name, ""), line));
  }
}

}  // namespace ulna::cli
