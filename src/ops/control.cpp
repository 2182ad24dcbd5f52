#include "ulna/ops/control.h"

#include <numeric>

#include "core/integers.h"
#include "core/memory.h"
#include "ops/elements.h"
#include "ops/loop_driver.h"
#include "ops/rules.h"
#include "ulna/graph.h"
#include "ulna/ops/random.h"

namespace ulna::ops {
namespace {

constexpr size_t cache_line = 64;

TensorType count_type() { return {DType::int64}; }

void require_type(const TensorType& type, const TensorType& wanted, std::string_view role) {
  require(type == wanted, "{} must be {}, but it is {}", role, wanted, type);
}

void interpret(const Graph& graph, LoopDriver::Sources inputs, LoopDriver::Targets outputs) {
  std::vector<std::optional<Tensor>> values(graph.value_count());
  const auto read = [&](Value value) {
    const Constant* constant = graph.constant(value);
    return constant ? constant->value() : values[value.id].value();
  };
  for (size_t i = 0; const Port& port : graph.inputs()) {
    values[port.value.id].emplace(graph.type(port.value), inputs[i++]);
  }
  for (const Node& node : graph.nodes()) {
    std::vector<Tensor> operands;
    operands.reserve(node.inputs.size());
    for (const Value input : node.inputs) operands.push_back(read(input));
    for (size_t i = 0; Tensor & result : node.op(operands)) {
      values[node.outputs[i++].id] = std::move(result);
    }
  }
  for (size_t i = 0; const Port& port : graph.outputs()) {
    const Tensor result = read(port.value);
    std::copy_n(result.bytes(), result.type().bytes(), outputs[i++]);
  }
}

/// For each row, the first row that equals it; and those first rows, by rising value.
struct RowGroups {
  std::vector<int64_t> leader_of;
  std::vector<int64_t> leaders;
};

template <class Wide>
RowGroups group_rows(TensorView x) {
  const int64_t width = x.shape()[1];
  std::vector<Wide> values(x.type().elements());
  load(x, {0, std::ssize(values)}, values.data());
  const auto precedes = [&](int64_t a, int64_t b) {
    const Wide* first = values.data() + a * width;
    const Wide* second = values.data() + b * width;
    return std::lexicographical_compare(first, first + width, second, second + width,
                                        [](Wide p, Wide q) { return above(q, p); });
  };
  std::vector<int64_t> order(x.shape()[0]);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return a < b ? !precedes(b, a) : precedes(a, b); });
  RowGroups groups{.leader_of = order};
  for (const int64_t row : order) {
    if (groups.leaders.empty() || precedes(groups.leaders.back(), row)) {
      groups.leaders.push_back(row);
    }
    groups.leader_of[row] = groups.leaders.back();
  }
  return groups;
}

}  // namespace

LoopDriver::LoopDriver(const Loop& loop) : capacity_(loop.capacity) {
  const Graph& body = *loop.body;
  const size_t ports = body.inputs().size() + body.outputs().size();
  scratch_bytes_ = round_up(ports * sizeof(std::byte*), cache_line);
  for (const Port& output : body.outputs().subspan(1)) {
    const size_t bytes = body.type(output.value).bytes();
    if (carried_.size() < loop.carried) {
      carried_.push_back({bytes, scratch_bytes_});
      scratch_bytes_ += round_up(bytes, cache_line);
    } else {
      row_bytes_.push_back(bytes);
    }
  }
}

void LoopDriver::run(Sources inputs, Targets outputs, std::byte* scratch,
                     const std::function<void(Sources, Targets)>& body) const {
  int64_t limit = *reinterpret_cast<const int64_t*>(inputs[0]);
  if (!row_bytes_.empty()) limit = std::min(limit, capacity_);
  std::byte go = *inputs[1];
  int64_t pass = 0;

  // The body's ports are the node's, less its first input; only the first of each means another
  // thing.
  const std::span sources(reinterpret_cast<const std::byte**>(scratch), inputs.size() - 1);
  const std::span targets(reinterpret_cast<std::byte**>(scratch) + sources.size(), outputs.size());
  std::ranges::copy(inputs.subspan(1), sources.begin());
  std::ranges::copy(outputs, targets.begin());
  sources[0] = reinterpret_cast<const std::byte*>(&pass);
  targets[0] = &go;
  const std::span rows = targets.subspan(1 + carried_.size());

  for (; pass < limit && go != std::byte{0}; ++pass) {
    require(pass < Loop::max_passes, "the loop has not ended after {} passes, which is the limit",
            pass);
    body(sources, targets);
    for (size_t i = 1; const Carried& carried : carried_) {
      sources[i] = targets[i];
      targets[i] = pass % 2 == 0 ? scratch + carried.spare : outputs[i];
      ++i;
    }
    for (size_t i = 0; i < rows.size(); ++i) rows[i] += row_bytes_[i];
  }

  *reinterpret_cast<int64_t*>(outputs[0]) = pass;
  for (size_t i = 1; pass % 2 == 0 && i <= carried_.size(); ++i) {
    std::copy_n(sources[i], carried_[i - 1].bytes, outputs[i]);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    std::fill_n(rows[i], (capacity_ - pass) * row_bytes_[i], std::byte{0});
  }
}

