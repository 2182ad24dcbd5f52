// Recurrent layers and ties, as a user of Builder meets them. The Python tests hold the cells to
// LiteRT and ONNX Runtime.
#include "unit/support.h"

namespace ulna::test {
namespace {

/// h = 2 * x + h / 2 + 1, in one unit.
RecurrentLayer leaky_sum(Builder& b) {
  const auto matrix = [&](double value) { return b.constant(tensor(f32, {1, 1}, {value})); };
  return {.cell = {.kind = ops::CellKind::rnn, .candidate = {ops::GateFn::affine, 1, 0}},
          .gates = {{matrix(2), matrix(0.5), b.constant(vector(f32, {1}))}}};
}

TEST(Recurrent, ATieCarriesTheStateUntilReset) {
  Builder b;
  const Value h = b.input("h", type_of(f32, {1, 1}));
  const Value x = b.input("x", type_of(f32, {2, 1, 1}));
  const RecurrentOutputs outputs = add_recurrent(b, leaky_sum(b), {x, h});
  b.output("y", outputs.sequence);
  b.output("next_h", outputs.hidden);
  const Model model = load(std::move(b).finish(), {.ties = {{"next_h", "h"}}});

  const Tensor frame = tensor(f32, {2, 1, 1}, {1, 2});
  EXPECT_EQ(stored(model.run({frame})[0]), (Numbers{3, 6.5}));
  EXPECT_EQ(stored(model.run({frame})[0]), (Numbers{6.25, 8.125}));
  model.reset();
  EXPECT_EQ(stored(model.run({frame})[0]), (Numbers{3, 6.5}));
}

TEST(Recurrent, RefusesLayersThatDoNotFit) {
  Builder b;
  const Value x = b.input("x", type_of(f32, {2, 1, 1}));
  const Value wide = b.input("wide", type_of(f32, {1, 2}));
  RecurrentLayer layer = leaky_sum(b);
  EXPECT_REFUSED(add_recurrent(b, layer, {x, wide}), "hidden state must have the shape [1, 1]");
  layer.gates[0].peephole = layer.gates[0].bias;
  EXPECT_REFUSED(add_recurrent(b, layer, {x}), "only an LSTM has the peephole weights");
  layer.cell.kind = ops::CellKind::lstm;
  EXPECT_REFUSED(add_recurrent(b, layer, {x}), "has 4 gates, but 1 are given");
}

}  // namespace
}  // namespace ulna::test
