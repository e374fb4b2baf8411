// The threads that were blocked for good when a recording ended.
#pragma once

#include "analysis/locks/waits.h"

namespace tracer::analysis {

struct BlockedThread {
  trace::Wait wait;
  CallPath calls = {};
};

struct Deadlocks {
  /// In each, a thread waits on a lock that the next one holds, and the last on one that the first holds.
  std::vector<std::vector<BlockedThread>> cycles;
  /// Those that had long waited on a lock whose holder is unknown, so that a cycle can't be ruled out.
  std::vector<BlockedThread> suspects;
};

/// Those that a thread of the view is caught in, or waits behind.
Deadlocks find_deadlocks(TraceView& view);

} // namespace tracer::analysis
