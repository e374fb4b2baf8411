// Every thread's calls by depth and time, in bounded memory. Long calls are kept one by one. The others are
// merged into bursts: all those of a row that start within one tick, which grows until they are few enough.
#pragma once

#include "analysis/profile.h"

namespace tracer::analysis {

struct KeptCall {
  Call call;
  std::string arguments;
  std::string result;
};

/// Short calls that are drawn as one.
struct Burst {
  uint64_t start;
  uint64_t end;
  uint64_t calls;
  uint64_t busy_time;
  trace::FunctionId function; ///< If one function has over half of that time, this is it.
  uint64_t lead;              ///< That function's margin in a Boyer-Moore majority vote, weighted by time.
};

/// Each list is in time order, and doesn't overlap itself. A burst may span a kept call.
struct TimelineRow {
  std::vector<KeptCall> calls;
  std::vector<Burst> bursts;
};

struct ThreadTimeline {
  trace::ThreadId thread;
  std::vector<TimelineRow> rows = {}; ///< By depth.
};

struct TimelineLimits {
  size_t long_calls;
  size_t notable_calls; ///< Of each kind, however short: marks, calls that didn't return, slowest calls.
  size_t bursts;
  size_t threads;
  size_t value_bytes;
};

struct Timeline {
  std::vector<ThreadTimeline> threads;
  uint64_t threshold = 0; ///< The duration from which calls are kept.
  uint64_t merged_calls = 0;
  uint64_t merged_notable_calls = 0;
  size_t most_rows = 0;
  uint64_t too_deep_calls = 0;
  uint64_t dropped_values = 0;
  size_t dropped_threads = 0; ///< Those with the fewest calls.
};

/// Reads the view once more. `rows` are those of `profile`, which is complete.
Timeline build_timeline(TraceView& view, const Profile& profile, const std::vector<Row>& rows,
                        const TimelineLimits& limits);

} // namespace tracer::analysis
