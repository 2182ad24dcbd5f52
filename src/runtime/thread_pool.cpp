#include "runtime/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <new>
#include <system_error>
#include <thread>

namespace ulna {
namespace {

/// Long enough to bridge a single-threaded layer, and short enough that an idle model costs
/// nothing.
constexpr std::chrono::microseconds spin_time{300};

/// Spins until `ready` or until `spin_time` is up, and says which.
template <class Condition>
bool spin_until(const Condition& ready) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point deadline{};;) {
    for (int attempt = 0; attempt < 64; ++attempt) {
      if (ready()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#else
      asm volatile("yield");
#endif
    }
    const Clock::time_point now = Clock::now();
    if (deadline == Clock::time_point{}) deadline = now + spin_time;
    if (now > deadline) return false;
  }
}

class Pool {
 public:
  /// Returns false, having done nothing, if another job holds the pool.
  bool try_run(int count, int threads, Task task, const void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    start_workers(threads - 1);
    task_ = task;
    context_ = context;
    count_ = count;
    unfinished_.store(count - 1, std::memory_order_relaxed);
    offer_.store({.unclaimed = count - 1, .threads = threads});
    if (sleepers_.load() > 0) {
      wake_ups_.fetch_add(1);
      wake_ups_.notify_all();
    }
    task(context, 0, 0);
    work(0);
    const auto finished = [&] { return unfinished_.load(std::memory_order_acquire) == 0; };
    while (!spin_until(finished)) std::this_thread::yield();
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  /// Claiming a task is one exchange of this word. The job cannot end before its claimed tasks do,
  /// so a thread reads the job only after a claim, and the caller never waits for a sleeping
  /// worker.
  struct alignas(8) Offer {
    int32_t unclaimed;
    int32_t threads;

    bool open_to(int thread) const { return unclaimed > 0 && thread < threads; }
  };

  void start_workers(int wanted) {
    if (workers_ >= wanted) return;
    sigset_t all;  // Signals are the application's, so workers take none.
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (; workers_ < wanted; ++workers_) std::thread(&Pool::serve, this, workers_ + 1).detach();
    } catch (const std::system_error&) {
      workers_ = max_threads;  // The system allows no more; those that exist do the work.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void work(int thread) {
    for (Offer offer = offer_.load(); offer.open_to(thread);) {
      if (!offer_.compare_exchange_weak(offer, {offer.unclaimed - 1, offer.threads})) continue;
      task_(context_, count_ - offer.unclaimed, thread);
      unfinished_.fetch_sub(1, std::memory_order_release);
      offer = offer_.load();
    }
  }

  [[noreturn]] void serve(int thread) {
    pthread_setname_np(pthread_self(), "ulna-worker");
    const auto offered = [&] { return offer_.load().open_to(thread); };
    while (true) {
      if (spin_until(offered)) {
        work(thread);
        continue;
      }
      sleepers_.fetch_add(1);
      const int seen = wake_ups_.load();
      if (!offered()) wake_ups_.wait(seen);
      sleepers_.fetch_sub(1);
    }
  }

  alignas(64) std::atomic<Offer> offer_{Offer{0, 0}};
  std::atomic<int> unfinished_ = 0;
  Task task_ = nullptr;
  const void* context_ = nullptr;
  int count_ = 0;

  alignas(64) std::atomic<bool> busy_ = false;
  int workers_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<int> wake_ups_ = 0;
};

/// Has a trivial destructor, so workers may outlive `main`.
constinit Pool pool;

}  // namespace

int available_cpus() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int count =
      known ? CPU_COUNT(&allowed) : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(count, 1, max_threads);
}

void run_tasks(int count, int threads, Task task, const void* context) {
  if (count > 1 && threads > 1) {
    [[maybe_unused]] static const int on_fork =
        pthread_atfork(nullptr, nullptr, [] { new (&pool) Pool; });
    if (pool.try_run(count, std::min(threads, count), task, context)) return;
  }
  for (int index = 0; index < count; ++index) task(context, index, 0);
}

}  // namespace ulna
