#include <algorithm>
#include <atomic>

#include "core/memory.h"
#include "core/text.h"
#include "runtime/program.h"
#include "ulna/model.h"

namespace ulna {
namespace {

/// Turns two threads in one session into an error.
class Occupancy {
 public:
  explicit Occupancy(std::atomic<bool>& occupied) : occupied_(occupied) {
    require(!occupied.exchange(true, std::memory_order_acquire),
            "another thread is using this session; give each thread a session of its own");
  }
  Occupancy(const Occupancy&) = delete;
  Occupancy& operator=(const Occupancy&) = delete;
  ~Occupancy() { occupied_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& occupied_;
};

}  // namespace

struct Session::State {
  /// Makes `plan` the one for these inputs, with an arena to match.
  void prepare(std::span<const Tensor> inputs) {
    program->check_input_count(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) program->check_input_dtype(i, inputs[i].dtype());
    if (plan &&
        std::ranges::equal(plan->input_types(), inputs, {}, &TensorType::shape, &Tensor::shape)) {
      return;
    }
    std::vector<Shape> shapes;
    shapes.reserve(inputs.size());
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
    std::shared_ptr<const Plan> next = program->plan_for(shapes);
    if (!arena || next->arena_bytes() > arena_bytes) {
      release_memory();
      arena = allocate(next->arena_bytes());
      arena_bytes = next->arena_bytes();
    }
    plan = std::move(next);
  }

  void release_memory() {
    plan.reset();
    arena.reset();
  }

  std::shared_ptr<const Program> program;
  std::shared_ptr<const Plan> plan;
  std::shared_ptr<std::byte> arena;
  size_t arena_bytes = 0;
  std::vector<const std::byte*> input_addresses;
  std::vector<std::byte*> output_addresses;
  std::atomic<bool> occupied = false;
};

Session::Session(std::shared_ptr<const Program> program) : state_(std::make_unique<State>()) {
  state_->input_addresses.resize(program->inputs().size());
  state_->output_addresses.resize(program->outputs().size());
  state_->program = std::move(program);
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(std::span<const Tensor> inputs, Profiler* profiler) {
  State& state = *state_;
  const Occupancy occupancy(state.occupied);
  state.prepare(inputs);
  const std::span<const TensorType> types = state.plan->output_types();
  std::vector<Tensor> outputs(types.begin(), types.end());
  for (size_t i = 0; i < inputs.size(); ++i) state.input_addresses[i] = inputs[i].bytes();
  for (size_t i = 0; i < outputs.size(); ++i) state.output_addresses[i] = outputs[i].bytes();
  state.plan->run({state.input_addresses, state.output_addresses, state.arena.get(), profiler});
  return outputs;
}

void Session::reset() {
  const Occupancy occupancy(state_->occupied);
  state_->release_memory();
}

}  // namespace ulna
