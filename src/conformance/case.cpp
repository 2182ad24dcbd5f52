#include "conformance/case.h"

#include "conformance/guarded.h"
#include "conformance/report.h"

namespace ulna::test {
namespace {

/// The same elements in reverse, which is as valid an input, and gives other results.
Tensor reversed(const Tensor& tensor) {
  const int64_t count = tensor.type().elements();
  const Tensor flat({tensor.dtype(), {count}}, tensor.bytes());
  const Tensor copy = Op(ops::Copy{{count}, {-1}, count - 1})({&flat, 1}).front();
  return {tensor.type(), copy.bytes(), copy.storage()};
}

}  // namespace

std::vector<Family> all_families() {
  std::vector<Family> all;
  for (const auto list : {product_families, single_node_families, transformer_families,
                          network_families, recurrent_families}) {
    std::ranges::copy(list(), std::back_inserter(all));
  }
  return all;
}

Case::Case(const Family& family, uint64_t seed, std::string replay)
    : draft_(seed), replay_(std::move(replay)) {
  family.make(draft_);
  graph_text_ = describe(draft_.graph());
  for (const Tensor& argument : draft_.arguments) {
    inputs_.push_back(guarded(argument, Edge::end));
    decoys_.push_back(guarded(reversed(argument), Edge::start));
  }
  announce("the reference backend");
  expected_ = load(draft_.graph(), {1, {"reference"}, false}).run(inputs_);
}

std::string Case::announce(std::string_view configuration) const {
  std::string heading = format("{} on {}\n{}", replay_, configuration, graph_text_);
  set_last_words("Crashed in " + heading);
  return heading;
}

std::string Case::find_fault(const Options& options, std::string_view configuration) const {
  const std::string heading = announce(configuration);
  std::string fault;
  try {
    const Model model = load(draft_.graph(), options);
    // Recycled memory may hold an earlier configuration's right answers, which would hide an
    // element that is never written. The decoys overwrite them.
    model.run(decoys_);
    fault = differences(model.run(inputs_), expected_, draft_.tolerance);
  } catch (const Error& error) {
    fault = error.what();
  }
  return fault.empty() ? "" : heading + fault;
}

PlanSummary Case::plan(const Options& options) const {
  std::vector<Shape> shapes;
  for (const Tensor& input : inputs_) shapes.push_back(input.shape());
  return load(draft_.graph(), options).plan(shapes);
}

}  // namespace ulna::test
