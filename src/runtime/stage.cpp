#include "runtime/stage.h"

#include <algorithm>

#include "runtime/device_memory.h"

namespace ulna {

Tensor copy_of(TensorView view) {
  Tensor copy(view.type());
  std::copy_n(view.bytes(), view.type().bytes(), copy.bytes());
  return copy;
}

Tensor copy_answer(const Stage& stage, const std::byte* bytes) {
  return copy_of({stage.question.value().type, bytes});
}

bool Route::answered(size_t index, const std::byte* bytes) const {
  const Tensor& answer = answers[index];
  return std::equal(answer.bytes(), answer.bytes() + answer.type().bytes(), bytes);
}

Route Route::fork(size_t index, Tensor answer) const {
  const auto count = static_cast<ptrdiff_t>(index + 1);
  Route start{input_shapes,
              {stages.begin(), stages.begin() + count},
              {answers.begin(), answers.begin() + count}};
  start.answers.back() = std::move(answer);
  return start;
}

PlanSummary Route::summary() const {
  PlanSummary whole;
  size_t kept_bytes = 0;
  int steps = 0;
  for (const std::shared_ptr<const Stage>& stage : stages) {
    if (!stage->plan) continue;
    PlanSummary part = stage->plan->summary();
    if (stage->question) {
      for (PlannedNode& node : part.nodes) node.model_outputs.clear();
    }
    const int start = steps;
    for (const ScratchBlock& block : part.arena_blocks) {
      whole.arena_blocks.push_back(
          {block.offset, block.bytes, start + block.first, start + block.last, block.origin});
      steps = std::max(steps, start + block.last + 1);
    }
    std::ranges::move(part.nodes, std::back_inserter(whole.nodes));
    whole.arena_bytes = std::max(whole.arena_bytes, part.arena_bytes);
    for (const TensorType& kept : whole.outputs) kept_bytes += kept.bytes();
    whole.outputs = std::move(part.outputs);
  }
  whole.arena_bytes += kept_bytes;
  return whole;
}

void Workspace::begin(std::span<const Tensor> inputs, const RunOptions& options) {
  slots_.clear();
  for (const Tensor& input : inputs) slots_.push_back(input.bytes());
  buffers_.profiler = options.profiler;
  buffers_.stoppable = options.cancelled || options.deadline ? &options : nullptr;
}

const std::byte* Workspace::answer(const Stage& stage) {
  if (stage.plan) {
    kept_.resize(std::max(kept_.size(), slots_.size() + stage.keeps.size()));
    outputs_.clear();
    for (const TensorType& type : stage.plan->output_types()) {
      outputs_.push_back(kept_[slots_.size()].at_least(type.bytes(), options_->allocator));
      slots_.push_back(outputs_.back());
    }
    run(stage);
  }
  const std::byte* bytes = slots_[stage.question.value().slot];
  download_if_imported(bytes, states_);
  return bytes;
}

void Workspace::finish(const Stage& stage, std::span<Tensor> outputs, std::span<Tensor> state) {
  const std::span<const TensorType> types = stage.plan.value().output_types();
  outputs_.clear();
  for (Tensor& output : outputs) outputs_.push_back(output.bytes());
  for (Tensor& next : state) {
    const TensorType& type = types[outputs_.size()];
    if (next.shape() != type.shape) next = allocate_tensor(type, options_->allocator);
    outputs_.push_back(next.bytes());
  }
  run(stage);
}

void Workspace::run(const Stage& stage) {
  const Plan& plan = stage.plan.value();
  inputs_.clear();
  for (const size_t slot : stage.reads) inputs_.push_back(slots_[slot]);
  buffers_.states = &states_;
  buffers_.inputs = inputs_;
  buffers_.outputs = outputs_;
  std::optional<ArenaTurn> turn;
  buffers_.scratch = options_->arena ? turn.emplace(*options_->arena).at_least(plan.arena_bytes())
                                     : arena_.at_least(plan.arena_bytes(), options_->allocator);
  plan.run(buffers_);
}

}  // namespace ulna
