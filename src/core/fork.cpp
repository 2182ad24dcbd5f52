#include "core/fork.h"

#include <pthread.h>

#include <atomic>
#include <thread>

namespace ulna {
namespace {

constexpr int forking = -1;

constinit std::atomic<int> delays = 0;  // Or `forking`.
constinit uint32_t generation = 0;

void before_fork() {
  for (int none = 0; !delays.compare_exchange_weak(none, forking); none = 0) {
    std::this_thread::yield();
  }
}

void after_fork() { delays.store(0); }

void in_child() {
  ++generation;
  after_fork();
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, in_child);

}  // namespace

ForkDelay::ForkDelay() {
  for (int seen = 0; !delays.compare_exchange_weak(seen, seen + 1);) {
    if (seen != forking) continue;
    std::this_thread::yield();
    seen = 0;
  }
}

ForkDelay::~ForkDelay() { delays.fetch_sub(1); }

uint32_t fork_generation() { return generation; }

}  // namespace ulna
