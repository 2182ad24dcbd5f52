#pragma once

#include <array>
#include <deque>
#include <memory>
#include <unordered_map>

#include "runtime/submission.h"

namespace ulna {

/// Decides which waiting run goes next. Its owner locks it.
class RunQueue {
 public:
  using Entry = std::shared_ptr<Submission>;

  void push(Entry entry) {
    if (entry->lane != nullptr) {
      const auto [lane, is_new] = lanes_.try_emplace(entry->lane);
      if (!is_new) return lane->second.push_back(std::move(entry));
    }
    admit(std::move(entry));
  }

  /// How many runs could start now.
  size_t size() const {
    return levels_[0].entries.size() + levels_[1].entries.size() + levels_[2].entries.size();
  }

  /// Takes the next run, of which there must be one. Its lane stays closed until `leave`.
  Entry pop() {
    Level* chosen = nullptr;
    for (Level& level : levels_) {
      if (level.entries.empty()) continue;
      if (chosen == nullptr || chosen->passed_over < Scheduler::patience) chosen = &level;
    }
    for (Level& level : levels_) {
      level.passed_over = &level == chosen || level.entries.empty() ? 0 : level.passed_over + 1;
    }
    Entry entry = std::move(chosen->entries.front());
    chosen->entries.pop_front();
    return entry;
  }

  /// Lets in the next run of the lane that a popped run was in.
  void leave(const Submission& ended) {
    const auto lane = lanes_.find(ended.lane);
    if (lane == lanes_.end()) return;
    if (lane->second.empty()) {
      lanes_.erase(lane);
      return;
    }
    admit(std::move(lane->second.front()));
    lane->second.pop_front();
  }

 private:
  struct Level {
    std::deque<Entry> entries;
    int passed_over = 0;
  };

  void admit(Entry entry) {
    levels_.at(static_cast<size_t>(entry->priority)).entries.push_back(std::move(entry));
  }

  std::array<Level, 3> levels_;  // By priority, from the lowest.
  /// For each lane that has a run in a level or under way, those that wait behind it.
  std::unordered_map<const SessionState*, std::deque<Entry>> lanes_;
};

}  // namespace ulna
