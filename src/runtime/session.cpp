#include "runtime/session.h"

#include <algorithm>

#include "core/text.h"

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

/// What `stop_if_due` throws.
struct Stop {
  bool timed_out;
};

struct Extent {
  explicit Extent(const Tensor& tensor)
      : begin(reinterpret_cast<uintptr_t>(tensor.bytes())), end(begin + tensor.type().bytes()) {}
  bool overlaps(const Extent& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }

  uintptr_t begin;
  uintptr_t end;
};

/// Layers write outputs while others still read the inputs, or earlier outputs.
void require_apart(const Program& program, std::span<const Tensor> inputs,
                   std::span<const Tensor> outputs) {
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Extent extent(outputs[index]);
    const auto require_clear_of = [&](std::span<const Tensor> others,
                                      std::span<const TensorInfo> infos, std::string_view kind) {
      for (size_t other = 0; other < others.size(); ++other) {
        require(!extent.overlaps(Extent(others[other])),
                "the buffer for output {:?} overlaps {} {:?}; give it memory of its own",
                program.outputs()[index].name, kind, infos[other].name);
      }
    };
    require_clear_of(inputs, program.inputs(), "input");
    require_clear_of(outputs.first(index), program.outputs(), "output");
  }
}

void require_room(const TensorInfo& output, const TensorType& type, const Tensor& buffer) {
  require(buffer.dtype() == type.dtype && buffer.type().elements() >= type.elements(),
          "output {:?} is {}{}, so its buffer needs that dtype and at least as many elements, but "
          "it is {}{}",
          output.name, type.dtype, type.shape, buffer.dtype(), buffer.shape());
}

}  // namespace

void stop_if_due(const RunOptions& options) {
  if (options.cancelled && options.cancelled()) throw Stop{.timed_out = false};
  if (options.deadline && RunOptions::Clock::now() >= *options.deadline) {
    throw Stop{.timed_out = true};
  }
}

void throw_stopped(bool timed_out) {
  if (timed_out) throw TimedOut("the run was stopped, as it passed its deadline");
  throw Cancelled("the run was cancelled");
}

SessionState::SessionState(std::shared_ptr<const Program> program)
    : program_(std::move(program)), workspace_(program_->options()) {}

template <class Provide>
void SessionState::execute(std::span<const Tensor> inputs, const RunOptions& options,
                           const Provide& provide) try {
  const Occupancy occupancy(occupied_);
  program_->check_inputs(inputs);
  const std::span<const Tensor> arguments =
      program_->initial_state().empty() ? inputs : with_state(inputs);
  workspace_.begin(arguments, options);
  program_->advance(route_, arguments, workspace_);
  const Stage& last = *route_->stages.back();
  const std::span<const TensorType> types = last.plan.value().output_types();
  workspace_.finish(last, provide(types.first(program_->outputs().size())), next_);
  std::swap_ranges(next_.rbegin(), next_.rend(), arguments_.rbegin());
} catch (const Stop& stop) {
  throw_stopped(stop.timed_out);
}

std::span<const Tensor> SessionState::with_state(std::span<const Tensor> inputs) {
  if (arguments_.empty()) {
    const Allocator& allocator = program_->options().allocator;
    std::vector<Tensor> fresh(inputs.begin(), inputs.end());
    next_.clear();
    for (const Tensor& initial : program_->initial_state()) {
      fresh.push_back(allocate_tensor(initial.type(), allocator));
      std::copy_n(initial.bytes(), initial.type().bytes(), fresh.back().bytes());
      next_.push_back(allocate_tensor(initial.type(), allocator));
    }
    arguments_ = std::move(fresh);
  }
  std::ranges::copy(inputs, arguments_.begin());
  return arguments_;
}

std::vector<Tensor> SessionState::run(std::span<const Tensor> inputs, const RunOptions& options) {
  std::vector<Tensor> outputs;
  execute(inputs, options, [&](std::span<const TensorType> types) {
    outputs.reserve(types.size());
    for (const TensorType& type : types) {
      outputs.push_back(allocate_tensor(type, program_->options().allocator));
    }
    return std::span(outputs);
  });
  return outputs;
}

std::span<const TensorType> SessionState::run_into(std::span<const Tensor> inputs,
                                                   std::span<Tensor> outputs,
                                                   const RunOptions& options) {
  std::span<const TensorType> written;
  execute(inputs, options, [&](std::span<const TensorType> types) {
    require(outputs.size() == types.size(),
            "the model needs a buffer for each of its outputs, which is {}, but got {}",
            types.size(), outputs.size());
    for (size_t i = 0; i < types.size(); ++i) {
      require_room(program_->outputs()[i], types[i], outputs[i]);
    }
    require_apart(*program_, inputs, outputs);
    written = types;
    return outputs;
  });
  return written;
}

void SessionState::reset() {
  const Occupancy occupancy(occupied_);
  route_.reset();
  workspace_ = Workspace(program_->options());
  arguments_.clear();
  next_.clear();
}

Session::Session(std::shared_ptr<const Program> program)
    : state_(std::make_shared<SessionState>(std::move(program))) {}

std::vector<Tensor> Session::run(std::span<const Tensor> inputs, const RunOptions& options) {
  return state_->run(inputs, options);
}

std::span<const TensorType> Session::run_into(std::span<const Tensor> inputs,
                                              std::span<Tensor> outputs,
                                              const RunOptions& options) {
  return state_->run_into(inputs, outputs, options);
}

void Session::reset() { state_->reset(); }

}  // namespace ulna
