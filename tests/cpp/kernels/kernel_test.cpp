// The cpu backend against the reference backend, on seeded random cases: on every instruction set
// of this CPU, with and without rewrites, on one thread and on three.
//
//   ULNA_TEST_SCALE   multiplies the number of cases, as in 0.1 under an emulator.
//   ULNA_TEST_SEED    runs only the case with this seed, in each family that the filter selects.
#include <gtest/gtest.h>

#include <cstdlib>

#include "backends/cpu/isa.h"
#include "kernels/guarded.h"
#include "kernels/report.h"
#include "ulna/model.h"

namespace ulna::test {

void PrintTo(const Family& family, std::ostream* out) { *out << family.name; }

namespace {

/// A family stops after this many failing cases.
constexpr int max_failures = 3;

std::optional<double> setting(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::optional(std::stod(text)) : std::nullopt;
}

/// The same elements in reverse, which is as valid an input, and gives other results.
Tensor reversed(const Tensor& tensor) {
  const int64_t count = tensor.type().elements();
  const Tensor flat({tensor.dtype(), {count}}, tensor.bytes());
  const Tensor copy = Op(ops::Copy{{count}, {-1}, count - 1})({&flat, 1}).front();
  return {tensor.type(), copy.bytes(), copy.storage()};
}

class Case {
 public:
  Case(const Family& family, uint64_t seed) : family_(family), seed_(seed), draft_(seed) {
    family.make(draft_);
    graph_text_ = describe(draft_.graph());
    for (const Tensor& argument : draft_.arguments) {
      inputs_.push_back(guarded(argument, Edge::end));
      decoys_.push_back(guarded(reversed(argument), Edge::start));
    }
    announce("the reference backend");
    expected_ = load(draft_.graph(), {1, {"reference"}, false}).run(inputs_);
  }

  /// Whether every configuration passes. It reports the first that does not.
  bool passes() {
    for (const std::string_view isa : cpu::available_isas()) {
      setenv("ULNA_ISA", std::string(isa).c_str(), 1);
      for (const bool optimize : {false, true}) {
        for (const int threads : {1, 3}) {
          const std::string heading =
              announce(format("{}, optimize {}, {} threads", isa, optimize, threads));
          const std::string fault = find_fault({threads, {"cpu", "reference"}, optimize});
          if (fault.empty()) continue;
          ADD_FAILURE() << heading << fault;
          return false;
        }
      }
    }
    return true;
  }

  /// Whether the cpu backend takes every node, so that the reference is not compared with itself.
  bool runs_on_cpu() const {
    std::vector<Shape> shapes;
    for (const Tensor& input : inputs_) shapes.push_back(input.shape());
    const PlanSummary plan = load(draft_.graph(), {.optimize = false}).plan(shapes);
    return std::ranges::all_of(plan.nodes, [](const auto& node) { return node.backend == "cpu"; });
  }

 private:
  std::string announce(const std::string& configuration) const {
    std::string heading = format("ULNA_TEST_SEED={} --gtest_filter='*/{}' on {}\n{}", seed_,
                                 family_.name, configuration, graph_text_);
    set_last_words("Crashed in " + heading);
    return heading;
  }

  std::string find_fault(const Options& options) const {
    try {
      const Model model = load(draft_.graph(), options);
      // Recycled memory may hold an earlier configuration's right answers, which would hide an
      // element that is never written. The decoys overwrite them.
      model.run(decoys_);
      return differences(model.run(inputs_), expected_, draft_.tolerance);
    } catch (const Error& error) {
      return error.what();
    }
  }

  const Family& family_;
  uint64_t seed_;
  Draft draft_;
  std::string graph_text_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> decoys_;
  std::vector<Tensor> expected_;
};

class Cpu : public testing::TestWithParam<Family> {};

TEST_P(Cpu, MatchesReference) {
  ASSERT_FALSE(cpu::available_isas().empty());
  if (const std::optional<double> seed = setting("ULNA_TEST_SEED")) {
    EXPECT_TRUE(Case(GetParam(), static_cast<uint64_t>(*seed)).passes());
    return;
  }
  const auto cases =
      static_cast<int>(std::ceil(GetParam().cases * setting("ULNA_TEST_SCALE").value_or(1)));
  int failures = 0;
  int on_cpu = 0;
  for (int seed = 0; seed < cases; ++seed) {
    Case current(GetParam(), seed);
    if (!current.passes()) {
      ASSERT_LT(++failures, max_failures);
    } else if (current.runs_on_cpu()) {
      ++on_cpu;
    }
  }
  EXPECT_GE(on_cpu, cases / 3) << "the cpu backend declines most of this family";
}

std::string name_of(const testing::TestParamInfo<Family>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Node, Cpu, testing::ValuesIn(single_node_families()), name_of);
INSTANTIATE_TEST_SUITE_P(Transformer, Cpu, testing::ValuesIn(transformer_families()), name_of);
INSTANTIATE_TEST_SUITE_P(Graph, Cpu, testing::ValuesIn(network_families()), name_of);
INSTANTIATE_TEST_SUITE_P(Recurrent, Cpu, testing::ValuesIn(recurrent_families()), name_of);

}  // namespace
}  // namespace ulna::test
