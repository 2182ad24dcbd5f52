#include "runtime/submission.h"

#include "core/text.h"
#include "runtime/thread_pool.h"

namespace ulna {
namespace {

/// Call it while handling the run's exception.
void record_error(RunResult& result) {
  result.error = std::current_exception();
  const auto record = [&](RunStatus status, const char* message) {
    result.status = status;
    result.message = message;
  };
  try {
    throw;
  } catch (const TimedOut& error) {
    record(RunStatus::timed_out, error.what());
  } catch (const Cancelled& error) {
    record(RunStatus::cancelled, error.what());
  } catch (const std::exception& error) {
    record(RunStatus::failed, error.what());
  } catch (...) {
    record(RunStatus::failed, "the run threw something that is not a std::exception");
  }
}

}  // namespace

Submission::Submission(Target target, Request request)
    : lane(target.session.get()),
      priority(request.priority),
      deadline(request.deadline),
      target_(std::move(target)),
      request_(std::move(request)) {
  result_.submitted = Clock::now();
}

template <class Work>
void Submission::end_with(const Work& work) noexcept {
  if (generation_ != fork_generation() || claimed_.exchange(true)) return;
  try {
    work();
  } catch (...) {
    record_error(result_);
  }
  result_.finished = Clock::now();
  if (result_.started == Clock::time_point{}) result_.started = result_.finished;
  if (request_.on_finish) request_.on_finish(result_);
  target_ = {};
  request_ = {};
  const std::scoped_lock lock(mutex_);
  ready_ = true;
  became_ready_.notify_all();
}

void Submission::run() {
  end_with([this] {
    const CpuClaim claim;
    result_.started = Clock::now();
    result_.outputs = target_.session ? run_in(*target_.session)
                                      : run_in(SessionPool::Loan(*target_.pool).session());
  });
}

std::vector<Tensor> Submission::run_in(SessionState& session) {
  const RunOptions options{deadline, [this] { return cancelled_.load(); }, request_.profiler};
  if (request_.outputs.empty()) return session.run(request_.inputs, options);
  std::vector<Tensor> outputs;
  for (const TensorType& type : session.run_into(request_.inputs, request_.outputs, options)) {
    const Tensor& buffer = request_.outputs[outputs.size()];
    outputs.emplace_back(type, buffer.bytes(), buffer.storage());
  }
  return outputs;
}

void Submission::cancel() {
  cancelled_ = true;
  end_with([] { throw_stopped(/*timed_out=*/false); });
}

void Submission::expire() {
  end_with([] { throw_stopped(/*timed_out=*/true); });
}

const RunResult* Submission::wait(std::optional<std::chrono::nanoseconds> time) {
  const auto is_ready = [this] { return ready_.load(); };
  if (is_ready()) return &result_;
  require(generation_ == fork_generation(),
          "this run belongs to the process that this one was forked from; submit it again");
  std::unique_lock lock(mutex_);
  constexpr std::chrono::years forever(100);  // Longer times would overflow the clock.
  return became_ready_.wait_for(lock, std::min<Clock::duration>(time.value_or(forever), forever),
                                is_ready)
             ? &result_
             : nullptr;
}

Future::Future(std::shared_ptr<Submission> submission) : submission_(std::move(submission)) {}

bool Future::ready() const { return wait_for({}); }
bool Future::wait_for(std::chrono::nanoseconds time) const {
  return submission_->wait(time) != nullptr;
}
const RunResult& Future::wait() const { return *submission_->wait(std::nullopt); }
void Future::cancel() const { submission_->cancel(); }

std::vector<Tensor> Future::get() const {
  const RunResult& result = wait();
  if (result.error) std::rethrow_exception(result.error);
  return result.outputs;
}

}  // namespace ulna
