// The calls that are open in one thread. They may lie on several stacks, each of which is a segment:
//
//     frames:  | sentinel | the thread's own stack | a fiber's stack | a signal handler's |
//                         ^ segments[0]            ^ segments[1]     ^ segments[2]
//                                                    fiber_start
//
// The thread's own calls stay open beneath a fiber's. One fiber runs at a time: the others are in `Fibers`.
#pragma once

#include "recorder/stacks/edge.h"

#include <span>
#include <vector>

namespace tracer::recorder {

/// An open call.
struct Frame {
  /// The stack pointer that it returns with. A callee's is lower, and a tail callee's the same.
  uint64_t sp = 0;
  uint32_t edge = 0;
  trace::FunctionId function = Edge::never - 1; ///< The sentinel's must match no edge and no nesting.
  uint32_t tail_depth = 0;                      ///< How many frames beneath return with this one.
  /// It is on another stack than the frame beneath, or may be: so its sp says nothing about that one.
  bool starts_segment = false;
  /// It was open while tracing was off, so it may have callees that were never seen.
  bool spans_gap = false;
  /// -finstrument-functions has reported this call too, after another hook had.
  bool was_entered_twice = false;
  /// A callee has read its return address, and so taken its stub: until that one's exit, or for good.
  enum class Unhooked : uint8_t { never, for_a_while, for_good } unhooked = Unhooked::never;
};

/// The times when the runtime reported no new calls, since tracing was off.
struct TracingGaps {
  uint64_t changes = 0; ///< How often tracing has gone off, or come back on.
  bool is_open = false;

  /// Whether any part of a gap has passed since `changes` had this value.
  bool any_since(uint64_t earlier_changes) const { return is_open || changes != earlier_changes; }
};

struct ThreadStack {
  uint64_t top = 0; ///< At or a little above the top of the thread's own stack.
  std::vector<Frame> frames{Frame{.starts_segment = true}}; ///< Outermost first.
  std::vector<size_t> segments = {};
  size_t fiber_start = 0; ///< Zero unless a fiber is running.

  /// Between these two, an outermost call that is on no fiber can end or begin like any other.
  void unmark_outermost() {
    if (frames.size() > 1 && fiber_start != 1) frames[1].starts_segment = false;
  }
  void mark_outermost() {
    if (frames.size() == 1) return segments.clear();
    frames[1].starts_segment = true;
    if (segments.empty()) segments.push_back(1);
  }

  std::span<const Frame> segment(size_t number) const {
    const size_t end = number + 1 < segments.size() ? segments[number + 1] : frames.size();
    return std::span(frames).subspan(segments[number], end - segments[number]);
  }
};

} // namespace tracer::recorder
