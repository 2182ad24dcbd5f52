// Compares outputs, and where they differ looks for the cause: a node, a fusion or a pass.
#include <array>
#include <climits>
#include <cmath>
#include <unordered_map>

#include "cli/commands.h"
#include "cli/files/file.h"
#include "cli/files/npy.h"
#include "cli/files/zip.h"
#include "cli/filtered_backend.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "ulna/builder.h"
#include "ulna/ops/control.h"

namespace ulna::cli {
namespace {

using Culprit = CompareReport::Culprit;

bool is_beyond_tolerance(const Difference& difference) { return difference.beyond_tolerance > 0; }

/// Finds each output's array by its name, or by the name that numpy.savez gives its position.
std::vector<Tensor> read_expected(const std::filesystem::path& path, const Model& model,
                                  std::span<const Tensor> outputs) {
  constexpr size_t header_room = size_t{1} << 16;
  ZipReader archive(path);
  const std::vector<std::string> members = archive.names();
  std::vector<Tensor> arrays;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    const std::array candidates = {printable(name) + ".npy", format("arr_{}.npy", i)};
    const auto* member = std::ranges::find_first_of(candidates, members);
    require(member != candidates.end(), "there is no array for output '{}'", name);
    arrays.push_back(parse_npy(
        archive.read(*member, outputs[i].type().elements() * sizeof(double) + header_room)));
  }
  return arrays;
}

/// The least n in (good, bad] that `differs`, given that `bad` does and `good` does not.
template <class Predicate>
int bisect(int good, int bad, const Predicate& differs) {
  while (bad - good > 1) {
    const int middle = good + (bad - good) / 2;
    (differs(middle) ? bad : good) = middle;
  }
  return bad;
}

/// Makes each backend once, however many times the model is loaded.
Options with_backends(Options options, const std::vector<std::string>& names) {
  options.backends.clear();
  for (const std::string& name : names) {
    options.own_backends.push_back(make_backend(name, options.backend_options));
    options.backends.push_back(options.own_backends.back().name);
  }
  options.backend_options.clear();
  return options;
}

/// The node alone, with its constants, and an input for each of its other operands.
Model isolate(const NodeRun& run, const Options& options) {
  Builder builder;
  builder.set_label(run.node.label);
  std::vector<Value> operands;
  for (const Value input : run.node.inputs) {
    const Constant* constant = run.graph.constant(input);
    operands.push_back(constant
                           ? builder.constant(*constant)
                           : builder.input(std::to_string(operands.size()), run.graph.type(input)));
  }
  for (const Value result : builder.add_multiple(run.node.op, operands))
    builder.output(std::to_string(result.id), result);
  return load(std::move(builder).finish(), options);
}

class Comparison {
 public:
  Comparison(const ModelOptions& model_options, const InputOptions& input_options,
             const CompareOptions& options)
      : path_(model_options.path),
        tolerance_(options.tolerance),
        tested_(with_backends(model_options.engine, model_options.engine.backends)),
        baseline_(with_backends({.threads = tested_.threads,
                                 .optimize = false,
                                 .signature = tested_.signature,
                                 .backend_options = model_options.engine.backend_options},
                                options.against)) {
    for (const auto& entry : model_options.engine.backend_options) {
      require(std::ranges::count(tested_.backends, entry.first) +
                      std::ranges::count(baseline_.backends, entry.first) >
                  0,
              "an option names the backend {:?}, which is not among those compared", entry.first);
    }
    const Model model = load(path_, tested_);
    for (const TensorInfo& output : model.outputs()) names_.push_back(output.name);
    inputs_ = gather_inputs(input_slots(model, model_options.shapes), input_options);
    outputs_ = model.run(inputs_);
    expected_ = options.expect.empty() ? run(baseline_) : about_file(options.expect, [&] {
      std::vector<Tensor> arrays = read_expected(options.expect, model, outputs_);
      for (size_t i = 0; i < arrays.size(); ++i)
        measure_difference(names_[i], outputs_[i].view(), arrays[i].view(), tolerance_);
      return arrays;
    });
  }

  CompareReport report() const {
    CompareReport report{measure(outputs_)};
    if (std::ranges::any_of(report.outputs, is_beyond_tolerance)) report.culprit = find_culprit();
    return report;
  }

 private:
  std::vector<Tensor> run(const Options& options) const {
    return load(path_, options).run(inputs_);
  }

