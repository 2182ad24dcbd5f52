// A model whose shapes or branches depend on data runs in stages. Each but the last ends in a
// question: a value that the trace had to know to go on. Most models are a single stage.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/arena.h"
#include "runtime/plan.h"

namespace ulna {

/// Tensors pass between stages in numbered slots: first the model's inputs, then what each stage
/// keeps. The last stage keeps nothing, and its plan gives the model's outputs.
struct Stage {
  struct Question {
    Value value;  ///< In the traced graph.
    TensorType type;
    size_t slot = 0;
  };

  std::optional<Plan> plan;   ///< None if the question's value is in a slot already.
  std::vector<size_t> reads;  ///< The slot of each of the plan's inputs.
  std::vector<Value> keeps;   ///< What the plan's outputs are in the traced graph.
  std::optional<Question> question;
};

Tensor copy_of(TensorView view);
/// Keeps the answer to a stage's question beyond the run that gave its bytes.
Tensor copy_answer(const Stage& stage, const std::byte* bytes);

/// The stages for one set of input shapes and answers. Routes share the stages before the first
/// answer in which they differ, so together they form a tree.
struct Route {
  std::vector<Shape> input_shapes;
  std::vector<std::shared_ptr<const Stage>> stages;
  std::vector<Tensor> answers;  ///< To each stage's question.

  /// Whether the answer to the question of stage `index` has these bytes.
  bool answered(size_t index, const std::byte* bytes) const;
  /// The start of a route that gives the question of stage `index` another answer.
  Route fork(size_t index, Tensor answer) const;
  PlanSummary summary() const;
};

/// The memory in which one session runs stages. It grows to the largest need, and is then reused.
class Workspace {
 public:
  /// The options, which say where memory comes from, must outlive it.
  explicit Workspace(const Options& options) : options_(&options) {}

  /// Starts a run. The arguments must outlive it.
  void begin(std::span<const Tensor> inputs, const RunOptions& options);
  /// Runs a stage with a question, and returns the answer's bytes, which last to the run's end.
  const std::byte* answer(const Stage& stage);
  /// Runs the last stage into `outputs`, but for its last results, which go to `state`.
  void finish(const Stage& stage, std::span<Tensor> outputs, std::span<Tensor> state);

 private:
  void run(const Stage& stage);

  const Options* options_;
  BackendStates states_;
  GrowingBuffer arena_;
  std::vector<GrowingBuffer> kept_;  // These two are by slot.
  std::vector<const std::byte*> slots_;
  std::vector<const std::byte*> inputs_;  // These three are the current plan's.
  std::vector<std::byte*> outputs_;
  Buffers buffers_;
};

}  // namespace ulna
