#include "runtime/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <new>
#include <system_error>

#include "runtime/cpu_quota.h"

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

/// Signals are the application's, but for those of a fault: blocked, they would skip its handler.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

constinit thread_local bool holds_claim = false;

class Pool {
 public:
  void add_claims(int count) { claims_.fetch_add(count, std::memory_order_relaxed); }

  /// Returns false, having done nothing, if another job holds the pool or other runs fill the CPUs.
  bool try_run(int count, int threads, Task task, const void* context) {
    threads = fair_share(threads);
    if (threads < 2 || busy_.exchange(true, std::memory_order_acquire)) return false;
    start_workers(threads - 1);
    task_ = task;
    context_ = context;
    count_ = count;
    unfinished_.store(count - 1, std::memory_order_relaxed);
    offer_.store({.unclaimed = count - 1, .threads = threads});
    for (int thread = 1; thread < threads; ++thread) {
      if (asleep_[thread].load() != 0 && asleep_[thread].exchange(0) != 0) {
        asleep_[thread].notify_one();
      }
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

  /// How many threads a job may have, once each other run has a CPU.
  int fair_share(int wanted) {
    const int claims = claims_.load(std::memory_order_relaxed);
    const int others = claims > 0 && holds_claim ? claims - 1 : claims;
    if (others == 0) return wanted;
    if (cpus_.load(std::memory_order_relaxed) == 0) cpus_ = available_cpus();
    return std::min(wanted, std::max(wanted, cpus_.load(std::memory_order_relaxed)) - others);
  }

  void start_workers(int wanted) {
    try {
      for (; workers_ < wanted; ++workers_) {
        const SignalsBlocked blocked;  // The thread inherits the mask.
        start_thread("ulna-worker", [this, thread = workers_ + 1] { serve(thread); }).detach();
      }
    } catch (const std::system_error&) {
      workers_ = max_threads;  // The system allows no more; those that exist do the work.
    }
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
    const auto offered = [&] { return offer_.load().open_to(thread); };
    while (true) {
      if (spin_until(offered)) {
        work(thread);
        continue;
      }
      asleep_[thread].store(1);
      if (!offered()) asleep_[thread].wait(1);
      asleep_[thread].store(0);
    }
  }

  alignas(64) std::atomic<Offer> offer_{Offer{0, 0}};
  std::atomic<int> unfinished_ = 0;
  Task task_ = nullptr;
  const void* context_ = nullptr;
  int count_ = 0;

  alignas(64) std::atomic<bool> busy_ = false;
  int workers_ = 0;
  std::atomic<int> claims_ = 0;
  std::atomic<int> cpus_ = 0;  // Zero until two runs first meet.

  alignas(64) std::array<std::atomic<int>, max_threads> asleep_{};  // By thread.
};

/// Has a trivial destructor, so workers may outlive `main`.
constinit Pool pool;

[[maybe_unused]] const int on_fork = pthread_atfork(nullptr, nullptr, [] {
  new (&pool) Pool;
  pool.add_claims(holds_claim ? 1 : 0);
});

}  // namespace

int available_cpus() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int count =
      known ? CPU_COUNT(&allowed) : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(std::min(count, cpu_quota("/").value_or(count)), 1, max_threads);
}

std::thread start_thread(const char* name, std::function<void()> work) {
  return std::thread([name, work = std::move(work)] {
    pthread_setname_np(pthread_self(), name);
    work();
  });
}

bool CpuClaim::claim() {
  if (holds_claim) return false;
  pool.add_claims(1);
  return holds_claim = true;
}

void CpuClaim::release() {
  holds_claim = false;
  pool.add_claims(-1);
}

void run_tasks(int count, int threads, Task task, const void* context) {
  if (count > 1 && pool.try_run(count, std::min(threads, count), task, context)) return;
  for (int index = 0; index < count; ++index) task(context, index, 0);
}

}  // namespace ulna
