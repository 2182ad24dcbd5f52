// The process has one pool of worker threads, which all models share. Workers start on first use,
// spin briefly after a job and then sleep. A forked child starts its own.
#pragma once

namespace ulna {

inline constexpr int max_threads = 256;

/// How many CPUs the process may run on.
int available_cpus();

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
