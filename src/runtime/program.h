#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/memory.h"
#include "graph/source.h"
#include "runtime/stage.h"
#include "ulna/model.h"

namespace ulna {

/// Gives each tensor a unique name and a default shape. `kind` names those that have none.
std::vector<TensorInfo> completed(std::vector<TensorInfo> tensors, std::string_view kind);

/// Throws Error unless the input takes that shape.
void check_shape(const TensorInfo& input, const Shape& given);

/// What a Model's copies and sessions share: the source, and the routes of recent runs.
class Program {
 public:
  /// Plans for the default shapes, so that a faulty model of fixed shapes is refused here.
  Program(std::unique_ptr<Source> source, std::vector<NamedBackend> backends, Options options,
          SharedBytes file = {});

  std::span<const TensorInfo> inputs() const {
    return std::span(inputs_).first(inputs_.size() - initial_state_.size());
  }
  std::span<const TensorInfo> outputs() const { return outputs_; }
  /// Routes take the state after the inputs, and give its next values after the outputs.
  std::span<const Tensor> initial_state() const { return initial_state_; }
  const Options& options() const { return options_; }
  std::span<const NamedBackend> backends() const { return backends_; }
  std::span<const std::byte> file() const { return file_.bytes; }

  /// Throws Error unless the model takes so many inputs, of these dtypes.
  void check_inputs(std::span<const Tensor> inputs) const;

  /// Makes `route` the one for these inputs, and runs all its stages but the last in `workspace`.
  /// If the route is right already, that takes no lock. Throws Error for shapes that do not fit.
  void advance(std::shared_ptr<const Route>& route, std::span<const Tensor> inputs,
               Workspace& workspace) const;

  PlanSummary summarize(std::span<const Shape> shapes) const;

 private:
  void check_input_count(size_t count) const;
  void add_state(StateTensor state);
  void check_next_state(const Route& route) const;
  void describe_outputs();
  /// The most recently used route that `matches`, or null.
  template <class Predicate>
  std::shared_ptr<const Route> find_route(const Predicate& matches) const;
  std::shared_ptr<const Route> add_route(Route start, Workspace* workspace) const;

  SharedBytes file_;
  std::unique_ptr<Source> source_;
  std::vector<NamedBackend> backends_;
  Options options_;
  std::vector<TensorInfo> inputs_;  // The state follows the model's own.
  std::vector<TensorInfo> outputs_;
  std::vector<Tensor> initial_state_;

  mutable std::atomic<bool> hints_checked_ = false;  // Against the first route.
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Route>> routes_;  // The most recently used is first.
};

}  // namespace ulna
