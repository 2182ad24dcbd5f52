// Operators that call graphs, and those whose data decides how much they give.
#include <cmath>

#include "core/text.h"
#include "formats/lowering/control_flow.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/selection.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

/// Of operators that are traced once for each index of the batch.
constexpr int64_t max_batches = 1 << 10;

std::vector<Value> tensors_of(std::span<const Item> items) {
  std::vector<Value> tensors(items.size());
  std::ranges::transform(items, tensors.begin(), &Item::tensor);
  return tensors;
}

/// The stacks of no passes, as the body declares its outputs from `first` on.
std::vector<Value> empty_stacks(Builder& builder, const Subgraph& body, size_t first) {
  require(body.outputs.size() >= first, "the body must give at least {} outputs, but gives {}",
          first, body.outputs.size());
  std::vector<Value> stacks;
  for (const Annotation& row : std::span(body.output_annotations).subspan(first)) {
    Shape shape = row.shape.value_or(Shape{});
    std::ranges::replace(shape, dynamic_length, 0);
    shape.insert(0, 0);
    stacks.push_back(builder.constant(Tensor({row.dtype.value_or(DType::float32), shape})));
  }
  return stacks;
}

Results branch(const Operation& op) {
  const bool holds = known_condition(op.builder, op.input(0));
  return op.call(op.attributes.graph(holds ? "then_branch" : "else_branch"));
}

// A loop that carries a sequence or an empty optional keeps all its items here.
Results repeat(const Operation& op) {
  Builder& builder = op.builder;
  const Subgraph& body = op.attributes.graph("body");
  Results items;
  for (size_t index = 2; index < op.input_count(); ++index) items.push_back(op.item(index));
  const size_t count = items.size();
  const bool only_tensors = std::ranges::all_of(items, &Item::is_tensor);
  const std::optional<Value> go = op.optional_input(1);
  const Value yes =
      builder.broadcast(scalar(builder, DType::boolean, 1), go ? op.shape(1) : Shape{});

  const auto trace_pass = [&](Value number, std::span<const Value> carried) {
    Results arguments = {number, yes};
    std::ranges::copy(carried, items.begin());
    arguments.insert(arguments.end(), items.begin(), items.end());
    const Results results = op.call(body, arguments);
    std::copy_n(results.begin() + 1, count, items.begin());
    // As in ONNX Runtime, the body can end even a loop that was given no condition.
    return Pass{results[0].tensor(), tensors_of(std::span(items).first(carried.size())),
                tensors_of(std::span(results).subspan(1 + count))};
  };
  const Pass start{go, tensors_of(std::span(items).first(only_tensors ? count : 0)),
                   empty_stacks(builder, body, 1 + count)};
  Results results = loop(builder, {op.optional_input(0), start, trace_pass, !only_tensors});
  if (!only_tensors) results.insert(results.begin(), items.begin(), items.end());
  return results;
}

/// How Scan walks along one of its inputs or outputs.
struct Walk {
  int64_t axis = 0;
  bool backward = false;
};

std::vector<Walk> walks(const Operation& op, size_t count, std::string_view axes_name,
                        std::string_view directions_name) {
  const auto list = [&](std::string_view name) {
    const std::span<const int64_t> given = op.attributes.integers(name);
    require(given.empty() || given.size() == count, "{} must hold {} numbers, but holds {}", name,
            count, given.size());
    return given.empty() ? std::vector<int64_t>(count) : std::vector(given.begin(), given.end());
  };
  const std::vector<int64_t> axes = list(axes_name);
  const std::vector<int64_t> directions = list(directions_name);
  std::vector<Walk> all(count);
  for (size_t i = 0; i < count; ++i) all[i] = {axes[i], directions[i] != 0};
  return all;
}

Value move_axis(Builder& builder, Value x, int64_t from, int64_t to) {
  const int rank = builder.type(x).rank();
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  order.erase(normalize_axis(from, rank));
  order.insert(normalize_axis(to, rank), normalize_axis(from, rank));
  return builder.transpose(x, order);
}

