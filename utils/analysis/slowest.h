#pragma once

#include "utils/analysis/calls.h"

namespace tracer::analysis {

/// The `count` longest calls of the functions that are true in `wanted`, the longest first.
std::vector<Call> find_slowest_calls(TraceView& view, const std::vector<bool>& wanted, size_t count);

/// Visits `target`, which an earlier walk found, with its callers and everything beneath it.
template <typename Visitor>
void walk_around(TraceView& view, const Call& target, Visitor& visitor) {
  struct Excerpt {
    void enter(const Call& call) {
      if (phase == Phase::inside) return visitor.enter(call);
      if (phase == Phase::after) return;
      callers.push_back(call);
      if (call.start != target.start || call.depth != target.depth || call.function != target.function)
        return;
      for (const Call& caller : callers) visitor.enter(caller);
      phase = Phase::inside;
    }

    void leave(const Call& call) {
      const bool is_listed = call.depth < callers.size();
      if (phase == Phase::inside || (phase == Phase::after && is_listed)) visitor.leave(call);
      if (!is_listed) return;
      callers.pop_back();
      if (phase == Phase::inside) phase = Phase::after;
    }

    const Call& target;
    Visitor& visitor;
    enum class Phase : uint8_t { before, inside, after } phase = Phase::before;
    std::vector<Call> callers = {}; ///< With the target, once it is found.
  } excerpt{target, visitor};
  walk_thread(view, target.thread, excerpt, {.ending_before = target.start, .starting_after = target.end});
}

} // namespace tracer::analysis
