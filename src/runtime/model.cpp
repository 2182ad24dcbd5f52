#include "ulna/model.h"

#include "core/text.h"
#include "runtime/session_pool.h"

namespace ulna {

Model::Model(std::shared_ptr<const Program> program)
    : program_(std::move(program)), sessions_(std::make_shared<SessionPool>(program_)) {}

std::span<const TensorInfo> Model::inputs() const { return program_->inputs(); }
std::span<const TensorInfo> Model::outputs() const { return program_->outputs(); }
const Options& Model::options() const { return program_->options(); }
std::span<const std::byte> Model::file() const { return program_->file(); }
Session Model::session() const { return Session(program_); }

std::vector<Tensor> Model::run(std::span<const Tensor> inputs, const RunOptions& options) const {
  return SessionPool::Loan(*sessions_).session().run(inputs, options);
}

std::shared_ptr<const Backend> Model::backend(std::string_view name) const {
  const std::span<const NamedBackend> chosen = program_->backends();
  const auto found = std::ranges::find(chosen, name, &NamedBackend::name);
  require(found != chosen.end(), "the model was not loaded with the backend {:?}", name);
  return found->backend;
}

void Model::reset() const {
  if (SessionState* session = sessions_->stateful()) session->reset();
}

PlanSummary Model::plan(std::span<const Shape> input_shapes) const {
  return program_->summarize(input_shapes);
}

}  // namespace ulna
