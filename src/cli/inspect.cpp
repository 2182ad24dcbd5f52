#include "cli/commands.h"
#include "cli/slot.h"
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

}  // namespace

InspectReport inspect(const ModelOptions& model_options) {
  const Model model = load(model_options.path, model_options.engine);
  const std::vector<Slot> slots = input_slots(model, model_options.shapes);
  InspectReport report{{model.inputs().begin(), model.inputs().end()},
                       {model.outputs().begin(), model.outputs().end()}};
  for (const Slot& slot : slots) report.planned_shapes.push_back(slot.usual_shape());

  // A sound model may have no plan: its default lengths may be too small, or data may decide it.
  PlanSummary plan;
  try {
    plan = model.plan(report.planned_shapes);
  } catch (const Error& error) {
    report.no_plan = error.what() + advise_shapes(slots);
  }
  report.arena_bytes = plan.arena_bytes;
  for (const PlannedNode& node : plan.nodes) {
    ++report.nodes[node.backend][node.primitive];
    if (!node.fallback_reason.empty()) report.fallbacks.push_back(node);
  }
  return report;
}

}  // namespace ulna::cli