  std::vector<Difference> measure(std::span<const Tensor> outputs) const {
    std::vector<Difference> all;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i];
      if (output.shape() == expected_[i].shape()) {
        all.push_back(
            measure_difference(names_[i], output.view(), expected_[i].view(), tolerance_));
      } else {  // Data decides this shape.
        all.push_back({.name = names_[i],
                       .type = output.type(),
                       .expected_shape = expected_[i].shape(),
                       .beyond_tolerance = std::max<int64_t>(output.type().elements(), 1),
                       .largest = INFINITY});
      }
    }
    return all;
  }

  bool differs(const Options& options) const {
    return std::ranges::any_of(measure(run(options)), is_beyond_tolerance);
  }

  Culprit find_culprit() const {
    if (const std::optional<Culprit> node = find_node()) return *node;
    Options unfused = tested_;
    unfused.debug.observer = [](const NodeRun&) {};
    return (differs(unfused) ? find_pass(unfused) : find_fusion()).value_or(Culprit{"none"});
  }

  /// Gives the baseline each node's actual inputs, so that no drift from earlier nodes is blamed.
  std::optional<Culprit> find_node() const {
    std::unordered_map<const Node*, Model> isolated;  // A loop's nodes come many times.
    Options watched = tested_;
    watched.debug.observer = [&](const NodeRun& run) {
      if (run.node.op.is<ops::Loop>() || !ops::is_pure(run.node.op)) return;
      std::vector<Tensor> inputs;
      for (size_t i = 0; i < run.inputs.size(); ++i) {
        if (!run.graph.constant(run.node.inputs[i]))
          inputs.emplace_back(run.inputs[i].type(), run.inputs[i].bytes());
      }
      auto found = isolated.find(&run.node);
      if (found == isolated.end())
        found = isolated.emplace(&run.node, isolate(run, baseline_)).first;
      const std::vector<Tensor> expected = found->second.run(inputs);
      for (size_t i = 0; i < expected.size(); ++i) {
        const Difference difference = measure_difference(format("output {}", i), run.outputs[i],
                                                         expected[i].view(), tolerance_);
        if (is_beyond_tolerance(difference))
          throw Culprit{"node", run.node.describe(), std::string(run.backend), {}, difference};
      }
    };
    try {
      run(watched);
    } catch (const Culprit& culprit) {
      return culprit;
    }
    return std::nullopt;
  }

  /// Makes only the first n rewrites.
  std::optional<Culprit> find_pass(Options options) const {
    int asked = 0;
    int limit = 0;
    Culprit latest;
    options.debug.allow_rewrite = [&](const Rewrite& rewrite) {
      if (asked >= limit) return false;
      ++asked;
      latest = {
          "pass", rewrite.node ? rewrite.node->describe() : "", {}, std::string(rewrite.pass)};
      return true;
    };
    return search(options, asked, limit, latest);
  }

  /// Gives only the first n nodes to the tested backends, and the rest to the baseline.
  std::optional<Culprit> find_fusion() const {
    int asked = 0;
    int limit = 0;
    Culprit latest;
    const auto is_past_limit = [&](const Node& node) {
      if (asked >= limit) return true;
      ++asked;
      latest = {"fusion", node.describe()};
      return false;
    };
    Options options = tested_;
    const std::string name = "baseline " + baseline_.backends[0];
    options.backends.insert(options.backends.begin(), name);
    options.own_backends.push_back({name, std::make_shared<FilteredBackend>(
                                              baseline_.own_backends[0].backend, is_past_limit)});
    return search(options, asked, limit, latest);
  }

  /// Finds the least limit at which the outputs differ, and returns the step that it let in.
  std::optional<Culprit> search(const Options& options, int& asked, int& limit,
                                const Culprit& latest) const {
    const auto differs_at = [&](int steps) {
      asked = 0;
      limit = steps;
      return differs(options);
    };
    if (differs_at(0) || !differs_at(INT_MAX)) return std::nullopt;
    differs_at(bisect(0, asked, differs_at));
    return latest;
  }

  std::filesystem::path path_;
  Tolerance tolerance_;
  Options tested_;
  Options baseline_;
  std::vector<std::string> names_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Tensor> expected_;
};

}  // namespace

CompareReport compare(const ModelOptions& model_options, const InputOptions& input_options,
                      const CompareOptions& options) {
  return Comparison(model_options, input_options, options).report();
}

}  // namespace ulna::cli
