// CPU quotas, sharing the CPUs, forking, and many threads doing everything at once.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "embedding/networks.h"
#include "runtime/cpu_quota.h"
#include "runtime/thread_pool.h"

namespace ulna::test {
namespace {

namespace fs = std::filesystem;

/// The quota that is read from a file system of just these files.
std::optional<int> quota_of(std::initializer_list<std::pair<const char*, const char*>> files) {
  const fs::path root = fs::path(testing::TempDir()) / ("ulna-quota-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<int> quota = cpu_quota(root);
  fs::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheTightestOfAVersion2Branch) {
  const auto quota = [](const char* parent, const char* own) {
    return quota_of({{"proc/self/cgroup", "0::/a/b\n"},
                     {"proc/self/mountinfo",
                      "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                      "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"},
                     {"sys/fs/cgroup/a/cpu.max", parent},
                     {"sys/fs/cgroup/a/b/cpu.max", own}});
  };
  EXPECT_EQ(quota("max 100000\n", "max 100000\n"), std::nullopt);
  EXPECT_EQ(quota("max 100000\n", "250000 100000\n"), 2);
  EXPECT_EQ(quota("150000 50000\n", "800000 100000\n"), 3);
  EXPECT_EQ(quota("max 100000\n", "10000 100000\n"), 1);
  EXPECT_EQ(quota("", "1 0\n"), std::nullopt);
  EXPECT_EQ(quota_of({}), std::nullopt);
}

TEST(CpuQuota, IsFoundInAVersion1Container) {
  const auto quota = [](const char* microseconds) {
    return quota_of({{"proc/self/cgroup", "4:cpu,cpuacct:/docker/1f\n3:cpuset:/other\n0::/\n"},
                     {"proc/self/mountinfo",
                      "35 30 0:31 /docker/1f /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", microseconds},
                     {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(quota("400000\n"), 4);
  EXPECT_EQ(quota("-1\n"), std::nullopt);
}

TEST(Threads, TheDefaultFollowsTheAffinityMask) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(load(products(1)).options().threads, 1);
  }).join();
}

TEST(Threads, AJobLeavesACpuToEachOtherRun) {
  const int cpus = std::max(available_cpus(), 2);
  std::vector<Gate> gates(cpus - 1);
  std::vector<std::jthread> others;
  for (Gate& gate : gates) {
    others.emplace_back([&gate] { multiplies(load(products(1024, [&gate] { gate.pass(); }))); });
    gate.wait_until_reached();
  }
  std::atomic<int> helped = 0;
  parallel_for(50, cpus, [&](int, int thread) {
    helped += thread;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  });
  EXPECT_EQ(helped, 0);
  for (Gate& gate : gates) gate.open();
}

/// Whether `work` returns true in a forked child. One that hangs is ended by an alarm.
bool holds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(Fork, AChildUsesWhatTheParentsThreadsWereUsing) {
  const Arena arena;
  const Model model = load(products(300), {.threads = 2, .arena = arena});
  Gate gate;
  auto scheduler = std::make_unique<Scheduler>(1);
  const Model holder = load(calling([&] { gate.pass(); }), {.arena = arena});
  ASSERT_TRUE(multiplies(model));
  const Future held = scheduler->submit(holder, {.inputs = {vector(f32, {1})}});
  gate.wait_until_reached();
  EXPECT_TRUE(holds_in_child([&] {
    const Future future = scheduler->submit(model, {.inputs = {rows_of(300, 2)}});
    const bool works = stored(future.get()[0])[0] == 8192 && multiplies(model);
    scheduler.reset();
    return works && refuses([&] { held.wait(); }, "forked from");
  }));
  gate.open();
  EXPECT_EQ(held.wait().status, RunStatus::succeeded);
}

// Sanitizers' allocators may themselves be locked at such a fork.
#ifndef ULNA_SANITIZED
TEST(Fork, AChildInheritsNoLockFromLoadsAndRuns) {
  const Graph graph = products(300);
  const Model model = load(graph, {.threads = 2});
  const std::jthread loader([&](const std::stop_token& stop) {
    while (!stop.stop_requested())
      load(graph, {.backends = {"cpu"}}).plan({&model.inputs()[0].shape, 1});
  });
  const std::jthread runner([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) multiplies(model);
  });
  for (int round = 0; round < 30; ++round) {
    ASSERT_TRUE(holds_in_child([&] { return multiplies(model) && multiplies(load(graph)); }));
  }
}
#endif

/// Each of eight threads does `work(thread, round)` for each round.
void on_eight_threads(int rounds, const std::function<void(int, int)>& work) {
  std::array<std::jthread, 8> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (int round = 0; round < rounds; ++round) work(thread, round);
    });
  }
}

void expect_right_or_stopped(const Future& future, const Numbers& expected) {
  const RunResult& result = future.wait();
  ASSERT_NE(result.status, RunStatus::failed) << result.message;
  if (result.status == RunStatus::succeeded) {
    EXPECT_EQ(stored(result.outputs[0]), expected);
  }
}

TEST(EightThreads, LoadRunCancelAndDropModels) {
  const Graph graph = products(256, [] {});  // All the models share its packed weights.
  const Arena arena;
  const Model common = load(graph, {.threads = 3});
  Scheduler scheduler(3);
  on_eight_threads(12, [&](int thread, int round) {
    Options options{.threads = 1 + round % 3};
    if (thread % 2 == 0) options.arena = arena;
    std::optional<Model> own = load(graph, options);
    std::optional<Session> session = own->session();
    const double value = 20 * thread + round;
    Request request{.inputs = {rows_of(256, value)}, .priority = static_cast<Priority>(round % 3)};
    if (round % 4 == 0) request.deadline = RunOptions::Clock::now() + std::chrono::milliseconds(1);
    const std::array futures = {
        scheduler.submit(*own, request), scheduler.submit(*session, request),
        scheduler.submit(*session, request), scheduler.submit(common, request),
        Scheduler(1).submit(*own, request)};
    futures[round % 4].cancel();
    EXPECT_TRUE(multiplies(round % 2 == 0 ? *own : common, value));
    futures[thread % 4].cancel();
    own.reset();
    session.reset();
    const Numbers expected(size_t{256} * 64, 4096 * value);
    for (const Future& future : futures) expect_right_or_stopped(future, expected);
  });
}

TEST(EightThreads, ShareModelFiles) {
  const char* corpus = std::getenv("ULNA_CORPUS");
  if (corpus == nullptr) GTEST_SKIP() << "ULNA_CORPUS is not set";
  Scheduler scheduler;
  // They have state, fixed shapes, and lengths that vary, for which the threads trace at once.
  for (const char* name : {"keyword_scrambled_svdf.tflite", "mlperf_kws_int8.tflite", "mnist.onnx",
                           "nnsplit_bidi_lstm.onnx"}) {
    const fs::path path = fs::path(corpus) / "models" / name;
    const Model common = load(path, {.threads = 2});
    on_eight_threads(2, [&](int thread, int round) {
      const TensorInfo& info = common.inputs()[0];
      Shape shape = info.shape;
      std::ranges::replace(shape, dynamic_length, 2 * (2 + thread % 3 + round));
      const Tensor x = tensor({info.dtype}, shape, Numbers(shape.product(), thread));
      Session session = common.session();
      const Future future = scheduler.submit(session, {.inputs = {x}});
      if (thread % 3 == round) future.cancel();
      expect_right_or_stopped(future, stored(load(path, {.threads = 2}).run({x})[0]));
    });
  }
}

}  // namespace
}  // namespace ulna::test
