#include "runtime/program.h"

#include <algorithm>
#include <unordered_set>

#include "core/text.h"
#include "graph/rewriter.h"
#include "passes/passes.h"

namespace ulna {
namespace {

constexpr size_t max_cached_plans = 32;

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

void check_shape(const TensorInfo& input, const Shape& given) {
  const auto fits = [](int64_t wanted, int64_t length) {
    return wanted == dynamic_length || wanted == length;
  };
  if (std::ranges::equal(input.shape, given, fits)) return;
  fail("input \"{}\" must have the shape {}, but it has {}", input.name,
       describe_declared(input.shape), given);
}

/// Takes the traced type, but keeps the lengths that the file marks as dynamic.
void complete(TensorInfo& output, const TensorType& traced) {
  Shape shape = traced.shape;
  if (output.shape.rank() == shape.rank()) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (output.shape[axis] == dynamic_length) shape[axis] = dynamic_length;
    }
  }
  output.dtype = traced.dtype;
  output.shape = shape;
  output.default_shape = traced.shape;
  output.quantization = traced.quantization;
}

}  // namespace

Program::Program(std::unique_ptr<Source> source, std::vector<NamedBackend> backends,
                 Options options)
    : source_(std::move(source)),
      backends_(std::move(backends)),
      options_(std::move(options)),
      inputs_(with_unique_names(source_->inputs(), "input")),
      outputs_(with_unique_names(source_->outputs(), "output")) {
  std::vector<Shape> shapes;
  shapes.reserve(inputs_.size());
  for (const TensorInfo& input : inputs_) shapes.push_back(input.default_shape);
  const std::shared_ptr<const Plan> plan = plan_for(shapes);
  for (size_t i = 0; i < outputs_.size(); ++i) complete(outputs_[i], plan->output_types()[i]);
}

void Program::check_input_count(size_t count) const {
  if (count == inputs_.size()) return;
  std::string names;
  for (const TensorInfo& input : inputs_) append_item(names, format("\"{}\"", input.name));
  fail("the model takes {} input{} ({}), but got {}", inputs_.size(),
       inputs_.size() == 1 ? "" : "s", names, count);
}

void Program::check_input_dtype(size_t index, DType dtype) const {
  const TensorInfo& input = inputs_[index];
  require(dtype == input.dtype, "input \"{}\" must be {}, but it is {}", input.name, input.dtype,
          dtype);
}

std::shared_ptr<const Plan> Program::plan_for(std::span<const Shape> shapes) const {
  check_input_count(shapes.size());
  const std::scoped_lock lock(mutex_);
  auto found = std::ranges::find_if(plans_, [&](const auto& plan) {
    return std::ranges::equal(plan->input_types(), shapes, {}, &TensorType::shape);
  });
  if (found == plans_.end()) found = plans_.insert(found, make_plan(shapes));
  std::rotate(plans_.begin(), found, found + 1);
  if (plans_.size() > max_cached_plans) plans_.pop_back();
  return plans_.front();
}

std::shared_ptr<const Plan> Program::make_plan(std::span<const Shape> shapes) const {
  Builder builder;
  std::vector<Value> arguments;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const TensorInfo& input = inputs_[index];
    check_shape(input, shapes[index]);
    arguments.push_back(
        builder.input(input.name, {input.dtype, shapes[index], input.quantization}));
  }
  const std::vector<Value> results = source_->trace(builder, arguments);
  for (size_t i = 0; i < outputs_.size(); ++i) builder.output(outputs_[i].name, results.at(i));

  Graph graph = std::move(builder).finish();
  Rewriter::prune(graph);
  if (options_.optimize) optimize(graph);
  return std::make_shared<const Plan>(std::move(graph), backends_,
                                      CompileOptions{options_.threads, options_.optimize});
}

}  // namespace ulna
