#include "runtime/stage.h"

#include <algorithm>

#include "core/memory.h"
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

std::byte* Workspace::Buffer::at_least(size_t bytes) {
  if (!memory_ || bytes > bytes_) {
    memory_.reset();
    memory_ = allocate_resident(bytes);
    bytes_ = bytes;
  }
  return memory_.get();
}

void Workspace::begin(std::span<const Tensor> inputs, Profiler* profiler) {
  slots_.clear();
  for (const Tensor& input : inputs) slots_.push_back(input.bytes());
  profiler_ = profiler;
}

const std::byte* Workspace::answer(const Stage& stage) {
  if (stage.plan) {
    kept_.resize(std::max(kept_.size(), slots_.size() + stage.keeps.size()));
    outputs_.clear();
    for (const TensorType& type : stage.plan->output_types()) {
      outputs_.push_back(kept_[slots_.size()].at_least(type.bytes()));
      slots_.push_back(outputs_.back());
    }
    run(stage);
  }
  const std::byte* bytes = slots_[stage.question.value().slot];
  download_if_imported(bytes, states_);
  return bytes;
}

std::vector<Tensor> Workspace::finish(const Stage& stage, std::span<Tensor> state) {
  const std::span<const TensorType> types = stage.plan.value().output_types();
  std::vector<Tensor> outputs(types.begin(), types.end() - std::ssize(state));
  outputs_.clear();
  for (Tensor& output : outputs) outputs_.push_back(output.bytes());
  for (Tensor& next : state) {
    const TensorType& type = types[outputs_.size()];
    if (next.shape() != type.shape) next = Tensor(type);
    outputs_.push_back(next.bytes());
  }
  run(stage);
  return outputs;
}

void Workspace::run(const Stage& stage) {
  const Plan& plan = stage.plan.value();
  inputs_.clear();
  for (const size_t slot : stage.reads) inputs_.push_back(slots_[slot]);
  plan.run({inputs_, outputs_, arena_.at_least(plan.arena_bytes()), profiler_, &states_});
}

}  // namespace ulna
