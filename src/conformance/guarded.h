#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "core/integers.h"
#include "core/text.h"
#include "ulna/tensor.h"

namespace ulna::test {

enum class Edge : uint8_t { start, end };

/// A read-only copy, one edge of which lies flush against a page that cannot be touched.
inline Tensor guarded(const Tensor& tensor, Edge edge) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t bytes = tensor.type().bytes();
  const size_t room = std::max(round_up(bytes, page), page);  // qemu cannot protect no pages.
  const size_t mapped = room + 2 * page;
  void* mapping = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(mapping != MAP_FAILED, "cannot map {} bytes", mapped);
  const std::shared_ptr<void> owner(mapping, [mapped](void* start) { munmap(start, mapped); });

  std::byte* inside = static_cast<std::byte*>(mapping) + page;
  const auto protect = [&](int access) {
    require(mprotect(inside, room, access) == 0, "cannot protect {} bytes", room);
  };
  std::byte* data = edge == Edge::start ? inside : inside + room - bytes;
  protect(PROT_READ | PROT_WRITE);
  std::copy_n(tensor.bytes(), bytes, data);
  protect(PROT_READ);
  return {tensor.type(), data, owner};
}

}  // namespace ulna::test
