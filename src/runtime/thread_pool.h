// The process has one pool of worker threads, which all models share. Workers start on first use,
// spin briefly after a job and then sleep. A forked child starts its own.
#pragma once

#include <functional>
#include <thread>

namespace ulna {

inline constexpr int max_threads = 256;

/// How many CPUs the process may use, by its affinity mask and its cgroups' quotas.
int available_cpus();

/// The thread has the caller's signal mask, as do the processes that a user's code starts from it.
std::thread start_thread(const char* name, std::function<void()> work);

/// Says that the calling thread is busy with a run, so that the jobs of other runs leave it a CPU.
/// A thread counts once, however many it holds.
class CpuClaim {
 public:
  explicit CpuClaim(bool wanted = true) : held_(wanted && claim()) {}
  CpuClaim(const CpuClaim&) = delete;
  CpuClaim& operator=(const CpuClaim&) = delete;
  ~CpuClaim() {
    if (held_) release();
  }

 private:
  static bool claim();
  static void release();

  bool held_;
};

using Task = void (*)(const void* context, int index, int thread);

void run_tasks(int count, int threads, Task task, const void* context);

/// Calls `body(index, thread)` for each index below `count`, and returns when all calls have.
/// `thread` is below `threads` and `count`, and no two calls that run at once get the same one. The
/// caller takes part, and does all the work if the pool is busy. `body` must not throw.
template <class Body>
void parallel_for(int count, int threads, const Body& body) {
  const Task task = [](const void* context, int index, int thread) {
    (*static_cast<const Body*>(context))(index, thread);
  };
  run_tasks(count, threads, task, &body);
}

}  // namespace ulna
