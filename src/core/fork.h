// A forked child has only the thread that forked, so it must inherit no lock of another's.
#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>

namespace ulna {

/// The name of any primitive that an interpreter evaluates. It needs a lock that a forking thread
/// may hold, such as Python's GIL, so it is never evaluated under a ForkDelay.
inline constexpr std::string_view interpreted_primitive = "Custom";

/// While one lives, a fork on another thread waits. They may nest.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// Locks a mutex that a forked child may need.
template <class Mutex>
class ForkSafeLock {
 public:
  explicit ForkSafeLock(Mutex& mutex) : lock_(mutex) {}

 private:
  ForkDelay delay_;
  std::scoped_lock<Mutex> lock_;
};

/// How many forks led to this process. What was stamped with another number is an ancestor's.
uint32_t fork_generation();

}  // namespace ulna
