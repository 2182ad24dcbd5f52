#pragma once

#include <functional>

#include "ulna/backend.h"

namespace ulna::cli {

/// Stands in for a backend, and runs those of its nodes that a function picks, however small their
/// islands. One thread may plan with it at a time.
class FilteredBackend final : public Backend {
 public:
  FilteredBackend(std::shared_ptr<const Backend> inner, std::function<bool(const Node&)> picks)
      : inner_(std::move(inner)), picks_(std::move(picks)) {}

  /// How many graphs it has been given.
  int compiled() const { return compiled_; }

  std::string description() const override { return inner_->description(); }

  std::optional<std::string> refusal(const Graph& graph, const Node& node) const override {
    return picks_(node) ? inner_->refusal(graph, node) : "it is left out";
  }

  std::unique_ptr<Executable> compile(const Graph& graph,
                                      const CompileOptions& options) const override {
    ++compiled_;
    return inner_->compile(graph, options);
  }

 private:
  std::shared_ptr<const Backend> inner_;
  std::function<bool(const Node&)> picks_;
  mutable int compiled_ = 0;
};

}  // namespace ulna::cli
