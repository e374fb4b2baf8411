// For tables of many megabytes, where page faults and TLB misses cost more than filling them does.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <vector>

namespace tracer {

/// Only a hint, and only for the huge pages that lie wholly inside.
inline void prefer_huge_pages(void* start, size_t bytes) {
  constexpr size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes & -huge_page, MADV_HUGEPAGE);
}

/// As `reserve`, for a vector that will be filled.
template <typename Item>
void reserve_large(std::vector<Item>& items, size_t count) {
  if (count <= items.capacity()) return;
  items.reserve(count);
  prefer_huge_pages(items.data(), count * sizeof(Item));
}

} // namespace tracer
