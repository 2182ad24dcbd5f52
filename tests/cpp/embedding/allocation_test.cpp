// Counts the process's allocations, by taking the place of the C library's functions. Sanitizers
// take that place themselves.
#ifndef ULNA_SANITIZED

#include <cstdlib>

#include "embedding/networks.h"

namespace {
constinit std::atomic<int> allocations = 0;
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

ULNA_API void* malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
ULNA_API void* calloc(size_t count, size_t bytes) noexcept {
  return ++allocations, __libc_calloc(count, bytes);
}
ULNA_API void* realloc(void* old, size_t bytes) noexcept {
  return ++allocations, __libc_realloc(old, bytes);
}
ULNA_API void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)

namespace ulna::test {
namespace {

int allocations_in(const std::function<void()>& work) {
  const int before = allocations;
  work();
  return allocations - before;
}

/// Of a second run with bound buffers.
int steady_allocations(const Model& model) {
  std::vector<Tensor> inputs;
  for (const TensorInfo& input : model.inputs()) {
    Numbers values(input.default_shape.product());
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * i % 101);
    inputs.push_back(tensor({input.dtype}, input.default_shape, values));
  }
  Session session = model.session();
  std::vector<Tensor> outputs = session.run(inputs);
  const RunOptions options{.cancelled = [] { return false; }};
  return allocations_in([&] { session.run_into(inputs, outputs, options); });
}

TEST(Allocations, AreCounted) {
  const Model model = load(products(1));
  const Tensor x = rows_of(1, 1);
  model.run({x});
  EXPECT_GT(allocations_in([&] { model.run({x}); }), 0);
}

TEST(Allocations, ThereAreNoneInASteadyRun) {
  EXPECT_EQ(steady_allocations(load(products(1024), {.threads = 2})), 0);
  EXPECT_EQ(steady_allocations(load(products(8), {.arena = Arena()})), 0);
  EXPECT_EQ(steady_allocations(load(looping(3, [] {}))), 0);
  EXPECT_EQ(steady_allocations(digits()), 0);
}

TEST(Allocations, ThereAreNoneInPublicModels) {
  const char* corpus = std::getenv("ULNA_CORPUS");
  if (corpus == nullptr) GTEST_SKIP() << "ULNA_CORPUS is not set";
  for (const auto& file : std::filesystem::directory_iterator(std::string(corpus) + "/models")) {
    if (file.path().filename() == "silero_vad.onnx") continue;  // It has no usable default shape.
    EXPECT_EQ(steady_allocations(load(file.path(), {.threads = 2})), 0) << file.path();
  }
}

}  // namespace
}  // namespace ulna::test

#endif
