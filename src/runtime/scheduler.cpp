#include "ulna/scheduler.h"

#include <set>
#include <system_error>
#include <thread>

#include "core/text.h"
#include "runtime/run_queue.h"
#include "runtime/thread_pool.h"

namespace ulna {
namespace {

/// A scheduler's threads and queue in one process. The threads share it, so that a callback may
/// drop the scheduler. No run ends, and so no code of the user's is called, under its lock.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  explicit Dispatcher(int workers) : most_workers_(workers) {}

  bool is_inherited() const { return generation_ != fork_generation(); }

  void submit(const RunQueue::Entry& entry) {
    std::unique_lock lock(mutex_);
    if (closed_) {
      lock.unlock();
      return entry->cancel();
    }
    if (idle_workers_ <= queue_.size() && workers_ < most_workers_) add_worker();
    if (entry->deadline && !has_timer_) {
      start("ulna-timer", &Dispatcher::expire_runs);
      has_timer_ = true;
    }
    queue_.push(entry);
    waiting_.insert(entry);
    if (entry->deadline && *waiting_.begin() == entry) deadline_moved_.notify_one();
    work_arrived_.notify_one();
  }

  void close() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    const std::vector entries(waiting_.begin(), waiting_.end());
    const std::vector running = running_;
    lock.unlock();
    for (const RunQueue::Entry& entry : entries) entry->cancel();
    for (const RunQueue::Entry& entry : running) entry->cancel();
    work_arrived_.notify_all();
    deadline_moved_.notify_all();
    for (std::thread& thread : threads_) {
      thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
    }
  }

 private:
  struct ByDeadline {
    bool operator()(const RunQueue::Entry& a, const RunQueue::Entry& b) const {
      constexpr auto never = Submission::Clock::time_point::max();
      return std::pair(a->deadline.value_or(never), a.get()) <
             std::pair(b->deadline.value_or(never), b.get());
    }
  };

  void start(const char* name, void (Dispatcher::*work)()) try {
    threads_.reserve(most_workers_ + 1);
    threads_.push_back(start_thread(name, [self = shared_from_this(), work] { (*self.*work)(); }));
  } catch (const std::system_error& error) {
    fail("the scheduler cannot start a thread: {}", error.what());
  }

  void add_worker() {
    start("ulna-scheduler", &Dispatcher::serve);
    ++workers_;
    ++idle_workers_;
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      work_arrived_.wait(lock, [this] { return closed_ || queue_.size() > 0; });
      if (closed_) return;
      RunQueue::Entry entry = queue_.pop();
      waiting_.erase(entry);
      running_.push_back(entry);
      --idle_workers_;
      lock.unlock();
      entry->run();
      lock.lock();
      ++idle_workers_;
      std::erase(running_, entry);
      queue_.leave(*entry);
      drop(entry, lock);
    }
  }

  /// Ends waiting runs at their deadlines, which busy workers would notice late.
  void expire_runs() {
    std::unique_lock lock(mutex_);
    while (!closed_) {
      const auto deadline = waiting_.empty() ? std::nullopt : (*waiting_.begin())->deadline;
      if (!deadline) {
        deadline_moved_.wait(lock);
      } else if (Submission::Clock::now() < *deadline) {
        deadline_moved_.wait_until(lock, *deadline);
      } else {
        RunQueue::Entry entry = std::move(waiting_.extract(waiting_.begin()).value());
        lock.unlock();
        entry->expire();
        entry.reset();
        lock.lock();
      }
    }
  }

  /// The last reference frees the outputs, which may call the user's deleter.
  static void drop(RunQueue::Entry& entry, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    entry.reset();
    lock.lock();
  }

  const uint32_t generation_ = fork_generation();
  const size_t most_workers_;

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable deadline_moved_;
  RunQueue queue_;  // A run that ended while it waited stays here, and takes no time.
  std::set<RunQueue::Entry, ByDeadline> waiting_;
  std::vector<RunQueue::Entry> running_;
  std::vector<std::thread> threads_;
  size_t workers_ = 0;
  size_t idle_workers_ = 0;
  bool has_timer_ = false;
  bool closed_ = false;
};

}  // namespace

struct Scheduler::State {
  Future submit(Submission::Target target, Request request) {
    require(request.priority <= Priority::high, "a priority is low, normal or high, but this is {}",
            static_cast<int>(request.priority));
    const auto submission = std::make_shared<Submission>(std::move(target), std::move(request));
    own_dispatcher()->submit(submission);
    return Future(submission);
  }

  /// A forked child leaves its parent's alone. If that had threads, their references keep it.
  std::shared_ptr<Dispatcher> own_dispatcher() {
    const ForkSafeLock lock(mutex);
    if (!dispatcher || dispatcher->is_inherited()) {
      dispatcher = std::make_shared<Dispatcher>(workers > 0 ? workers : available_cpus());
    }
    return dispatcher;
  }

  int workers = 0;
  std::mutex mutex;
  std::shared_ptr<Dispatcher> dispatcher;
};

Scheduler::Scheduler(int workers) : state_(std::make_unique<State>()) {
  require(workers >= 0 && workers <= max_threads,
          "workers must be from 1 to {}, or 0 for one per CPU, but it is {}", max_threads, workers);
  state_->workers = workers;
}

Scheduler::~Scheduler() {
  if (state_->dispatcher && !state_->dispatcher->is_inherited()) state_->dispatcher->close();
}

Future Scheduler::submit(const Model& model, Request request) {
  const std::shared_ptr<SessionPool>& pool = model.sessions_;
  SessionState* stateful = pool->stateful();
  return state_->submit(
      stateful ? Submission::Target{.session{pool, stateful}} : Submission::Target{.pool = pool},
      std::move(request));
}

Future Scheduler::submit(Session& session, Request request) {
  return state_->submit({.session = session.state_}, std::move(request));
}

}  // namespace ulna
