// How a trace asks for values that only a run can give.
#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "ulna/builder.h"

namespace ulna {

/// Thrown for a value that no run can give: one that changes from pass to pass of the loop being
/// traced, or any at all while there are no inputs. It is not an Error, as the model is sound.
class Undecidable : public std::exception {
 public:
  const char* what() const noexcept override { return "the value cannot be known yet"; }
};

/// Answers Builder::known for values that are not constants.
class Tracer {
 public:
  using Lister = std::function<void(std::vector<Value>&)>;

  virtual ~Tracer() = default;
  virtual Tensor decide(Value value) = 0;

 protected:
  /// What the importer says that it will still read.
  std::vector<Value> later_reads() const {
    std::vector<Value> values;
    for (const Lister& list : listers_) list(values);
    return values;
  }

 private:
  friend class LaterReads;
  std::vector<Lister> listers_;
};

/// While this lives, a cut calls `list` to append the values that its owner will still read, and
/// the stage before keeps them. A value that goes unlisted costs time only: it is computed again.
class LaterReads {
 public:
  LaterReads(const Builder& builder, Tracer::Lister list) : tracer_(builder.tracer()) {
    if (tracer_ != nullptr) tracer_->listers_.push_back(std::move(list));
  }
  LaterReads(const LaterReads&) = delete;
  LaterReads& operator=(const LaterReads&) = delete;
  ~LaterReads() {
    if (tracer_ != nullptr) tracer_->listers_.pop_back();
  }

 private:
  Tracer* tracer_;
};

}  // namespace ulna
