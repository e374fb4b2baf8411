#pragma once

#include "libmcount/state.h"

#include <link.h>

namespace tracer::runtime {

/// The start of glibc's `struct dl_find_object`, which came with 2.35.
struct FoundObject {
  uint64_t flags;
  Range mapping;
  const link_map* module;
  uintptr_t table;
};

} // namespace tracer::runtime
