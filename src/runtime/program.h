#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "graph/source.h"
#include "runtime/plan.h"
#include "ulna/model.h"

namespace ulna {

/// What a Model's copies and sessions share: the source, and its plans for recent input shapes.
class Program {
 public:
  /// Plans for the default shapes, so that a faulty model is refused here.
  Program(std::unique_ptr<Source> source, std::vector<NamedBackend> backends, Options options);

  std::span<const TensorInfo> inputs() const { return inputs_; }
  std::span<const TensorInfo> outputs() const { return outputs_; }
  const Options& options() const { return options_; }

  /// Throw Error unless the model takes such inputs.
  void check_input_count(size_t count) const;
  void check_input_dtype(size_t index, DType dtype) const;

  /// Throws Error unless the model takes these shapes.
  std::shared_ptr<const Plan> plan_for(std::span<const Shape> shapes) const;

 private:
  std::shared_ptr<const Plan> make_plan(std::span<const Shape> shapes) const;

  std::unique_ptr<Source> source_;
  std::vector<NamedBackend> backends_;
  Options options_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;

  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Plan>> plans_;  // The most recently used is first.
};

}  // namespace ulna
