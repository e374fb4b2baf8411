#pragma once

#include <cstdint>

namespace tracer::recorder {

/// What a process has told of its runtime.
struct RuntimeEntries {
  uint64_t hook = 0;
  uint64_t detour_handler = 0; ///< Zero if it takes no detours.
  uint64_t injected_at = 0;    ///< Zero if it was preloaded.
  bool is_attached = false;
};

} // namespace tracer::recorder
