#include <algorithm>
#include <atomic>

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
            "another thread is using this session, or this model and its state; give each thread a "
            "session of its own");
  }
  Occupancy(const Occupancy&) = delete;
  Occupancy& operator=(const Occupancy&) = delete;
  ~Occupancy() { occupied_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& occupied_;
};

}  // namespace

struct Session::State {
  /// Returns the model's own outputs, and leaves the next state in `next`.
  std::vector<Tensor> run(std::span<const Tensor> all_inputs, Profiler* profiler) {
    workspace.begin(all_inputs, profiler);
    program->advance(route, all_inputs, workspace);
    return workspace.finish(*route->stages.back(), next);
  }

  std::vector<Tensor> run_with_state(std::span<const Tensor> inputs, Profiler* profiler) {
    if (arguments.empty()) start(inputs);
    std::ranges::copy(inputs, arguments.begin());
    std::vector<Tensor> outputs = run(arguments, profiler);
    std::swap_ranges(next.rbegin(), next.rend(), arguments.rbegin());
    return outputs;
  }

  void start(std::span<const Tensor> inputs) {
    std::vector<Tensor> fresh(inputs.begin(), inputs.end());
    next.clear();
    for (const Tensor& initial : program->initial_state()) {
      fresh.push_back(copy_of(initial.view()));
      next.emplace_back(initial.type());
    }
    arguments = std::move(fresh);
  }

  std::shared_ptr<const Program> program;
  std::shared_ptr<const Route> route;  // That of the latest run, which the next is likely to take.
  Workspace workspace;
  std::vector<Tensor> arguments;  // The inputs, and then the state. Empty until the first run.
  std::vector<Tensor> next;       // It changes places with the state once a run has succeeded.
  std::atomic<bool> occupied = false;
};

Session::Session(std::shared_ptr<const Program> program) : state_(std::make_unique<State>()) {
  state_->program = std::move(program);
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(std::span<const Tensor> inputs, Profiler* profiler) {
  State& state = *state_;
  const Occupancy occupancy(state.occupied);
  state.program->check_inputs(inputs);
  return state.program->initial_state().empty() ? state.run(inputs, profiler)
                                                : state.run_with_state(inputs, profiler);
}

void Session::reset() {
  const Occupancy occupancy(state_->occupied);
  state_->route.reset();
  state_->workspace = {};
  state_->arguments.clear();
  state_->next.clear();
}

}  // namespace ulna
