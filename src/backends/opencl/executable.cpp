#include "backends/opencl/executable.h"

#include <map>
#include <utility>

#include "backends/opencl/transfer.h"
#include "core/integers.h"
#include "core/text.h"

namespace ulna::opencl {
namespace {

/// A schedule, with a place in an arena for each buffer that is not a constant or a port.
struct Placed {
  Placed(Schedule lowered, size_t alignment)
      : schedule(std::move(lowered)), ports(schedule.inputs) {
    ports.insert(ports.end(), schedule.outputs.begin(), schedule.outputs.end());
    for (const Schedule::Check& check : schedule.checks) ports.push_back(check.buffer);

    std::map<int, Block> lives;
    for (int step = 0; const Launch& launch : schedule.launches) {
      for (const Argument& argument : launch.arguments) {
        if (argument.buffer < 0 || schedule.buffers[argument.buffer].constant) continue;
        const size_t bytes = round_up(schedule.buffers[argument.buffer].bytes, alignment);
        lives.try_emplace(argument.buffer, Block{bytes, step}).first->second.last = step;
      }
      ++step;
    }
    for (const int port : ports) lives.erase(port);
    std::vector<Block> blocks;
    for (const auto& [buffer, block] : lives) {
      residents.push_back(buffer);
      blocks.push_back(block);
    }
    // Each offset is a sum of sizes, and so as aligned as they are.
    arena = plan_arena(blocks);
  }

  Schedule schedule;
  std::vector<int> ports;      // The inputs, the outputs, and the faults.
  std::vector<int> residents;  // The buffer at each of the arena's offsets.
  ArenaLayout arena;
};

/// Waits for a queue even when an error ends a run early, since commands hold callers' addresses.
class Drain {
 public:
  Drain(const Api& api, const Queue& queue) : api_(api), queue_(queue.get()) {}
  Drain(const Drain&) = delete;
  Drain& operator=(const Drain&) = delete;
  ~Drain() {
    if (queue_) api_.finish(queue_);
  }

  void finish() { check(api_.finish(std::exchange(queue_, nullptr)), "finish a run"); }

 private:
  const Api& api_;
  cl_command_queue queue_;
};

/// A schedule's kernel objects and memory in one session.
class Runner {
 public:
  Runner(const Target& target, const Placed& placed, Queue queue, Memory arena)
      : target_(target),
        api_(target.device.api()),
        placed_(placed),
        schedule_(placed.schedule),
        queue_(std::move(queue)),
        arena_(std::move(arena)),
        transfers_(placed.ports.size()),
        faults_(schedule_.checks.size()) {
    for (const Buffer& buffer : schedule_.buffers) memory_.push_back(buffer.constant);
    for (size_t block = 0; const int buffer : placed.residents) {
      memory_[buffer] = target.device.slice(arena_, placed.arena.offsets[block++],
                                            schedule_.buffers[buffer].bytes);
    }
    for (const Launch& launch : schedule_.launches) commands_.emplace_back(api_, launch);
  }

  void run(const Buffers& buffers) {
    bind_ports(buffers);
    Drain drain(api_, queue_);
    for_each_transfer(buffers,
                      [](Transfer& port, const void* from, void*) { port.hand_over(from); });
    const Profiler::Clock::time_point start = Profiler::Clock::now();
    std::vector<Handle<cl_event>> events;
    for (size_t index = 0; index < commands_.size(); ++index) {
      cl_event event = nullptr;
      commands_[index].enqueue(queue_, schedule_.launches[index].group,
                               buffers.profiler ? &event : nullptr);
      if (event) events.emplace_back(event, api_.release_event);
    }
    for_each_transfer(buffers, [](Transfer& port, const void*, void* to) { port.take_back(to); });
    drain.finish();
    for_each_transfer(buffers, [](Transfer& port, const void*, void* to) { port.deliver(to); });
    for (size_t index = 0; index < faults_.size(); ++index) {
      const Schedule::Check& check = schedule_.checks[index];
      require(faults_[index].happened == 0, "{}: the index {} is outside {}", check.node,
              faults_[index].index, check.axis);
    }
    if (buffers.profiler) record(*buffers.profiler, events, start);
  }

 private:
  static const CallersMemory* callers_memory(const Buffers& buffers, size_t port) {
    if (port >= buffers.device_ports.size()) return nullptr;
    return static_cast<const CallersMemory*>(buffers.device_ports[port]);
  }

