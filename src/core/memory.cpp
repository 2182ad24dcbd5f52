#include "core/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/text.h"

namespace ulna {
namespace {

constexpr size_t cache_line = 64;

[[noreturn]] void fail_with_errno() {
  fail("cannot read the file: {}", std::generic_category().message(errno));
}

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {
    if (number < 0) fail_with_errno();
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number); }
  int number;
};

struct Unmap {
  void operator()(void* mapping) const { munmap(mapping, bytes); }
  size_t bytes;
  bool is_file;
};

}  // namespace

// Aligns by hand, as glibc's aligned_alloc bypasses the per-thread cache that makes malloc quick.
std::shared_ptr<std::byte> allocate(size_t bytes) {
  size_t space = bytes + cache_line;
  if (bytes <= cache_line) {  // Shapes and scores are common, and take one allocation so.
    const auto block = std::make_shared<std::array<std::byte, 2 * cache_line>>();
    void* aligned = block->data();
    return {block, static_cast<std::byte*>(std::align(cache_line, bytes, aligned, space))};
  }
  void* block = std::malloc(space);
  require(block != nullptr, "out of memory: {} bytes were refused", bytes);
  void* aligned = block;
  std::align(cache_line, bytes, aligned, space);
  return {static_cast<std::byte*>(aligned), [block](std::byte*) { std::free(block); }};
}

std::shared_ptr<std::byte> allocate_resident(size_t bytes) {
  constexpr size_t smallest = size_t{64} << 10;
  if (bytes < smallest) return allocate(bytes);
  // Huge pages are quicker to get and to read through. They must be aligned, and asked for first.
  constexpr size_t huge_page = size_t{2} << 20;
  const size_t slack = bytes < huge_page ? 0 : huge_page;
  void* const start = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | (slack == 0 ? MAP_POPULATE : 0), -1, 0);
  require(start != MAP_FAILED, "out of memory: {} bytes were refused", bytes);
  const std::shared_ptr<void> mapping(start, Unmap{bytes + slack, false});
  void* aligned = start;
  if (size_t space = bytes + slack; slack != 0) {
    std::align(huge_page, bytes, aligned, space);
    madvise(aligned, bytes, MADV_HUGEPAGE);
    madvise(aligned, bytes, MADV_POPULATE_WRITE);
  }
  return {mapping, static_cast<std::byte*>(aligned)};
}

void release_file_pages(const std::shared_ptr<std::byte>& storage, size_t bytes) {
  const auto* mapping = std::get_deleter<Unmap>(storage);
  if (mapping == nullptr || !mapping->is_file) return;
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (bytes < 4 * page) return;
  const size_t lead = reinterpret_cast<uintptr_t>(storage.get()) % page;
  madvise(storage.get() - lead, bytes + lead, MADV_DONTNEED);
}

SharedBytes map_file(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.number, &status) != 0) fail_with_errno();
  require(S_ISREG(status.st_mode), "this is a {}, not a file",
          S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (start == MAP_FAILED) fail_with_errno();
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, Unmap{size, true})};
}

SharedBytes copy_bytes(std::span<const std::byte> bytes) {
  const std::shared_ptr<std::byte> copy = allocate(bytes.size());
  std::ranges::copy(bytes, copy.get());
  return {{copy.get(), bytes.size()}, copy};
}

}  // namespace ulna
