// One thread's stack, as --async sees it: the polls on it, and the calls that each of those futures makes.
//
// A frame between two polls belongs to an executor or a combinator, and is hidden. That only shows when the
// inner poll starts, so calls are held back until then, or until the poll ends.
#pragma once

#include "analysis/async/live_futures.h"
#include "analysis/calls.h"
#include "trace/futures.h"

namespace tracer::analysis {

struct Poll {
  Future* future;
  uint32_t depth; ///< Of its call.
  uint64_t start;
  trace::FutureSnapshot at_entry;
  std::optional<trace::FutureSnapshot> at_exit = {};
  uint64_t foreign_time = 0; ///< In the polls of other tasks, which it has resumed.
  Track* output = nullptr;   ///< While calls beneath it are open there.
};

class PollingThread {
public:
  explicit PollingThread(LiveFutures& futures) : futures_(futures) {}

  /// Null outside of any.
  Poll* innermost_poll() { return polls_.empty() ? nullptr : &polls_.back(); }

  // For every call of the thread.
  void enter(const Call& call, bool is_hidden);
  void attach(trace::StoredValues values, uint64_t time);
  void leave(const Call& call);

  /// Hides the calls that lead to the innermost, and that one, and writes the others.
  void hide_open_calls();
  /// Makes the innermost call a poll. Hide it first.
  void push_poll(const Poll& poll) { polls_.push_back(poll); }
  /// The innermost poll is over, even if its call goes on. With `discards`, its calls are forgotten.
  Poll pop_poll(uint64_t time, bool discards);

private:
  struct Frame {
    enum : uint8_t { hidden, held, written } state;
    bool is_executor; ///< It leads to a poll, or is beneath a call that does.
    size_t held_index;
  };

  void write_held_events();
  void release_output(Poll& poll, uint64_t time);

  LiveFutures& futures_;
  std::vector<Frame> frames_;
  std::vector<Poll> polls_;
  std::vector<trace::Event> held_; ///< Of the innermost poll.
  std::vector<std::string> held_values_;
};

} // namespace tracer::analysis