std::vector<TensorType> Loop::infer(InputTypes inputs) const {
  require(body && body->inputs().size() > carried && body->outputs().size() > carried,
          "the body must have more inputs and outputs than the {} values that it carries", carried);
  require_inputs(inputs, body->inputs().size() + 1);
  require_within(capacity, 0, max_passes, "capacity");
  const auto taken = [&](size_t index) { return body->type(body->inputs()[index].value); };
  const auto given = [&](size_t index) { return body->type(body->outputs()[index].value); };
  require_type(inputs[0], count_type(), "the limit");
  require_type(inputs[1], {DType::boolean}, "the condition");
  require_type(taken(0), count_type(), "the body's first input");
  require_type(given(0), {DType::boolean}, "the body's first output");
  for (size_t i = 2; i < inputs.size(); ++i) {
    require_type(inputs[i], taken(i - 1), "an input for the body");
  }
  std::vector<TensorType> types = {count_type()};
  for (size_t i = 1; i < body->outputs().size(); ++i) {
    TensorType& type = types.emplace_back(given(i));
    if (i <= carried) {
      require_type(type, taken(i), "a carried value");
    } else {
      require_per_tensor(type, "row");
      type.shape.insert(0, capacity);
    }
  }
  return types;
}

void Loop::evaluate(Inputs inputs, Outputs outputs) const {
  std::vector<const std::byte*> sources(inputs.size());
  std::vector<std::byte*> targets(outputs.size());
  std::ranges::transform(inputs, sources.begin(), &TensorView::bytes);
  std::ranges::transform(outputs, targets.begin(), &MutableTensorView::bytes);
  const LoopDriver driver(*this);
  driver.run(sources, targets, allocate(driver.scratch_bytes()).get(),
             std::bind_front(interpret, std::cref(*body)));
}

bool is_pure(const Op& op) {
  const auto* loop = op.as<Loop>();
  return loop ? std::ranges::all_of(loop->body->nodes(), is_pure, &Node::op) : !op.is<Random>();
}

std::vector<TensorType> NonZero::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require(inputs[0].dtype == DType::boolean && inputs[0].rank() == 1,
          "the input must be a vector of booleans, but it is {}", inputs[0]);
  return {count_type().with_shape(inputs[0].shape), count_type()};
}

void NonZero::evaluate(Inputs inputs, Outputs outputs) const {
  const int64_t length = inputs[0].shape()[0];
  const auto* mask = inputs[0].data<uint8_t>();
  int64_t* positions = outputs[0].data<int64_t>();
  int64_t count = 0;
  for (int64_t position = 0; position < length; ++position) {
    positions[count] = position;
    count += mask[position] != 0 ? 1 : 0;
  }
  std::fill(positions + count, positions + length, 0);
  *outputs[1].data<int64_t>() = count;
}

std::vector<TensorType> Unique::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_ordered(inputs[0], "input");
  require(inputs[0].rank() == 2, "the input must be a matrix, but it is {}", inputs[0]);
  const TensorType list = count_type().with_shape({inputs[0].shape[0]});
  return {list, list, list, count_type()};
}

void Unique::evaluate(Inputs inputs, Outputs outputs) const {
  RowGroups groups;
  with_wide_type(inputs[0].type().dtype,
                 [&]<class Wide>(Wide) { groups = group_rows<Wide>(inputs[0]); });
  if (!sorted) std::sort(groups.leaders.begin(), groups.leaders.end());
  const int64_t rows = inputs[0].shape()[0];
  int64_t* group_of = outputs[1].data<int64_t>();
  int64_t* sizes = outputs[2].data<int64_t>();
  std::fill_n(outputs[0].data<int64_t>(), rows, 0);
  std::fill_n(sizes, rows, 0);
  std::ranges::copy(groups.leaders, outputs[0].data<int64_t>());
  for (int64_t group = 0; const int64_t leader : groups.leaders) group_of[leader] = group++;
  for (int64_t row = 0; row < rows; ++row) {
    group_of[row] = group_of[groups.leader_of[row]];
    ++sizes[group_of[row]];
  }
  *outputs[3].data<int64_t>() = std::ssize(groups.leaders);
}

}  // namespace ulna::ops
