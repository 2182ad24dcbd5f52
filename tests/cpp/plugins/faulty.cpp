// The reference backend with a planted fault, for the tools to find.
//
//   origin   Spoils the result of the nodes whose origin has this text. The default is all.
//   fused    Does so only where such a node ends a graph of several.
#include "ulna/ulna.h"

namespace {

class Spoiled final : public ulna::Executable {
 public:
  Spoiled(std::unique_ptr<ulna::Executable> sound, const ulna::Graph& graph)
      : sound_(std::move(sound)), bytes_(graph.type(graph.outputs().back().value).bytes()) {}

  size_t scratch_bytes() const override { return sound_->scratch_bytes(); }
  void run(const ulna::Buffers& buffers) const override {
    sound_->run(buffers);
    std::fill_n(buffers.outputs.back(), bytes_ / 2, std::byte{1});
  }

 private:
  std::unique_ptr<ulna::Executable> sound_;
  size_t bytes_;
};

class Faulty final : public ulna::Backend {
 public:
  explicit Faulty(ulna::BackendOptions options)
      : fused_(options.contains("fused")), origin_(options["origin"]) {}

  std::string description() const override { return "has a fault\nand two lines"; }

  std::optional<std::string> refusal(const ulna::Graph& graph,
                                     const ulna::Node& node) const override {
    const auto comes_before = [&] {
      return std::any_of(&node, std::to_address(graph.nodes().end()),
                         [&](const ulna::Node& later) { return is_target(later); });
    };
    if (is_target(node) || (fused_ && comes_before())) return std::nullopt;
    return "it has no fault for this node";
  }

  std::unique_ptr<ulna::Executable> compile(const ulna::Graph& graph,
                                            const ulna::CompileOptions& options) const override {
    auto sound = reference_->compile(graph, options);
    if (!is_target(graph.nodes().back()) || (fused_ && graph.nodes().size() == 1)) return sound;
    return std::make_unique<Spoiled>(std::move(sound), graph);
  }

 private:
  bool is_target(const ulna::Node& node) const {
    return (node.label ? *node.label : "").find(origin_) != std::string::npos;
  }

  bool fused_;
  std::string origin_;
  std::shared_ptr<const ulna::Backend> reference_ = ulna::make_backend("reference").backend;
};

std::unique_ptr<ulna::Backend> make(const ulna::BackendOptions& options) {
  ulna::check_option_keys(options, {"origin", "fused"});
  return std::make_unique<Faulty>(options);
}

}  // namespace

ULNA_PLUGIN("faulty", make);
