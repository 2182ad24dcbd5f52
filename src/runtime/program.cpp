#include "runtime/program.h"

#include <algorithm>
#include <unordered_set>

#include "core/fork.h"
#include "core/text.h"
#include "graph/tracer.h"
#include "runtime/partition.h"
#include "runtime/route_tracer.h"

namespace ulna {
namespace {

constexpr size_t max_cached_routes = 32;

/// Names a nameless tensor after its position, and gives a repeated name a suffix.
std::vector<TensorInfo> with_unique_names(std::vector<TensorInfo> tensors, std::string_view kind) {
  std::unordered_set<std::string> taken;
  std::vector<size_t> to_rename;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const std::string& name = tensors[index].name;
    if (name.empty() || !taken.insert(name).second) to_rename.push_back(index);
  }
  for (const size_t index : to_rename) {
    std::string& name = tensors[index].name;
    name = format("{}_{}", name.empty() ? kind : std::string_view(name), index);
    while (!taken.insert(name).second) name += '_';
  }
  return tensors;
}

std::string describe_declared(const Shape& shape) {
  std::string list;
  for (const int64_t length : shape) {
    append_item(list, length == dynamic_length ? "any" : std::to_string(length));
  }
  return format("[{}]", list);
}

bool takes_shape(const TensorInfo& input, const Shape& given) {
  const auto fits = [](int64_t wanted, int64_t length) {
    return wanted == dynamic_length || wanted == length;
  };
  return input.any_rank || std::ranges::equal(input.shape, given, fits);
}

void check_state(const TensorInfo& state, const TensorType& given, std::string_view which) {
  if (given.dtype == state.dtype && takes_shape(state, given.shape)) return;
  fail("the state {:?} is {}{}, but its {} value is {}", state.name, state.dtype,
       describe_declared(state.shape), which, given);
}

bool varies(const TensorInfo& tensor) {
  return tensor.any_rank || std::ranges::count(tensor.shape, dynamic_length) > 0;
}

void fill_default_shape(TensorInfo& tensor) {
  if (tensor.default_shape.rank() != tensor.shape.rank()) tensor.default_shape = tensor.shape;
  std::ranges::replace(tensor.default_shape, dynamic_length, 1);
}

/// Takes the traced type. Only the file can say which lengths follow those of inputs that vary.
void complete(TensorInfo& output, const TensorType& traced, bool inputs_vary) {
  const bool is_declared = !output.any_rank && output.shape.rank() == traced.rank();
  Shape shape = traced.shape;
  for (int axis = 0; inputs_vary && axis < shape.rank(); ++axis) {
    if (!is_declared || output.shape[axis] != shape[axis]) shape[axis] = dynamic_length;
  }
  output.dtype = traced.dtype;
  output.shape = shape;
  output.default_shape = traced.shape;
  output.quantization = traced.quantization;
  output.any_rank = false;
}

}  // namespace

void check_shape(const TensorInfo& input, const Shape& given) {
  if (takes_shape(input, given)) return;
  fail("input \"{}\" must have the shape {}, but it has {}", input.name,
       describe_declared(input.shape), given);
}

std::vector<TensorInfo> completed(std::vector<TensorInfo> tensors, std::string_view kind) {
  std::ranges::for_each(tensors, fill_default_shape);
  return with_unique_names(std::move(tensors), kind);
}

Program::Program(std::unique_ptr<Source> source, std::vector<NamedBackend> backends,
                 Options options, SharedBytes file)
    : file_(std::move(file)),
      source_(std::move(source)),
      backends_(std::move(backends)),
      options_(std::move(options)),
      inputs_(completed(source_->inputs(), "input")),
      outputs_(completed(source_->outputs(), "output")) {
  for (StateTensor& state : source_->state()) add_state(std::move(state));
  inputs_ = with_unique_names(std::move(inputs_), "state");
  describe_outputs();
}

void Program::add_state(StateTensor state) {
  check_state(state.info, state.initial.type(), "initial");
  state.info.default_shape = state.initial.shape();
  inputs_.push_back(std::move(state.info));
  initial_state_.push_back(std::move(state.initial));
}

void Program::check_next_state(const Route& route) const {
  const std::span<const TensorType> types = route.stages.back()->plan.value().output_types();
  for (size_t i = 0; i < initial_state_.size(); ++i) {
    check_state(inputs_[inputs().size() + i], types[outputs_.size() + i], "next");
  }
}

