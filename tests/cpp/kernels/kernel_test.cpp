// The cpu backend against the reference backend, on seeded random cases: on every instruction set
// of this CPU, with and without rewrites, on one thread and on three.
//
//   ULNA_TEST_SCALE   multiplies the number of cases, as in 0.1 under an emulator.
//   ULNA_TEST_SEED    runs only the case with this seed, in each family that the filter selects.
//   ULNA_TEST_ISA     names the set that this CPU must select, and tests only that one.
#include <gtest/gtest.h>

#include <cstdlib>

#include "backends/cpu/isa.h"
#include "conformance/case.h"
#include "core/text.h"

namespace ulna::test {

void PrintTo(const Family& family, std::ostream* out) { *out << family.name; }

namespace {

/// A family stops after this many failing cases.
constexpr int max_failures = 3;

std::optional<double> setting(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::optional(std::stod(text)) : std::nullopt;
}

std::vector<std::string_view> tested_isas() {
  const char* only = std::getenv("ULNA_TEST_ISA");
  return only ? std::vector<std::string_view>{only} : cpu::available_isas();
}

Case make_case(const Family& family, uint64_t seed) {
  return {family, seed, format("ULNA_TEST_SEED={} --gtest_filter='*/{}'", seed, family.name)};
}

/// Whether every configuration passes. It reports the first that does not.
bool passes(const Case& current) {
  for (const std::string_view isa : tested_isas()) {
    setenv("ULNA_ISA", std::string(isa).c_str(), 1);
    for (const bool optimize : {false, true}) {
      for (const int threads : {1, 3}) {
        const std::string fault =
            current.find_fault({threads, {"cpu", "reference"}, optimize},
                               format("{}, optimize {}, {} threads", isa, optimize, threads));
        if (fault.empty()) continue;
        ADD_FAILURE() << fault;
        return false;
      }
    }
  }
  return true;
}

/// Whether the cpu backend takes every node, so that the reference is not compared with itself.
bool runs_on_cpu(const Case& current) {
  const PlanSummary plan = current.plan({.optimize = false});
  return std::ranges::all_of(plan.nodes, [](const auto& node) { return node.backend == "cpu"; });
}

class Cpu : public testing::TestWithParam<Family> {};

TEST_P(Cpu, MatchesReference) {
  ASSERT_FALSE(cpu::available_isas().empty());
  ASSERT_EQ(cpu::available_isas().back(), tested_isas().back());
  if (const std::optional<double> seed = setting("ULNA_TEST_SEED")) {
    EXPECT_TRUE(passes(make_case(GetParam(), static_cast<uint64_t>(*seed))));
    return;
  }
  const auto cases =
      static_cast<int>(std::ceil(GetParam().cases * setting("ULNA_TEST_SCALE").value_or(1)));
  int failures = 0;
  int on_cpu = 0;
  for (int seed = 0; seed < cases; ++seed) {
    const Case current = make_case(GetParam(), seed);
    if (!passes(current)) {
      ASSERT_LT(++failures, max_failures);
    } else if (runs_on_cpu(current)) {
      ++on_cpu;
    }
  }
  EXPECT_GE(on_cpu, cases / 3) << "the cpu backend declines most of this family";
}

std::string name_of(const testing::TestParamInfo<Family>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Product, Cpu, testing::ValuesIn(product_families()), name_of);
INSTANTIATE_TEST_SUITE_P(Node, Cpu, testing::ValuesIn(single_node_families()), name_of);
INSTANTIATE_TEST_SUITE_P(Transformer, Cpu, testing::ValuesIn(transformer_families()), name_of);
INSTANTIATE_TEST_SUITE_P(Graph, Cpu, testing::ValuesIn(network_families()), name_of);
INSTANTIATE_TEST_SUITE_P(Recurrent, Cpu, testing::ValuesIn(recurrent_families()), name_of);

}  // namespace
}  // namespace ulna::test
