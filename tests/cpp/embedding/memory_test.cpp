// Callers' buffers, allocators, shared arenas and memory planners.
#include <cstdlib>

#include "embedding/networks.h"

namespace ulna::test {
namespace {

TEST(RunInto, UsesTheCallersMemoryInPlace) {
  std::vector<float> x(64, 1);
  std::vector<float> y(66, -1);
  const std::array inputs = {Tensor(type_of(f32, {1, 64}), x.data())};
  std::array outputs = {Tensor(type_of(f32, {65}), &y[1])};
  Session session = load(products(1)).session();
  for (const float value : {1.0F, 2.0F}) {
    std::ranges::fill(x, value);
    EXPECT_EQ(session.run_into(inputs, outputs)[0], type_of(f32, {1, 64}));
    EXPECT_EQ(std::ranges::count(y, 4096 * value), 64);
    EXPECT_EQ(y.front(), -1);
    EXPECT_EQ(y.back(), -1);
  }
}

TEST(RunInto, RefusesUnfitBuffersAndKeepsTheState) {
  Session session = digits().session();
  const Tensor digit = vector(f32, {7});
  const auto run_into = [&](std::vector<Tensor> outputs) {
    session.run_into({&digit, 1}, outputs);
    return stored(outputs[0]);
  };
  EXPECT_EQ(run_into({ramp(f32, {1})}), Numbers{7});
  EXPECT_REFUSED(run_into({}), "which is 1, but got 0");
  EXPECT_REFUSED(run_into({ramp(i32, {1})}), "\"number\" is float32[1]");
  EXPECT_REFUSED(run_into({ramp(f32, {0})}), "but it is float32[0]");
  EXPECT_REFUSED(run_into({digit}), "overlaps input \"digit\"");
  EXPECT_EQ(run_into({ramp(f32, {1})}), Numbers{77});
}

/// Counts the bytes that it has lent.
Allocator counting(size_t& lent) {
  return [&lent](size_t bytes) {
    lent += bytes;
    void* memory = std::aligned_alloc(buffer_alignment, (bytes + 63) / 64 * 64);
    return std::shared_ptr<std::byte>(static_cast<std::byte*>(memory), [&lent, bytes](void* back) {
      lent -= bytes;
      std::free(back);
    });
  };
}

size_t arena_bytes(const Model& model) {
  return model.plan({&model.inputs()[0].shape, 1}).arena_bytes;
}

TEST(Allocator, GivesTheArenaTheStateAndTheOutputs) {
  size_t lent = 0;
  const Model model = digits({.allocator = counting(lent)});
  std::vector<Tensor> outputs = model.run({vector(f32, {3})});
  EXPECT_EQ(stored(outputs[0]), Numbers{3});
  EXPECT_EQ(lent, arena_bytes(model) + 3 * sizeof(float));
  model.reset();
  EXPECT_EQ(lent, sizeof(float));
  outputs.clear();
  EXPECT_EQ(lent, 0U);
}

TEST(Allocator, FailsTheRunWithNullOrUnalignedMemory) {
  alignas(buffer_alignment) std::array<std::byte, 1024> memory{};
  std::byte* answer = nullptr;
  const auto allocator = [&](size_t) { return std::shared_ptr<std::byte>(answer, [](void*) {}); };
  const Model model = load(products(1), {.allocator = allocator});
  EXPECT_REFUSED(multiplies(model), "the allocator refused 256 bytes");
  answer = &memory[4];
  EXPECT_REFUSED(multiplies(model), "to 64 bytes, but an address is off by 4");
}

TEST(Arena, GrowsToTheLargestOfItsModels) {
  size_t lent = 0;
  const Arena arena(counting(lent));
  const Model small = load(products(8, [] {}), {.arena = arena});
  const Model large = load(products(300, [] {}), {.arena = arena});
  ASSERT_LT(arena_bytes(small), arena_bytes(large));
  EXPECT_TRUE(multiplies(small));
  EXPECT_EQ(arena.bytes(), arena_bytes(small));
  EXPECT_TRUE(multiplies(large, 2));
  EXPECT_TRUE(multiplies(small, 3));
  EXPECT_EQ(arena.bytes(), arena_bytes(large));
  EXPECT_EQ(lent, arena.bytes());
}

TEST(Arena, RefusesARunWithinARun) {
  const Arena arena;
  const Model inner = load(products(1), {.arena = arena});
  const Model outer = load(products(1, [&] { multiplies(inner); }), {.arena = arena});
  EXPECT_REFUSED(multiplies(outer), "within a run that holds its arena");
  EXPECT_TRUE(multiplies(inner));
}

ArenaLayout without_reuse(std::span<const Block> blocks) {
  ArenaLayout layout;
  for (const Block& block : blocks) {
    layout.offsets.push_back((layout.bytes + 1023) / 1024 * 1024 + 1024);
    layout.bytes = layout.offsets.back() + block.bytes;
  }
  return layout;
}

TEST(Planner, IsReplacedOnEveryBackend) {
  for (const char* backend : {"cpu", "reference"}) {
    const Model usual = load(products(300), {.threads = 2, .backends = {backend}});
    const Model wasteful =
        load(products(300), {.threads = 2, .backends = {backend}, .planner = without_reuse});
    EXPECT_GT(arena_bytes(wasteful), arena_bytes(usual) + 4096) << backend;
    EXPECT_TRUE(multiplies(wasteful)) << backend;
  }
}

TEST(Planner, HasItsAnswersValidated) {
  const auto all_at_zero = [](std::span<const Block> blocks) {
    return ArenaLayout{std::vector<size_t>(blocks.size()), plan_arena(blocks).bytes};
  };
  EXPECT_REFUSED(load(products(8), {.planner = all_at_zero}),
                 "planner's layout is invalid: blocks");
}

TEST(Planner, TheDefaultMendsWhatLargestFirstWastes) {
  // Both large blocks would go to the bottom, and the small ones above them and each other.
  const std::array<Block, 4> chain = {{{640, 0, 1}, {512, 1, 2}, {512, 2, 3}, {640, 3, 4}}};
  const ArenaLayout layout = plan_arena(chain);
  validate_layout(chain, layout);
  EXPECT_EQ(layout.bytes, 640U + 512U);
}

TEST(Planner, TheValidatorNamesEachFault) {
  const std::array<Block, 3> blocks = {{{100, 0, 1}, {10, 1, 2}, {64, 2, 2}}};
  const auto validate = [&](const ArenaLayout& layout) { validate_layout(blocks, layout); };
  validate({{0, 128, 0}, 138});
  EXPECT_REFUSED(validate({{0, 128}, 138}), "3 blocks, but 2 offsets");
  EXPECT_REFUSED(validate({{0, 100, 0}, 138}), "block 1 is at 100, which is not a multiple of 64");
  EXPECT_REFUSED(validate({{0, 128, 0}, 137}), "ends beyond the arena's 137 bytes");
  EXPECT_REFUSED(validate({{0, 128, ~size_t{63}}, 138}), "block 2, of 64 bytes");
  EXPECT_REFUSED(validate({{0, 128, 0}, ~size_t{0}}), "an arena may have up to");
  EXPECT_REFUSED(validate({{0, 64, 0}, 138}), "0 (bytes 0 to 100) and 1 (bytes 64 to 74) overlap");
  EXPECT_REFUSED(validate({{0, 128, 128}, 192}), "step 2 needs both");
  EXPECT_EQ(largest_live_set(blocks), 192U);
}

}  // namespace
}  // namespace ulna::test
