#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/fork.h"
#include "runtime/session.h"

namespace ulna {

/// The sessions behind Model::run: as many as there have been callers at once, or just one if the
/// model has state.
class SessionPool {
 public:
  explicit SessionPool(std::shared_ptr<const Program> program)
      : program_(std::move(program)), first_(program_) {}

  /// The session that holds the model's state, or null if it has none.
  SessionState* stateful() { return program_->initial_state().empty() ? nullptr : &first_; }

  /// A session that is the caller's for as long as this lives.
  class Loan {
   public:
    explicit Loan(SessionPool& pool) : pool_(pool) {
      if (!pool.stateful() && pool.first_lent_.exchange(true, std::memory_order_acquire)) {
        spare_ = pool.take_spare();
      }
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      spare_ ? pool_.give_back(std::move(spare_))
             : pool_.first_lent_.store(false, std::memory_order_release);
    }

    SessionState& session() const { return spare_ ? *spare_ : pool_.first_; }

   private:
    SessionPool& pool_;
    std::unique_ptr<SessionState> spare_;
  };

 private:
  std::unique_ptr<SessionState> take_spare() {
    const ForkSafeLock lock(mutex_);
    if (spares_.empty()) return std::make_unique<SessionState>(program_);
    std::unique_ptr<SessionState> spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  void give_back(std::unique_ptr<SessionState> spare) {
    const ForkSafeLock lock(mutex_);
    spares_.push_back(std::move(spare));
  }

  std::shared_ptr<const Program> program_;
  SessionState first_;  // A lone caller gets it with no lock.
  std::atomic<bool> first_lent_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<SessionState>> spares_;
};

}  // namespace ulna
