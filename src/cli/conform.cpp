#include <cmath>

#include "cli/commands.h"
#include "cli/filtered_backend.h"
#include "cli/terminal.h"
#include "conformance/case.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

/// A family stops after this many failing cases.
constexpr size_t max_failures = 3;

std::vector<test::Family> choose_families(const std::vector<std::string>& names) {
  std::vector<test::Family> all = test::all_families();
  if (names.empty()) return all;
  std::string known;
  for (const test::Family& family : all) append_item(known, family.name);
  std::vector<test::Family> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &test::Family::name);
    require(found != all.end(), "there is no family {:?}; choose from {}", name, known);
    chosen.push_back(*found);
  }
  return chosen;
}

}  // namespace

ConformReport conform(const ConformOptions& options) {
  const NamedBackend tested = make_backend(options.backend, options.engine.backend_options);
  for (const auto& entry : options.engine.backend_options) {
    require(entry.first == tested.name, "an option names the backend {:?}, but this one is {:?}",
            entry.first, tested.name);
  }
  const auto counted =
      std::make_shared<FilteredBackend>(tested.backend, [](const Node&) { return true; });
  Options engine{.threads = options.engine.threads,
                 .backends = {tested.name, "reference"},
                 .own_backends = {{tested.name, counted}}};

  const std::vector<test::Family> families = choose_families(options.families);
  ConformReport report{tested.name};
  ProgressBar progress;
  for (const test::Family& family : families) {
    ConformReport::Family& result = report.families.emplace_back();
    result.name = family.name;
    const int count = options.seed ? 1 : static_cast<int>(std::ceil(family.cases * options.scale));
    for (; result.cases < count && result.faults.size() < max_failures; ++result.cases) {
      const double done = static_cast<double>(report.families.size() - 1) +
                          static_cast<double>(result.cases) / count;
      progress.update(done / static_cast<double>(families.size()),
                      std::chrono::steady_clock::now());

      const int seed = options.seed.value_or(result.cases);
      const test::Case current(family, seed, format("--family {} --seed {}", family.name, seed));
      const int compiled_before = counted->compiled();
      for (const bool optimize : {false, true}) {
        engine.optimize = optimize;
        std::string fault =
            current.find_fault(engine, format("{}, optimize {}", tested.name, optimize));
        if (fault.empty()) continue;
        result.faults.push_back(std::move(fault));
        break;
      }
      if (counted->compiled() > compiled_before) ++result.taken;
    }
  }
  return report;
}

}  // namespace ulna::cli
