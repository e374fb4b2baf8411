// Sums up the waits by lock.
#pragma once

#include "analysis/locks/waits.h"

namespace tracer::analysis {

struct LockRow {
  uint32_t pid = 0;
  uint64_t waits = 0;
  uint64_t wait_time = 0;
  uint64_t longest_wait = 0;
  /// Over the whole recording. There are none for a lock that shows only when it is contended, and
  /// `longest_hold` is then the longest that a thread has waited through.
  uint64_t holds = 0;
  uint64_t hold_time = 0;
  uint64_t longest_hold = 0;
  /// The longest wait of the worst holder: the thread name and calls behind the most waiting.
  Wait worst = {};
  uint64_t worst_wait_time = 0; ///< All that it was behind.
};

/// The locks that the view's calls have waited on, the most waiting first.
std::vector<LockRow> gather_lock_statistics(TraceView& view);

} // namespace tracer::analysis
