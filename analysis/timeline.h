// Every thread's calls by depth and time, in bounded memory. Long calls are kept one by one. The others are
// merged into bursts: all those of a row that start within one tick, which grows until they are few enough.
#pragma once

#include "analysis/counters.h"
#include "analysis/profile.h"

#include <array>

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
  uint32_t depth = 0;
};

struct ThreadTimeline {
  trace::ThreadId thread;
  std::vector<TimelineRow> rows = {}; ///< By depth, without the empty ones.
};

struct TimelineLimits {
  size_t long_calls;
  size_t notable_calls; ///< Of each kind, however short: marks, gaps, and each way not to return.
  size_t bursts;
  size_t value_bytes; ///< For the long calls, and as much again for the notable ones.
  size_t counters;
  size_t counter_steps;
};

struct Timeline {
  std::vector<ThreadTimeline> threads;
  Counters counters;
  uint64_t threshold = 0; ///< The duration from which calls are kept.
  uint64_t merged_calls = 0;
  uint64_t dropped_calls = 0; ///< Short ones, in rows whose bursts there was no room for.
  /// Of the calls that were merged or dropped:
  uint64_t lost_marks = 0;
  std::array<uint64_t, static_cast<size_t>(trace::last_ending) + 1> lost_endings = {};
  uint64_t lost_values = 0;
  uint64_t dropped_values = 0; ///< Of calls that were kept.
};

/// Reads the view once more. `rows` are those of `profile`, which is complete. The slowest call of each
/// function that `is_listed` is kept, wherever it is.
Timeline build_timeline(TraceView& view, const Profile& profile, const std::vector<Row>& rows,
                        const std::function<bool(trace::FunctionId)>& is_listed,
                        const TimelineLimits& limits);

/// Of the calls that reach into `span`, which aren't cut to it. Reads the view twice.
Timeline build_timeline(TraceView& view, TimeSpan span, const TimelineLimits& limits);

} // namespace tracer::analysis
