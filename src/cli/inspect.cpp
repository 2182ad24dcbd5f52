#include "cli/commands.h"
#include "cli/slot.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

/// The lengths that a model was saved with may be too small for it to run.
PlanSummary plan_or_ask(const Model& model, std::span<const Slot> slots,
                        std::span<const Shape> shapes) {
  try {
    return model.plan(shapes);
  } catch (const Error& error) {
    std::string open;
    for (const Slot& slot : slots) {
      if (slot.varies()) append_item(open, format("'{}' {}", slot.info.name, slot.shape));
    }
    if (open.empty()) throw;
    fail("{}; choose lengths for {} with --shape", error.what(), open);
  }
}

}  // namespace

InspectReport inspect(const ModelOptions& model_options) {
  const Model model = load(model_options.path, model_options.engine);
  const std::vector<Slot> slots = input_slots(model, model_options.shapes);
  InspectReport report{{model.inputs().begin(), model.inputs().end()},
                       {model.outputs().begin(), model.outputs().end()}};
  for (const Slot& slot : slots) report.planned_shapes.push_back(slot.usual_shape());

  const PlanSummary plan = plan_or_ask(model, slots, report.planned_shapes);
  report.arena_bytes = plan.arena_bytes;
  for (const PlannedNode& node : plan.nodes) {
    ++report.nodes[node.backend][node.primitive];
    if (!node.fallback_reason.empty()) report.fallbacks.push_back(node);
  }
  return report;
}

}  // namespace ulna::cli
