#include "cli/commands.h"
#include "cli/files/file.h"
#include "cli/graphviz.h"
#include "cli/inputs.h"
#include "cli/print.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

std::string advise_shapes(std::span<const Slot> slots) {
  std::string open;
  for (const Slot& slot : slots) {
    if (slot.varies()) append_item(open, format("'{}' {}", slot.info.name, slot.shape));
  }
  return open.empty() ? "" : format("; --shape chooses lengths for {}", open);
}

/// Where data decides the plan, it is that of a run with the inputs, if there are any.
PlanSummary plan_for(const Model& model, std::span<const Shape> shapes,
                     const std::optional<std::vector<Tensor>>& inputs) {
  try {
    return model.plan(shapes);
  } catch (const Error&) {
    if (!inputs) throw;
  }
  model.run(*inputs);
  model.reset();
  return model.plan(shapes);
}

std::vector<PlannedNode> imported_nodes(const ModelOptions& given, std::span<const Shape> shapes,
                                        const std::optional<std::vector<Tensor>>& inputs) {
  const LogMuted muted;  // This plan is not the one that the user asked about.
  const Model model =
      load(given.path,
           {.backends = {"reference"}, .optimize = false, .signature = given.engine.signature});
  std::vector<PlannedNode> nodes = plan_for(model, shapes, inputs).nodes;
  for (PlannedNode& node : nodes) node.backend = node.fallback_reason = "";
  return nodes;
}

std::string make_page(const Model& model, const std::filesystem::path& path,
                      const InspectReport& report, std::span<const Tensor> inputs) {
  constexpr int runs = 10;
  constexpr std::string_view mark = "{{report}}";
  std::optional<ProfileReport> profile;
  std::string no_profile;
  try {
    profile = profile_runs(model, inputs, runs);
  } catch (const Error& error) {
    no_profile = error.what();
  }
  std::string page =
#include "cli/page.inc"
      ;
  return page.replace(page.find(mark), mark.size(),
                      page_json(path.filename(), report, profile, no_profile));
}

}  // namespace

InspectReport inspect(const ModelOptions& model_options, const InputOptions& input_options,
                      const InspectOptions& options) {
  const Model model = load(model_options.path, model_options.engine);
  const std::vector<Slot> slots = input_slots(model, model_options.shapes);
  InspectReport report{{model.inputs().begin(), model.inputs().end()},
                       {model.outputs().begin(), model.outputs().end()},
                       options};
  std::optional<std::vector<Tensor>> inputs;
  if (!input_options.files.empty() || !options.html.empty())
    inputs = gather_inputs(slots, input_options);
  for (size_t i = 0; i < slots.size(); ++i)
    report.planned_shapes.push_back(inputs ? (*inputs)[i].shape() : slots[i].usual_shape());

  // A sound model may have no plan: its default lengths may be too small, or data may decide it.
  try {
    report.plan = plan_for(model, report.planned_shapes, inputs);
    report.imported = imported_nodes(model_options, report.planned_shapes, inputs);
  } catch (const Error& error) {
    report.no_plan = error.what() + advise_shapes(slots);
    require(options.dot.empty() && options.html.empty(), "there is no plan to draw: {}",
            report.no_plan);
  }
  for (const PlannedNode& node : report.plan.nodes) {
    ++report.nodes[node.backend][node.primitive];
    report.multiply_adds += std::min(node.multiply_adds, INT64_MAX - report.multiply_adds);
    if (!node.fallback_reason.empty()) report.fallbacks.push_back(node);
  }
  const auto save = [](const std::filesystem::path& path, const std::string& text) {
    about_file(path, [&] { write_file(path, text); });
  };
  if (!options.dot.empty())
    save(options.dot, to_graphviz(report.inputs, report.outputs, report.chosen_nodes()));
  if (!options.html.empty())
    save(options.html, make_page(model, model_options.path, report, inputs.value()));
  return report;
}

}  // namespace ulna::cli