Value reverse_if(Builder& builder, Value x, bool backward) {
  return backward ? reverse(builder, x, std::array<int64_t, 1>{0}) : x;
}

/// `inputs` are the `states`, and then the tensors to scan.
std::vector<Value> scan_once(const Operation& op, std::span<const Value> inputs, size_t states) {
  Builder& builder = op.builder;
  const Subgraph& body = op.attributes.graph("body");
  std::vector<Value> series;
  for (const Walk& walk : walks(op, inputs.size() - states, "scan_input_axes",
                                op.opset < 9 ? "directions" : "scan_input_directions")) {
    const Value x = move_axis(builder, inputs[states + series.size()], walk.axis, 0);
    series.push_back(reverse_if(builder, x, walk.backward));
    require(builder.shape(x)[0] == builder.shape(series[0])[0],
            "the scanned inputs must have one length, but have {} and {}",
            builder.shape(series[0])[0], builder.shape(x)[0]);
  }
  const auto trace_pass = [&](Value number, std::span<const Value> carried) {
    std::vector<Item> arguments(carried.begin(), carried.end());
    for (const Value x : series) arguments.emplace_back(builder.add(ops::Gather{}, {x, number}));
    const Results results = op.call(body, arguments);
    return Pass{std::nullopt, tensors_of(std::span(results).first(states)),
                tensors_of(std::span(results).subspan(states))};
  };
  const std::span initial = inputs.first(states);
  const Pass start{
      std::nullopt, {initial.begin(), initial.end()}, empty_stacks(builder, body, states)};
  const Value length = builder.constant(Tensor::scalar(builder.shape(series[0])[0]));
  std::vector<Value> results = loop(builder, {length, start, trace_pass});
  for (size_t i = states; const Walk& walk : walks(op, start.rows.size(), "scan_output_axes",
                                                   "scan_output_directions")) {
    results[i] = move_axis(builder, reverse_if(builder, results[i], walk.backward), 0, walk.axis);
    ++i;
  }
  return results;
}

/// In opset 8, every tensor starts with a batch axis, and the first input lists their lengths.
Results scan_batches(const Operation& op, std::span<const Value> inputs, size_t states) {
  Builder& builder = op.builder;
  require(!op.has_input(0), "Ulna does not take sequence lengths; convert the model to opset 9");
  const Shape& scanned = builder.shape(inputs.back());
  require(scanned.rank() >= 2 && scanned[0] >= 1 && scanned[0] <= max_batches,
          "a scanned input must be [1 to {} batches, length, ...], but is {}", max_batches,
          scanned);
  std::vector<std::vector<Value>> parts;
  for (int64_t batch = 0; batch < scanned[0]; ++batch) {
    const Value index = builder.constant(Tensor::scalar(batch));
    std::vector<Value> one(inputs.begin(), inputs.end());
    for (Value& x : one) x = builder.add(ops::Gather{}, {x, index});
    const std::vector<Value> results = scan_once(op, one, states);
    parts.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) parts[i].push_back(results[i]);
  }
  Results results;
  for (const std::vector<Value>& part : parts) results.emplace_back(stack(builder, part, 0));
  return results;
}

Results scan(const Operation& op) {
  const bool has_batches = op.opset < 9;
  std::vector<Value> inputs;
  for (size_t i = has_batches ? 1 : 0; i < op.input_count(); ++i) inputs.push_back(op.input(i));
  const int64_t scanned = op.attributes.integer("num_scan_inputs");
  require(scanned >= 1 && scanned <= std::ssize(inputs),
          "num_scan_inputs must be from 1 to {}, but is {}", inputs.size(), scanned);
  const size_t states = inputs.size() - scanned;
  return has_batches ? scan_batches(op, inputs, states) : Results(scan_once(op, inputs, states));
}

Value flat(const Operation& op, size_t index) {
  return op.builder.reshape(op.input(index), {op.type(index).elements()});
}

Results non_zero(const Operation& op) {
  return {coordinates(op.builder, nonzero_positions(op.builder, op.input(0)), op.shape(0))};
}

