// Operators that call subgraphs, and those whose data decides how much they give.
#include <cmath>

#include "core/text.h"
#include "formats/lowering/control_flow.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/selection.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/subgraph.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

Results call(const Operation& op, size_t index, std::span<const Value> arguments) {
  const auto options = op.options<CallOptions>();
  require(index < options.subgraphs.size(), "its options name no subgraph");
  const Label label = op.builder.label();
  Results results = options.subgraphs[index]->trace(op.builder, arguments);
  op.builder.set_label(label);
  return results;
}

Results branch(const Operation& op) {
  const std::vector<Value> inputs = op.all_inputs();
  return call(op, known_condition(op.builder, inputs[0]) ? 0 : 1, std::span(inputs).subspan(1));
}

Results repeat(const Operation& op) {
  const auto tested = [&](std::vector<Value> carried) {
    const Results go = call(op, 0, carried);
    require(go.size() == 1, "the condition must give one output, but gives {}", go.size());
    return Pass{go[0], std::move(carried)};
  };
  const auto body = [&](Value /*pass*/, std::span<const Value> carried) {
    return tested(call(op, 1, carried));
  };
  return loop(op.builder, {.start = tested(op.all_inputs()), .body = body});
}

Results composite(const Operation& op) {
  return call(op, 0, op.inputs.empty() ? Results{} : op.all_inputs());
}

Results where(const Operation& op) {
  const Value positions = nonzero_positions(op.builder, op.plain(0));
  return {swap_last_axes(op.builder, coordinates(op.builder, positions, op.shape(0)))};
}

Results unique(const Operation& op) {
  require_rank(op.shape(0), 1, "the input");
  const Distinct found = distinct(op.builder, op.plain(0), 0, false);
  return {found.values, op.builder.convert(found.inverse, {op.outputs.back().dtype})};
}

float known_real(const Operation& op, size_t index, std::string_view role) {
  require(op.type(index).elements() == 1, "{} must be one number, but is {}", role, op.type(index));
  return known_value(op.builder, op.input(index), role).values<float>()[0];
}

// LiteRT drops a box that meets either threshold exactly, where Nms keeps it.
Results suppress(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(1), 1, "the list of scores");
  const ops::Nms nms{op.integer(2, "the most boxes"),
                     std::nextafter(known_real(op, 3, "the overlap threshold"), -INFINITY),
                     std::nextafter(known_real(op, 4, "the score threshold"), INFINITY)};
  const Results kept =
      builder.add_multiple(nms, {op.input(0), builder.reshape(op.input(1), {1, op.shape(1)[0]})});
  return {builder.reshape(kept[0], {nms.max_boxes}), builder.reshape(kept[1], {})};
}

Results suppress_with_scores(const Operation& op) {
  Builder& builder = op.builder;
  const float sigma = known_real(op, 5, "sigma");
  require(sigma == 0, "Ulna does not run soft suppression; sigma must be 0, but is {}", sigma);
  const Results kept = suppress(op);
  const Value real =
      binary(builder, ops::BinaryFn::less, iota(builder, builder.shape(kept[0])[0]), kept[1]);
  const Value scores = crop_or_pad(builder, op.input(1), {std::max<int64_t>(op.shape(1)[0], 1)});
  const Value picked = builder.add(ops::Gather{}, {scores, kept[0]});
  return {kept[0], builder.add(ops::Select{}, {real, picked, scalar(builder, DType::float32, 0)}),
          kept[1]};
}

// An index that names no branch takes the last.
Results numbered_branch(const Operation& op) {
  const std::vector<Value> inputs = op.all_inputs();
  const size_t count = op.options<CallOptions>().subgraphs.size();
  const auto index = static_cast<size_t>(op.integer(0, "the branch's index"));
  return call(op, std::min(index, count - 1), std::span(inputs).subspan(1));
}

constexpr Operator operators[] = {
    {"IF", branch},
    {"NON_MAX_SUPPRESSION_V4", suppress},
    {"NON_MAX_SUPPRESSION_V5", suppress_with_scores, "Not soft suppression: sigma must be 0."},
    {"STABLEHLO_CASE", numbered_branch},
    {"STABLEHLO_COMPOSITE", composite, "Runs as its decomposition."},
    {"UNIQUE", unique},
    {"WHERE", where},
    {"WHILE", repeat},
};

}  // namespace

Family control_operators() { return {"Control flow and selection", operators}; }

}  // namespace ulna::tflite