// Where no trace succeeds, the outputs stay as the file declares them.
void Program::describe_outputs() {
  if (std::ranges::any_of(inputs_, &TensorInfo::any_rank)) return;
  const bool inputs_vary = std::ranges::any_of(inputs_, varies);
  Route start;
  for (const TensorInfo& input : inputs_) start.input_shapes.push_back(input.default_shape);
  std::shared_ptr<const Route> route;
  try {
    route = add_route(std::move(start), nullptr);
  } catch (const Undecidable&) {
    return;
  } catch (const Error&) {
    if (inputs_vary) return;  // The default lengths may be too short for a sound model.
    throw;
  }
  const std::span<const TensorType> types = route->stages.back()->plan.value().output_types();
  for (size_t i = 0; i < outputs_.size(); ++i) complete(outputs_[i], types[i], inputs_vary);
}

void Program::check_input_count(size_t count) const {
  if (count == inputs().size()) return;
  std::string names;
  for (const TensorInfo& input : inputs()) append_item(names, format("\"{}\"", input.name));
  fail("the model takes {} input{} ({}), but got {}", inputs().size(),
       inputs().size() == 1 ? "" : "s", names, count);
}

void Program::check_inputs(std::span<const Tensor> inputs) const {
  check_input_count(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& input = inputs_[i];
    require(inputs[i].dtype() == input.dtype, "input \"{}\" must be {}, but it is {}", input.name,
            input.dtype, inputs[i].dtype());
  }
}

template <class Predicate>
std::shared_ptr<const Route> Program::find_route(const Predicate& matches) const {
  const ForkSafeLock lock(mutex_);
  const auto found = std::ranges::find_if(routes_, [&](const auto& one) { return matches(*one); });
  if (found == routes_.end()) return nullptr;
  std::rotate(routes_.begin(), found, found + 1);
  return routes_.front();
}

// Tracing holds no lock, so a new shape on one thread never stalls the others.
std::shared_ptr<const Route> Program::add_route(Route start, Workspace* workspace) const {
  for (size_t i = 0; i < inputs_.size(); ++i) check_shape(inputs_[i], start.input_shapes[i]);
  const Compiler compiler{*source_, inputs_, backends_, options_};
  auto route = std::make_shared<const Route>(complete_route(std::move(start), compiler, workspace));
  check_next_state(*route);
  if (!options_.hints.empty() && !hints_checked_.exchange(true))
    warn_of_idle_hints(options_.hints, route->summary().nodes);
  std::shared_ptr<const Route> evicted = route;  // It is freed after the lock is.
  const ForkSafeLock lock(mutex_);
  if (routes_.size() < max_cached_routes) routes_.emplace_back();
  routes_.back().swap(evicted);
  std::rotate(routes_.begin(), routes_.end() - 1, routes_.end());
  return route;
}

void Program::advance(std::shared_ptr<const Route>& route, std::span<const Tensor> inputs,
                      Workspace& workspace) const {
  const auto takes_inputs = [&](const Route& other) {
    return std::ranges::equal(other.input_shapes, inputs, {}, {}, &Tensor::shape);
  };
  if (!route || !takes_inputs(*route)) route = find_route(takes_inputs);
  if (!route) {
    Route start;
    for (const Tensor& input : inputs) start.input_shapes.push_back(input.shape());
    route = add_route(std::move(start), &workspace);
    return;
  }
  for (size_t index = 0; index < route->answers.size(); ++index) {
    const Stage& stage = *route->stages[index];
    const std::byte* answer = workspace.answer(stage);
    if (route->answered(index, answer)) continue;
    std::shared_ptr<const Route> sibling = find_route([&](const Route& other) {
      return index < other.answers.size() && other.stages[index].get() == &stage &&
             other.answered(index, answer);
    });
    if (!sibling) {
      route = add_route(route->fork(index, copy_answer(stage, answer)), &workspace);
      return;
    }
    route = std::move(sibling);
  }
}

PlanSummary Program::summarize(std::span<const Shape> shapes) const try {
  check_input_count(shapes.size());
  Route start{{shapes.begin(), shapes.end()}};
  for (const Tensor& state : initial_state_) start.input_shapes.push_back(state.shape());
  const std::shared_ptr<const Route> route =
      find_route([&](const Route& other) { return other.input_shapes == start.input_shapes; });
  PlanSummary summary = (route ? route : add_route(std::move(start), nullptr))->summary();
  summary.outputs.resize(outputs_.size());
  for (PlannedNode& node : summary.nodes)
    std::erase_if(node.model_outputs, [&](size_t index) { return index >= outputs_.size(); });
  return summary;
} catch (const Undecidable&) {
  fail(
      "this model's plan depends on the values of its inputs, so it has none until it has run with "
      "these shapes");
}

}  // namespace ulna