Results compress(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(1), 1, "the condition");
  const bool has_axis = op.attributes.has("axis");
  const Value x = has_axis ? op.input(0) : flat(op, 0);
  const int axis = has_axis ? op.axis(0) : 0;
  const Value mask =
      builder.slice(op.input(1), 0, {0, std::min(op.shape(1)[0], builder.shape(x)[axis])});
  return {builder.add(ops::Gather{axis}, {x, nonzero_positions(builder, mask)})};
}

Results unique(const Operation& op) {
  const bool has_axis = op.attributes.has("axis");
  const Distinct found = distinct(op.builder, has_axis ? op.input(0) : flat(op, 0),
                                  has_axis ? op.axis(0) : 0, op.attributes.flag("sorted", true));
  return {found.values, found.firsts, found.inverse, found.counts};
}

/// From centres and sizes [n, 4].
Value corners_of(Builder& builder, Value boxes) {
  const Value centres = builder.slice(boxes, 1, {0, 2});
  const Value halves = binary(builder, mul, builder.slice(boxes, 1, {2, 2}), 0.5);
  return builder.add(ops::Concat{1}, {binary(builder, sub, centres, halves),
                                      binary(builder, add, centres, halves)});
}

Results suppress(const Operation& op) {
  Builder& builder = op.builder;
  const Shape& shape = op.shape(1);
  require(shape.rank() == 3 && op.shape(0) == Shape{shape[0], shape[2], 4},
          "the boxes and scores must be [batch, n, 4] and [batch, classes, n], but are {} and {}",
          op.shape(0), shape);
  require(shape[0] <= max_batches, "the batch may be {} long, but is {}", max_batches, shape[0]);
  const auto threshold = [&](size_t index) {
    return static_cast<float>(op.real(index, "a threshold"));
  };
  // A box must score above the threshold, where Nms also keeps one that meets it.
  const ops::Nms nms{op.has_input(2) ? std::min(op.integer(2, "the most boxes"), shape[2]) : 0,
                     op.has_input(3) ? threshold(3) : 0,
                     op.has_input(4) ? std::nextafter(threshold(4), INFINITY) : -INFINITY};
  if (nms.max_boxes <= 0 || shape.product() == 0) {
    return {builder.constant(Tensor({DType::int64, {0, 3}}))};
  }
  std::vector<Value> kept;
  std::vector<Value> counts;
  for (int64_t batch = 0; batch < shape[0]; ++batch) {
    Value boxes = builder.reshape(builder.slice(op.input(0), 0, {batch, 1}), {-1, 4});
    if (op.attributes.flag("center_point_box")) boxes = corners_of(builder, boxes);
    const Value scores = builder.reshape(builder.slice(op.input(1), 0, {batch, 1}), {shape[1], -1});
    const std::vector<Value> found = builder.add_multiple(nms, {boxes, scores});
    kept.push_back(builder.reshape(found[0], {-1}));
    counts.push_back(builder.reshape(found[1], {-1, 1}));
  }
  const Value all_kept = builder.add(ops::Concat{0}, kept);
  const Value positions = nonzero_positions(
      builder,
      binary(builder, less, iota(builder, nms.max_boxes), builder.add(ops::Concat{0}, counts)));
  const Value places = coordinates(builder, positions, {shape[0], shape[1], nms.max_boxes});
  const Value indices =
      builder.convert(builder.add(ops::Gather{}, {all_kept, positions}), {DType::int64});
  const Value triples = builder.add(
      ops::Concat{0},
      {builder.slice(places, 0, {0, 2}), builder.reshape(indices, {1, builder.shape(indices)[0]})});
  return {swap_last_axes(builder, triples)};
}

constexpr Operator operators[] = {
    {"Compress", compress}, {"If", branch},
    {"Loop", repeat},       {"NonMaxSuppression", suppress, "Batches of up to 1,024."},
    {"NonZero", non_zero},  {"Scan", scan, "Not with the sequence lengths of opset 8."},
    {"Unique", unique},
};

}  // namespace

Family control_operators() { return {"Control flow and selection", operators}; }

}  // namespace ulna::onnx
