// The large tables lie in the section `tracer_reserve`. It is read-only, so that it doesn't count against the
// program's limit on data, and each table is made writable as far as it is used.
#pragma once

#include "abi/version.h"
#include "libmcount/code.h"
#include "libmcount/system.h"

#include <linux/mman.h>

/// Defines the symbol for a table that starts on a page. C++ has no way to ask for such a section.
#define TRACER_RESERVE(name, size)                                                                           \
  asm(".pushsection tracer_reserve, \"a\", %nobits; .balign " TRACER_TEXT_OF(                                \
      TRACER_PAGE) "; .globl " #name "; .hidden " #name "; " #name                                           \
                   ": .skip " TRACER_TEXT_OF(size) "; .popsection")

namespace tracer::runtime {

inline bool make_writable(const void* pages, uintptr_t size) {
  return syscall(SYS_mprotect, pages, size, PROT_READ | PROT_WRITE) == 0;
}

/// Takes the page faults now and all at once, where the kernel can: from Linux 5.14.
inline void populate(const void* start, uintptr_t size) {
  constexpr int populate_write = 23;
  const uintptr_t page = address_of(start) & -page_size;
  syscall(SYS_madvise, page, address_of(start) + size - page, populate_write);
}

/// Sees to it that the first `needed` bytes can be written. `writable` keeps count.
inline bool grow_table(const void* table, uintptr_t& writable, uintptr_t needed) {
  if (needed <= writable) return true;
  const uintptr_t size = (needed + TRACER_PAGE - 1) & -uintptr_t{TRACER_PAGE};
  if (!make_writable(table, size)) return false;
  writable = size;
  return true;
}

} // namespace tracer::runtime
