#pragma once

#include "trace/source.h"

#include <functional>

namespace tracer::analysis {

/// Interleaves the events of several threads in time order. A thread's reader is open only from its first
/// event to its last, so thousands of short threads cost little. Under --async, each outermost call stays
/// in one piece.
class ThreadMerger {
public:
  using Opener = std::function<std::unique_ptr<trace::EventReader>(trace::ThreadId)>;

  /// Events of one thread with none of another between them. Valid until the next call.
  struct Run {
    trace::ThreadId thread;
    std::span<const trace::Event> events;
    const trace::EventReader& reader;
  };

  ThreadMerger(const trace::Catalog& catalog, const std::vector<trace::ThreadId>& threads, Opener open);

  std::optional<Run> next();

private:
  struct Cursor {
    uint64_t time; ///< No event that is left is earlier.
    trace::ThreadId thread;
    std::unique_ptr<trace::EventReader> reader = {};
    std::span<const trace::Event> events = {};
    size_t depth = 0; ///< Only with `keeps_calls_whole_`.
  };

  static bool is_later(const Cursor& a, const Cursor& b);
  bool refill(Cursor& cursor);
  size_t count_due(Cursor& cursor) const;

  Opener open_;
  bool keeps_calls_whole_;
  std::optional<Cursor>
      current_; ///< On equal times the current thread goes on, so a call of no duration stays whole.
  std::vector<Cursor> waiting_; ///< A heap.
};

} // namespace tracer::analysis
