// A trace's waits, each with the calls of the thread that was behind it. They are read a page at a time, so
// memory doesn't grow with their number.
#pragma once

#include "analysis/calls.h"
#include "analysis/locks/calls_at.h"
#include "trace/wait_blocks.h"

namespace tracer::analysis {

struct Wait : trace::Wait {
  CallPath other_calls = {};
  bool has_other_calls = false; ///< They have been looked for.
};

/// Some consecutive blocks of waits.
struct WaitPage {
  std::span<const trace::WaitBlocks::Place> blocks;
  trace::format::WaitsSummary summary;
};

/// There are none under --compensate, which moves each thread's times by a different amount, or under
/// --async, which has no threads.
std::vector<WaitPage> wait_pages(const TraceView& view);

/// Visits the waits of the calls that the view shows, roughly in order of their ends.
void for_each_wait(TraceView& view, const std::function<void(const Wait&)>& visit);

/// Finds the waits of a call. That is quickest in order of time.
class WaitFinder {
public:
  explicit WaitFinder(TraceView& view);

  /// For a call that has ended. There are two at most, which last until the next call.
  std::span<const Wait> of(const Call& call) {
    const bool may_have_waited = call.duration() >= trace::shortest_wait || is_cut_by_range(call);
    return pages_.empty() || !may_have_waited ? std::span<const Wait>() : find(call);
  }

private:
  struct LoadedPage {
    const WaitPage* page = nullptr;
    std::vector<Wait> waits = {}; ///< By thread, and then by time.
    /// `other_calls` are found for the waits that end within this long of one that is asked for. It grows.
    uint64_t reach = 10'000'000;
  };

  bool is_cut_by_range(const Call& call) const { return call.start == span_.first || call.end == span_.last; }
  std::span<const Wait> find(const Call& call);
  LoadedPage& load(const WaitPage& page);

  TraceView& view_;
  TimeSpan span_;
  std::vector<WaitPage> pages_;
  std::array<LoadedPage, 2> loaded_; ///< The one that was used last is first.
  std::vector<Wait> found_;
};

} // namespace tracer::analysis
