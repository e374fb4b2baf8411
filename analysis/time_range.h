#pragma once

#include "trace/source.h"

namespace tracer::analysis {

/// Times on the trace's clock. Both ends belong to it.
struct TimeSpan {
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;
};

/// What the user typed after -r.
struct TimeRange {
  struct Point {
    uint64_t time;
    bool is_elapsed; ///< Since the trace's first event. Otherwise a timestamp.
  };

  std::optional<Point> from;
  std::optional<Point> to;

  /// Reads `START~STOP`. Either may be left out, and has a unit if it is an elapsed time.
  static TimeRange parse(std::string_view text);

  bool is_set() const { return from || to; }
  TimeSpan resolve(const trace::Catalog& catalog) const;
  /// Empty unless the range misses the trace.
  std::string warning(const trace::Catalog& catalog) const;
};

/// Cuts the calls of `input` to `span`. One that began before it opens as `start_unknown`, and one that
/// outlasts it ends as `still_running`.
std::unique_ptr<trace::EventReader> clip_events(std::unique_ptr<trace::EventReader> input, TimeSpan span);

} // namespace tracer::analysis
