#include "conformance/report.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "core/text.h"

namespace ulna::test {
namespace {

std::string describe(const ops::Window& window) {
  return format("strides {} dilations {} before {} after {}", window.strides, window.dilations,
                window.pad_before, window.pad_after);
}

std::string attributes(const Op& op) {
  const auto number = [](auto enumerator) { return static_cast<int>(enumerator); };
  if (const auto* o = op.as<ops::Conv>())
    return format("groups {} {}", o->groups, describe(o->window));
  if (const auto* o = op.as<ops::ConvTranspose>())
    return format("groups {} {}", o->groups, describe(o->window));
  if (const auto* o = op.as<ops::Pool>())
    return format("fn {} kernel {} {}", number(o->fn), o->kernel, describe(o->window));
  if (const auto* o = op.as<ops::MatMul>()) return format("transpose_b {}", o->transpose_b);
  if (const auto* o = op.as<ops::Unary>())
    return format("fn {} alpha {} beta {}", number(o->fn), o->alpha, o->beta);
  if (const auto* o = op.as<ops::Binary>()) return format("fn {}", number(o->fn));
  if (const auto* o = op.as<ops::Reduce>()) return format("fn {} axes {}", number(o->fn), o->axes);
  if (const auto* o = op.as<ops::ArgReduce>())
    return format("fn {} axis {}", number(o->fn), o->axis);
  if (const auto* o = op.as<ops::Softmax>()) return format("beta {} log {}", o->beta, o->log);
  if (const auto* o = op.as<ops::Resize>()) {
    return format("method {} align_corners {} half_pixel {}", number(o->method), o->align_corners,
                  o->half_pixel);
  }
  if (const auto* o = op.as<ops::Copy>())
    return format("strides {} offset {}", o->strides, o->offset);
  if (const auto* o = op.as<ops::Concat>()) return format("axis {}", o->axis);
  if (const auto* o = op.as<ops::Pad>())
    return format("mode {} before {} after {}", number(o->mode), o->before, o->after);
  if (const auto* o = op.as<ops::Gather>())
    return format("axis {} batch_rank {}", o->axis, o->batch_rank);
  if (const auto* o = op.as<ops::DynamicQuantize>()) return format("symmetric {}", o->symmetric);
  return {};
}

std::string describe(const Graph& graph, std::span<const Value> values) {
  std::string list;
  for (const Value value : values) {
    const std::string name = graph.constant(value) ? "constant" : format("%{}", value.id);
    append_item(list, format("{} {}", name, graph.type(value)));
  }
  return list;
}

Dims index_of(int64_t position, Shape shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    position /= std::exchange(shape[axis], position % shape[axis]);
  }
  return shape;
}

double largest_finite(std::span<const Tensor> tensors) {
  double largest = 0;
  for (const Tensor& tensor : tensors) {
    if (!is_float(tensor.dtype())) continue;
    const Tensor wide = stored_as(tensor, {DType::float64});
    for (const double x : wide.values<double>()) {
      if (std::isfinite(x)) largest = std::max(largest, std::fabs(x));
    }
  }
  return largest;
}

template <class Wide, class Agree>
std::string list_differences(const Tensor& actual, const Tensor& expected, const Agree& agree) {
  std::string list;
  int64_t count = 0;
  const Tensor wide_actual = stored_as(actual, {dtype_of<Wide>()});
  const Tensor wide_expected = stored_as(expected, {dtype_of<Wide>()});
  const std::span<const Wide> got = wide_actual.values<Wide>();
  const std::span<const Wide> wanted = wide_expected.values<Wide>();
  for (int64_t i = 0; i < std::ssize(wanted); ++i) {
    if (agree(got[i], wanted[i]) || ++count > 6) continue;
    list += format("\n  {} is {}, not {}", index_of(i, expected.shape()), got[i], wanted[i]);
  }
  return count == 0 ? "" : format("{} of {} differ{}", count, expected.type().elements(), list);
}

std::string last_words;
std::array<struct sigaction, NSIG> earlier_actions;

/// Hands the signal back, so that a sanitizer or debugger still sees it when it recurs.
void on_crash(int signal) {
  sigaction(signal, &earlier_actions[signal], nullptr);
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, last_words.data(), last_words.size());
}

}  // namespace

std::string describe(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes()) {
    text += format("  {} = {} {}\n      of {}\n", describe(graph, node.outputs), node.op.name(),
                   attributes(node.op), describe(graph, node.inputs));
  }
  for (const Port& port : graph.outputs()) text += format("  {} = %{}\n", port.name, port.value.id);
  return text;
}

std::string differences(std::span<const Tensor> actual, std::span<const Tensor> expected,
                        const Tolerance& tolerance) {
  const double absolute = tolerance.absolute + tolerance.of_largest * largest_finite(expected);
  const auto close = [&](double got, double wanted) {
    if (!std::isfinite(wanted)) return std::isnan(wanted) ? std::isnan(got) : got == wanted;
    return std::fabs(got - wanted) <= absolute + tolerance.relative * std::fabs(wanted);
  };
  std::string text;
  for (size_t i = 0; i < expected.size(); ++i) {
    const TensorType& type = expected[i].type();
    std::string found;
    if (actual[i].type() != type) {
      found = format("is {}, not {}", actual[i].type(), type);
    } else if (is_float(type.dtype)) {
      found = list_differences<double>(actual[i], expected[i], close);
    } else if (!std::equal(actual[i].bytes(), actual[i].bytes() + type.bytes(),
                           expected[i].bytes())) {
      found = list_differences<int64_t>(actual[i], expected[i], std::equal_to{});
      if (found.empty()) found = "holds a boolean that is neither 0 nor 1";
    }
    if (!found.empty()) text += format("y{}: {}\n", i, found);
  }
  return text;
}

void set_last_words(std::string text) {
  if (last_words.empty()) {
    struct sigaction action{};
    action.sa_handler = on_crash;
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
      sigaction(signal, &action, &earlier_actions[signal]);
    }
  }
  last_words = std::move(text);
}

}  // namespace ulna::test
