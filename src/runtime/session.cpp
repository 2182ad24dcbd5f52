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
  std::shared_ptr<const Program> program;
  std::shared_ptr<const Route> route;  // That of the latest run, which the next is likely to take.
  Workspace workspace;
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
  state.workspace.begin(inputs, profiler);
  state.program->advance(state.route, inputs, state.workspace);
  return state.workspace.finish(*state.route->stages.back());
}

void Session::reset() {
  const Occupancy occupancy(state_->occupied);
  state_->route.reset();
  state_->workspace = {};
}

}  // namespace ulna
