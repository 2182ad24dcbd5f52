#include "runtime/arena.h"

#include <atomic>

#include "core/fork.h"
#include "core/memory.h"
#include "core/text.h"

namespace ulna {
namespace {

std::shared_ptr<std::byte> allocate_with(const Allocator& allocator, size_t bytes) {
  std::shared_ptr<std::byte> memory = allocator(std::max<size_t>(bytes, 1));
  require(memory != nullptr, "out of memory: the allocator refused {} bytes", bytes);
  const size_t excess = reinterpret_cast<uintptr_t>(memory.get()) % buffer_alignment;
  require(excess == 0, "the allocator must align memory to {} bytes, but an address is off by {}",
          buffer_alignment, excess);
  return memory;
}

/// A thread of one process. No thread has the number zero.
struct alignas(8) Holder {
  uint32_t generation;
  uint32_t thread;
};

Holder this_holder() {
  static constinit std::atomic<uint32_t> threads = 0;
  thread_local const uint32_t thread = ++threads;
  return {fork_generation(), thread};
}

}  // namespace

Tensor allocate_tensor(const TensorType& type, const Allocator& allocator) {
  if (!allocator) return Tensor(type);
  const std::shared_ptr<std::byte> memory = allocate_with(allocator, type.bytes());
  return {type, memory.get(), memory};
}

void GrowingBuffer::grow(size_t bytes, const Allocator& allocator) {
  bytes_ = 0;
  memory_.reset();
  memory_ = allocator ? allocate_with(allocator, bytes) : allocate_resident(bytes);
  bytes_ = bytes;
}

struct Arena::State {
  Allocator allocator;
  GrowingBuffer buffer;
  std::atomic<size_t> bytes = 0;  // The buffer's, for those whose turn it is not.
  std::atomic<Holder> holder{Holder{}};
};

Arena::Arena(Allocator allocator) : state_(std::make_shared<State>()) {
  state_->allocator = std::move(allocator);
}

size_t Arena::bytes() const { return state_->bytes; }

// A mutex would stay locked in a forked child. Here, the turn of an ancestor's thread is void.
ArenaTurn::ArenaTurn(const Arena& arena) : arena_(*arena.state_) {
  const Holder self = this_holder();
  for (Holder seen{}; !arena_.holder.compare_exchange_weak(seen, self);) {
    if (seen.thread == 0 || seen.generation != self.generation) continue;
    require(seen.thread != self.thread,
            "a model was run from within a run that holds its arena; give it another arena");
    arena_.holder.wait(seen);
    seen = {};
  }
}

ArenaTurn::~ArenaTurn() {
  arena_.holder.store({});
  arena_.holder.notify_all();
}

std::byte* ArenaTurn::at_least(size_t bytes) const {
  const ForkDelay delay;
  std::byte* memory = arena_.buffer.at_least(bytes, arena_.allocator);
  arena_.bytes.store(arena_.buffer.bytes(), std::memory_order_relaxed);
  return memory;
}

}  // namespace ulna