  /// Sets the kernels' arguments, unless each port has the memory that it had in the last run.
  void bind_ports(const Buffers& buffers) {
    const size_t first_output = buffers.inputs.size();
    const size_t first_fault = first_output + buffers.outputs.size();
    for (size_t port = 0; port < transfers_.size(); ++port) {
      const int buffer = placed_.ports[port];
      const CallersMemory* callers = callers_memory(buffers, port);
      if (!callers && !transfers_[port]) {
        cl_map_flags access = port < first_output ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ;
        if (port >= first_fault) access |= CL_MAP_WRITE;
        transfers_[port] =
            std::make_unique<Transfer>(target_, queue_, schedule_.buffers[buffer].bytes, access);
      }
      const Memory& wanted = callers ? callers->memory() : transfers_[port]->memory();
      if (std::exchange(memory_[buffer], wanted) != wanted) is_bound_ = false;
    }
    if (is_bound_) return;
    for (const Command& command : commands_) command.bind(memory_);
    is_bound_ = true;
  }

  /// Calls body(transfer, address to send or null, address to fill or null).
  template <class Body>
  void for_each_transfer(const Buffers& buffers, const Body& body) {
    static constexpr IndexFault no_fault;
    size_t port = 0;
    const auto visit = [&](const void* from, void* to) {
      if (!callers_memory(buffers, port)) body(*transfers_[port], from, to);
      ++port;
    };
    for (const std::byte* input : buffers.inputs) visit(input, nullptr);
    for (std::byte* output : buffers.outputs) visit(nullptr, output);
    for (IndexFault& fault : faults_) visit(&no_fault, &fault);
  }

  /// The first launch was queued at `start`, which ties the device's clock to the host's.
  void record(Profiler& profiler, std::span<const Handle<cl_event>> events,
              Profiler::Clock::time_point start) const {
    const auto mode =
        query<cl_command_queue_properties>(api_.queue_info, queue_.get(), CL_QUEUE_PROPERTIES);
    require((mode & CL_QUEUE_PROFILING_ENABLE) != 0,
            "to profile on your own OpenCL queue, make it with CL_QUEUE_PROFILING_ENABLE");
    const auto time = [&](size_t index, cl_profiling_info moment) {
      return std::chrono::nanoseconds(
          query<cl_ulong>(api_.event_times, events[index].get(), moment));
    };
    const auto origin = start - time(0, CL_PROFILING_COMMAND_QUEUED);
    for (size_t index = 0; index < events.size(); ++index) {
      profiler.record(schedule_.launches[index].step, 0,
                      origin + time(index, CL_PROFILING_COMMAND_START),
                      origin + time(index, CL_PROFILING_COMMAND_END));
    }
  }

  const Target& target_;
  const Api& api_;
  const Placed& placed_;
  const Schedule& schedule_;
  Queue queue_;
  Memory arena_;
  std::vector<Memory> memory_;  // By buffer.
  std::vector<Command> commands_;
  std::vector<std::unique_ptr<Transfer>> transfers_;  // By port; made when first needed.
  std::vector<IndexFault> faults_;
  bool is_bound_ = false;
};

/// All the schedules that a session runs take turns in one arena.
class SessionState final : public BackendState {
 public:
  explicit SessionState(const Target& target) : target_(target), queue_(target.device.queue()) {}

  Runner& runner_for(const std::shared_ptr<const Placed>& placed) {
    if (const auto found = runners_.find(placed); found != runners_.end()) return found->second;
    std::erase_if(runners_, [](const auto& entry) { return entry.first.expired(); });
    if (placed->arena.bytes > arena_bytes_) {
      runners_.clear();
      arena_bytes_ = 0;
      arena_.reset();
      arena_ = target_.device.allocate(placed->arena.bytes);
      arena_bytes_ = placed->arena.bytes;
    }
    return runners_.try_emplace(placed, target_, *placed, queue_, arena_).first->second;
  }

 private:
  const Target& target_;
  Queue queue_;
  Memory arena_;
  size_t arena_bytes_ = 0;
  // A session may outlast a plan.
  std::map<std::weak_ptr<const Placed>, Runner, std::owner_less<>> runners_;
};

class DeviceExecutable final : public Executable {
 public:
  DeviceExecutable(const Backend& backend, std::shared_ptr<const Placed> placed)
      : backend_(backend), placed_(std::move(placed)) {}

  size_t scratch_bytes() const override { return 0; }

  void run(const Buffers& buffers) const override {
    if (placed_->schedule.launches.empty()) return;
    static_cast<SessionState&>(buffers.states->of(backend_)).runner_for(placed_).run(buffers);
  }

 private:
  const Backend& backend_;
  std::shared_ptr<const Placed> placed_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Backend& backend, const Target& target,
                                            Schedule schedule) {
  return std::make_unique<DeviceExecutable>(
      backend, std::make_shared<const Placed>(std::move(schedule), target.device.info().alignment));
}

std::unique_ptr<BackendState> make_session_state(const Target& target) {
  return std::make_unique<SessionState>(target);
}

}  // namespace ulna::opencl
