#include "ulna/model.h"

#include <mutex>

#include "core/text.h"
#include "runtime/program.h"

namespace ulna {

/// The sessions behind Model::run: as many as there have been callers at once.
struct Model::IdleSessions {
  Session take(const Model& model) {
    const std::scoped_lock lock(mutex);
    if (sessions.empty()) return model.session();
    Session session = std::move(sessions.back());
    sessions.pop_back();
    return session;
  }

  void give_back(Session session) {
    const std::scoped_lock lock(mutex);
    sessions.push_back(std::move(session));
  }

  std::mutex mutex;
  std::vector<Session> sessions;
  std::optional<Session> stateful;  ///< Takes their place if the model has state.
};

Model::Model(std::shared_ptr<const Program> program)
    : program_(std::move(program)), idle_(std::make_shared<IdleSessions>()) {
  if (!program_->initial_state().empty()) idle_->stateful = session();
}

std::span<const TensorInfo> Model::inputs() const { return program_->inputs(); }
std::span<const TensorInfo> Model::outputs() const { return program_->outputs(); }
const Options& Model::options() const { return program_->options(); }
Session Model::session() const { return Session(program_); }

std::vector<Tensor> Model::run(std::span<const Tensor> inputs) const {
  if (idle_->stateful) return idle_->stateful->run(inputs);
  Session session = idle_->take(*this);
  std::vector<Tensor> outputs = session.run(inputs);
  idle_->give_back(std::move(session));
  return outputs;
}

std::shared_ptr<const Backend> Model::backend(std::string_view name) const {
  const std::span<const NamedBackend> chosen = program_->backends();
  const auto found = std::ranges::find(chosen, name, &NamedBackend::name);
  require(found != chosen.end(), "the model was not loaded with the backend {:?}", name);
  return found->backend;
}

void Model::reset() const {
  if (idle_->stateful) idle_->stateful->reset();
}

PlanSummary Model::plan(std::span<const Shape> input_shapes) const {
  return program_->summarize(input_shapes);
}

}  // namespace ulna
