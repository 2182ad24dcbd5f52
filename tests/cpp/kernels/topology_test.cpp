// Reading the cores from fake system files, and schedules for mixed ones.
#include "backends/cpu/topology.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/cpu/chains.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/rewrites/rewrites.h"
#include "conformance/report.h"
#include "core/memory.h"
#include "core/text.h"

namespace ulna::test {
namespace {

using cpu::Topology;

class SystemFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void write(int cpu, const std::string& file, const std::string& text) const {
    const std::filesystem::path path = format("{}/cpu{}/{}", folder_, cpu, file);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  void add_cache(int cpu, int index, const char* level, const char* type, const char* size,
                 const std::string& sharers) const {
    write(cpu, format("cache/index{}/level", index), level);
    write(cpu, format("cache/index{}/type", index), type);
    write(cpu, format("cache/index{}/size", index), size);
    write(cpu, format("cache/index{}/shared_cpu_map", index), sharers);
  }

  /// An empty `l2_sharers` gives the core an L2 of its own.
  void add_core(int cpu, const char* l1, const char* l2, const std::string& l2_sharers = {}) const {
    const std::string own = format("{:x}", 1 << cpu);
    add_cache(cpu, 0, "1", "Data", l1, own);
    add_cache(cpu, 1, "1", "Instruction", "48K", own);
    add_cache(cpu, 2, "2", "Unified", l2, l2_sharers.empty() ? own : l2_sharers);
    add_cache(cpu, 3, "3", "Unified", "3072K", "ff");
  }

  /// The two sizes in KiB, and whether the cores are mixed.
  std::tuple<int, int, bool> read(const std::vector<int>& cpus) const {
    const Topology found = cpu::read_topology(folder_, cpus);
    return {found.l1_bytes >> 10, found.l2_bytes >> 10, found.has_mixed_cores};
  }

 private:
  std::string folder_ = testing::TempDir() + "ulna-cpus-XXXXXX";
};

TEST_F(SystemFiles, BigAndLittleCoresTakeTheCachesOfTheFastestAllowed) {
  for (int cpu = 0; cpu < 8; ++cpu) {
    cpu < 4 ? add_core(cpu, "32K", "128K") : add_core(cpu, "64K", "512K");
    write(cpu, "cpu_capacity", cpu < 4 ? "414" : cpu < 6 ? "1024" : "1002");
  }
  EXPECT_EQ(read({0, 1, 2, 3, 4, 5, 6, 7}), std::tuple(64, 512, true));
  EXPECT_EQ(read({4, 5, 6, 7}), std::tuple(64, 512, false));
  EXPECT_EQ(read({0, 1}), std::tuple(32, 128, false));
}

TEST_F(SystemFiles, AClusterDividesItsL2) {
  for (int cpu = 0; cpu < 4; ++cpu) add_core(cpu, "16K", "2048K", "00000000,0000000f");
  EXPECT_EQ(read({0, 1, 2, 3}), std::tuple(16, 512, false));
}

TEST_F(SystemFiles, ThreadsOfOneCoreDoNotDivideIt) {
  add_cache(0, 0, "1", "Data", "48K", "11");
  add_cache(0, 1, "2", "Unified", "1280K", "11");
  EXPECT_EQ(read({0}), std::tuple(48, 1280, false));
}

TEST_F(SystemFiles, FrequenciesStandInForMissingCapacities) {
  write(0, "cpu_capacity", "1024");
  write(0, "cpufreq/cpuinfo_max_freq", "1416000");
  write(1, "cpufreq/cpuinfo_max_freq", "1800000");
  EXPECT_EQ(read({0, 1}), std::tuple(32, 256, true));
}

TEST_F(SystemFiles, WhatIsMissingOrUnreadableKeepsItsDefault) {
  EXPECT_EQ(read({0, 1}), std::tuple(32, 256, false));
  add_cache(0, 0, "1", "Data", "", "1");
  add_cache(0, 1, "2", "Unified", "1024K", "");
  write(0, "cpu_capacity", "1024");
  write(1, "cpu_capacity", "unknown");
  EXPECT_EQ(read({0, 1}), std::tuple(32, 1024, false));
}

TEST(MixedCores, ThreadsHaveSpareTasksToClaimAndGiveTheSameBits) {
  Draft d(0);
  Value x = d.feed(d.element_like(DType::int8), {1, 96, 64, 8});
  for (int layer = 0; layer < 3; ++layer) {
    const ops::Conv conv{.result = d.result_for(x)};
    x = d.add(conv, d.weigh(x, {16, 3, 3, d.shape(x)[3]}, 0, 9 * d.shape(x)[3]));
  }
  d.expose(x);

  const CompileOptions options{.threads = 2};
  std::vector<Tensor> results;
  for (const bool is_mixed : {false, true}) {
    cpu::Target target = cpu::choose_target();
    target.has_mixed_cores = is_mixed;
    target.threads = options.threads;
    cpu::LoweredGraph lowered = lower(cpu::rewrite_for_kernels(d.graph(), target), target, true);
    int most_tasks = 0;
    for (const cpu::Chain& chain : choose_chains(cpu::Dataflow(lowered), target, true))
      most_tasks = std::max(most_tasks, chain.tasks);
    EXPECT_EQ(most_tasks, is_mixed ? 6 : 2);

    const auto executable = make_executable(std::move(lowered), target, options);
    const auto scratch = allocate(executable->scratch_bytes());
    const std::byte* input = d.arguments.front().bytes();
    std::byte* output = results.emplace_back(d.type(x)).bytes();
    executable->run({{&input, 1}, {&output, 1}, scratch.get()});
  }
  EXPECT_EQ(differences({&results.back(), 1}, {&results.front(), 1}, {}), "");
}

}  // namespace
}  // namespace ulna::test
