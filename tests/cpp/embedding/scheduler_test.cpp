// Stopping runs, and asynchronous ones.
#include <thread>

#include "embedding/networks.h"

namespace ulna::test {
namespace {

using namespace std::chrono_literals;
using Clock = RunOptions::Clock;

Request request_for(double x, Priority priority = Priority::normal) {
  return {.inputs = {vector(f32, {x})}, .priority = priority};
}

TEST(Stopping, EndsARunBetweenSteps) {
  for (const char* backend : {"cpu", "reference"}) {
    int calls = 0;
    const Model model = load(products(1024, [&] { ++calls; }), {.backends = {backend}});
    EXPECT_THROW(multiplies(model, 1, {.cancelled = [&] { return calls == 1; }}), Cancelled);
    EXPECT_TRUE(multiplies(model, 2, {.deadline = Clock::now() + 1h}));
  }
}

TEST(Stopping, EndsALoopBetweenPasses) {
  int passes = 0;
  const Model model = load(looping(1000, [&] { ++passes; }));
  EXPECT_THROW(model.run({vector(f32, {1})}, {.cancelled = [&] { return passes == 5; }}),
               Cancelled);
  EXPECT_EQ(passes, 5);
}

TEST(Stopping, LeavesTheStateAsItWas) {
  const Model model = digits();
  model.run({vector(f32, {1})});
  EXPECT_THROW(model.run({vector(f32, {2})}, {.deadline = Clock::now()}), TimedOut);
  EXPECT_EQ(stored(model.run({vector(f32, {3})})[0]), Numbers{13});
}

TEST(Scheduler, GivesOutputsStatusAndTimes) {
  Scheduler scheduler;
  const Tensor buffer = ramp(f32, {3});
  RunResult seen;
  const Clock::time_point before = Clock::now();
  const Future future = scheduler.submit(
      load(calling([] {})), {.inputs = {vector(f32, {9})},
                             .outputs = {buffer},
                             .on_finish = [&](const RunResult& result) { seen = result; }});
  EXPECT_EQ(stored(future.get()[0]), Numbers{9});
  EXPECT_TRUE(future.ready());
  EXPECT_EQ(stored(buffer), (Numbers{9, 1, 2}));
  EXPECT_EQ(seen.status, RunStatus::succeeded);
  EXPECT_TRUE(std::ranges::is_sorted(
      std::array{before, seen.submitted, seen.started, seen.finished, Clock::now()}));
}

TEST(Scheduler, CarriesAFailure) {
  Scheduler scheduler;
  const Future future = scheduler.submit(load(calling([] {})), {});
  EXPECT_EQ(future.wait().status, RunStatus::failed);
  EXPECT_NE(future.wait().message.find("takes 1 input"), std::string::npos);
  EXPECT_REFUSED(future.get(), "takes 1 input");
  EXPECT_REFUSED(const Scheduler wrong(-1), "but it is -1");
}

/// A scheduler whose only worker is held up until the gate opens.
struct HeldScheduler : testing::Test {
  HeldScheduler() { gate.wait_until_reached(); }
  ~HeldScheduler() override { gate.open(); }

  Gate gate;
  Model model = load(calling([] {}));
  Scheduler scheduler{1};
  Future held = scheduler.submit(load(calling([this] { gate.pass(); })), request_for(0));
};

TEST_F(HeldScheduler, GoesByPriorityAndStarvesNone) {
  std::string order;
  std::vector<Future> futures;
  const auto submit = [&](Priority priority, char letter) {
    Request request = request_for(0, priority);
    request.on_finish = [&order, letter](const RunResult&) { order += letter; };
    futures.push_back(scheduler.submit(model, std::move(request)));
  };
  for (int i = 0; i < 3; ++i) submit(Priority::low, 'l');
  for (int i = 0; i < 3; ++i) submit(Priority::normal, 'n');
  for (int i = 0; i < 18; ++i) submit(Priority::high, 'H');
  gate.open();
  for (const Future& future : futures) future.wait();
  EXPECT_EQ(order, "HHHHHHHHlnHHHHHHHlnHHHnl");
}

TEST_F(HeldScheduler, EndsWaitingRunsWithoutAWorker) {
  Request distant = request_for(1);
  distant.deadline = Clock::now() + 1h;
  const Future cancelled = scheduler.submit(model, distant);
  std::this_thread::sleep_for(20ms);  // Lets the timer settle on the distant deadline.
  Request near = request_for(2);
  near.deadline = Clock::now() + 1ms;
  const Future late = scheduler.submit(model, near);
  EXPECT_EQ(late.wait().status, RunStatus::timed_out);
  EXPECT_THROW(late.get(), TimedOut);
  EXPECT_FALSE(cancelled.wait_for(1us));
  cancelled.cancel();
  ASSERT_TRUE(cancelled.ready());
  EXPECT_EQ(cancelled.wait().status, RunStatus::cancelled);
  EXPECT_EQ(cancelled.wait().started, cancelled.wait().finished);
  EXPECT_FALSE(held.ready());
}

TEST(Scheduler, CancelsARunningRun) {
  Gate gate;
  int passes = 0;
  const auto pass = [&] {
    ++passes;
    gate.pass();
  };
  Scheduler scheduler;
  const Future future = scheduler.submit(load(looping(1000, pass)), request_for(1));
  gate.wait_until_reached();
  future.cancel();
  gate.open();
  EXPECT_EQ(future.wait().status, RunStatus::cancelled);
  EXPECT_EQ(passes, 1);
}

TEST(Scheduler, KeepsTheOrderOfRunsWithState) {
  Scheduler scheduler(4);
  const Model model = digits();
  Session session = model.session();
  std::vector<Future> futures;
  for (int digit = 1; digit <= 6; ++digit) {
    const auto priority = static_cast<Priority>(digit % 3);
    futures.push_back(scheduler.submit(model, request_for(digit, priority)));
    futures.push_back(scheduler.submit(session, request_for(7 - digit, priority)));
  }
  session = model.session();  // The runs keep the old one.
  EXPECT_EQ(stored(futures[10].get()[0]), Numbers{123456});
  EXPECT_EQ(stored(futures[11].get()[0]), Numbers{654321});
}

TEST(Scheduler, CancelsItsRunsWhenDropped) {
  const Model slow = load(looping(1'000'000, [] { std::this_thread::sleep_for(1ms); }));
  std::vector<Future> futures;
  {
    Scheduler scheduler(2);
    for (int i = 0; i < 5; ++i) futures.push_back(scheduler.submit(slow, request_for(1)));
  }
  for (const Future& future : futures) {
    ASSERT_TRUE(future.ready());
    EXPECT_EQ(future.wait().status, RunStatus::cancelled);
  }
}

TEST(Scheduler, MayBeDroppedByACallback) {
  Gate gate;
  auto scheduler = std::make_unique<Scheduler>();
  Request request = request_for(4);
  request.on_finish = [&](const RunResult&) { scheduler.reset(); };
  const Future future = scheduler->submit(load(calling([&] { gate.pass(); })), request);
  gate.open();
  EXPECT_EQ(stored(future.get()[0]), Numbers{4});
  EXPECT_EQ(scheduler, nullptr);
}

}  // namespace
}  // namespace ulna::test
