// A thread's calls in the order that they started, a few thousand at a time, from anywhere in a trace.
// The readers here work in short steps, so that a viewer can answer keys meanwhile.
#pragma once

#include "analysis/calls.h"

#include <deque>
#include <functional>
#include <map>

namespace tracer::analysis {

/// Where a call stands in its thread.
struct CallPlace {
  uint64_t start = 0;
  uint64_t rank = 0; ///< Among the calls that start at that time: clocks can be coarse.
  uint32_t depth = 0;

  /// The least place that a call of this start and depth can have.
  static CallPlace of(const Call& call) { return {call.start, 0, call.depth}; }
  /// The place of the call that starts after the one at this place.
  CallPlace then(const Call& call) const {
    return {call.start, call.start == start ? rank + 1 : 1, call.depth};
  }
  bool operator<(const CallPlace& other) const {
    return start != other.start ? start < other.start : rank < other.rank;
  }
};

struct ListedCall {
  Call call;
  CallPlace place;
  CallPlace caller; ///< Unless it is outermost.
  std::string arguments = {};
  std::string result = {};
  bool has_callees = false;
  bool is_folded = false;
};

/// Which calls to list.
struct CallChoice {
  static constexpr uint32_t all_levels = UINT32_MAX;

  /// How many levels show beneath a call. The others have one fewer than their caller.
  std::map<CallPlace, uint32_t> levels;
  std::vector<bool> functions; ///< By id. Empty for all.
};

struct CallWindow {
  std::deque<ListedCall> calls;
  bool has_earlier = false;
  bool has_later = false;
};

/// Reads up to `reach` calls on either side of `anchor`.
class WindowReader {
public:
  /// `choice` must outlive it.
  WindowReader(TraceView& view, trace::ThreadId thread, const CallChoice& choice, CallPlace anchor,
               size_t reach);

  /// False once the window is ready.
  bool step();
  CallWindow take() { return std::move(window_); }

private:
  struct Frame {
    CallPlace place;
    uint32_t levels;
    std::optional<uint64_t> serial = {}; ///< If it was listed: how many were before it.
  };

  friend CallStack;
  void enter(const Call& call);
  void leave(const Call& call);
  void arguments(const Call& call, std::string_view text);
  void result(const Call& call, std::string_view text);

  void start_pass();
  void list(const Call& call);
  ListedCall* innermost();

  TraceView& view_;
  trace::ThreadId thread_;
  const CallChoice& choice_;
  CallPlace anchor_;
  size_t reach_;
  // A pass decodes only this stretch of time. It is a guess, which grows until it holds enough.
  uint64_t time_before_;
  uint64_t time_after_;
  TimeSpan span_;

  std::optional<ThreadWalk> walk_;
  CallWindow window_;
  std::vector<Frame> frames_;
  CallPlace place_;
  uint64_t dropped_ = 0; ///< From the front of the window.
  size_t from_anchor_ = 0;
  size_t unfinished_ = 0; ///< Listed calls that are still open.
};

/// Finds the nearest call after or before a place whose function is wanted, or one of whose values is.
class CallSearch {
public:
  struct Wanted {
    std::vector<bool> functions;
    std::function<bool(std::string_view)> value;
  };

  CallSearch(TraceView& view, trace::ThreadId thread, Wanted wanted, CallPlace from, bool forwards);

  /// False once it is over.
  bool step();
  const std::optional<CallPlace>& found() const { return found_; }

private:
  friend CallStack;
  void enter(const Call& call);
  void leave(const Call&) { open_.pop_back(); }
  void arguments(const Call&, std::string_view text);
  void result(const Call& call, std::string_view text) { arguments(call, text); }

  void consider(const CallPlace& place);

  Wanted wanted_;
  CallPlace from_;
  bool forwards_;
  ThreadWalk walk_;
  CallPlace place_;
  std::vector<CallPlace> open_;
  std::optional<CallPlace> found_;
};

} // namespace tracer::analysis
