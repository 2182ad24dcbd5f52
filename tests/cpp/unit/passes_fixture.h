#pragma once

#include <algorithm>
#include <cmath>

#include "core/integers.h"
#include "core/text.h"
#include "passes/passes.h"
#include "random.h"
#include "unit/support.h"

namespace ulna::test {

/// Builds a graph, and compares it before and after the rewrites.
class Passes : public testing::Test, public Builder {
 public:
  double tolerance = 0;  ///< Of stored values.
  Random random{1};

 protected:
  /// Floats are small multiples of a quarter, so that no order of operations rounds.
  Tensor noise(const ElementType& element, const Shape& shape) {
    const IntegerRange range =
        is_float(element.dtype) ? IntegerRange{-8, 8} : range_of(element.dtype);
    Numbers values(shape.product());
    for (double& value : values) {
      value = static_cast<double>(random.integer(range.lowest, range.highest)) /
              (is_float(element.dtype) ? 4 : 1);
    }
    return tensor(element, shape, values);
  }

  Value feed(const ElementType& element, const Shape& shape) {
    arguments_.push_back(noise(element, shape));
    return input(std::to_string(arguments_.size()), arguments_.back().type());
  }
  Value weights(const ElementType& element, const Shape& shape) {
    return constant(noise(element, shape));
  }
  Value scalar(const ElementType& element, double value) {
    return constant(tensor(element, {}, {value}));
  }
  Value unary(ops::UnaryFn fn, Value x) { return add(ops::Unary{fn}, {x}); }
  Value binary(ops::BinaryFn fn, Value a, Value b) { return add(ops::Binary{fn}, {a, b}); }
  Value conv(Value x) {
    return add(ops::Conv{{.pad_after = {1, 0}}},
               {x, weights(type(x).element(), {4, 2, 2, shape(x).back()})});
  }

  Graph graph_of(const std::vector<Value>& outputs) const {
    const Builder& built = *this;
    Builder copy = built;
    for (const Value value : outputs)
      copy.output(std::to_string(copy.graph().outputs().size()), value);
    return std::move(copy).finish();
  }

  /// The graph that computes `outputs` after the rewrites, which must not change their values.
  Graph rewritten(const std::vector<Value>& outputs) const {
    Graph graph = graph_of(outputs);
    const auto run = [&] {
      Numbers results;
      for (const Tensor& y : load(graph, {1, {"reference"}, false}).run(arguments_))
        std::ranges::copy(stored(y), std::back_inserter(results));
      return results;
    };
    const Numbers before = run();
    optimize(graph);
    const Numbers after = run();
    const auto agree = [&](double a, double b) {
      return a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
    };
    const auto [was, is] = std::ranges::mismatch(before, after, agree);
    if (was != before.end()) ADD_FAILURE() << *was << " became " << *is;
    return graph;
  }

  /// The primitives of that graph.
  std::string optimized(const std::vector<Value>& outputs) const {
    const Graph graph = rewritten(outputs);
    std::string names;
    for (const Node& node : graph.nodes()) append_item(names, node.op.name(), " ");
    return names;
  }

  /// Starts another graph.
  void reset() {
    Builder::operator=({});
    arguments_.clear();
  }

 private:
  std::vector<Tensor> arguments_;
};

}  // namespace ulna::test
