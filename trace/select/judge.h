// Tests the conditions of one thread's calls, and gives each call its actions. Events come out in the order
// in which they went in, but one that isn't decided yet holds up all after it:
//
//    an entry                    until its arguments have come
//    with `-F f@if:retval<0`     until its exit, since that decides what becomes of all beneath it
#pragma once

#include "binary/values/snapshot.h"
#include "trace/format.h"
#include "trace/select/selection.h"

#include <deque>
#include <map>

namespace tracer::select {

/// Null if there is no such layout.
using LayoutFinder = std::function<const values::Layout*(uint64_t id)>;

class Judge {
public:
  /// Stands for the actions of a call. Zero for those that its function always has.
  using Verdict = uint32_t;

  struct Event {
    enum Kind : uint8_t { entry, exit, attachment };

    Kind kind;
    uint32_t how; ///< An `Opening`, an `Ending` or a `format::Attachment`.
    uint64_t time;
    trace::FunctionId function = 0;
    Verdict verdict = 0;
    unsigned switches =
        0; ///< Of an exit: `trace_on`, `trace_off` and `finish`, if its result has set them off.
    bool is_undecided = false;
    std::string bytes = {};
  };

  /// Without `holds_calls`, no entry waits for its exit: for a caller that wants only the switches.
  Judge(const Selection& selection, LayoutFinder layouts, bool holds_calls = true)
      : selection_(&selection), layouts_(std::move(layouts)), holds_calls_(holds_calls) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening);
  void leave(uint64_t time, trace::Ending ending);
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes);
  /// The last entry has had its arguments, if it has any.
  void settle();

  /// Null if none is decided. Valid until the next call.
  const Event* next();
  /// Of the first event that is held up, or nothing.
  std::optional<uint64_t> held_since() const {
    return events_.empty() ? std::nullopt : std::optional(events_.front().time);
  }

  const Actions& actions(trace::FunctionId function, Verdict verdict) const {
    return verdict ? verdicts_[verdict - 1] : selection_->actions(function);
  }

private:
  struct Stored {
    uint32_t kind = 0; ///< Zero if there are none.
    std::string bytes;
  };

  /// An open call of a function with conditions. Each bit is one of those.
  struct Call {
    trace::FunctionId function;
    uint64_t depth;
    uint64_t entry; ///< Counts the thread's events.
    uint32_t untested;
    uint32_t met = 0;
    bool is_held = false;
    Stored arguments = {};
    Stored result = {};
  };

  /// A function's outermost calls, for `late=`.
  struct Loop {
    uint64_t open_calls = 0;
    std::optional<uint64_t> last_start;
    uint64_t gaps = 0; ///< Before that.
  };

  uint64_t take_period(trace::FunctionId function, uint64_t time, trace::Opening opening);
  void test_lateness(Call& call, uint64_t time, trace::Opening opening);
  void push(Event event);
  uint32_t test(Call& call, bool is_final);
  void decide_entry(Call& call, uint32_t met_at_exit);
  Verdict verdict_for(const Call& call, uint32_t met_at_exit);
  void give_up_outermost();

  const Selection* selection_;
  LayoutFinder layouts_;
  bool holds_calls_;
  std::deque<Event> events_;
  Event taken_{};
  uint64_t events_taken_ = 0;
  size_t held_bytes_ = 0;
  std::vector<Call> calls_;
  uint64_t depth_ = 0;
  bool finds_late_calls_ = selection_->options().finds_late_calls();
  std::map<trace::FunctionId, Loop> loops_;
  uint64_t gaps_ = 0;
  bool awaits_arguments_ = false;
  values::Snapshot snapshot_;
  std::deque<Actions> verdicts_;
  std::map<std::array<uint32_t, 3>, Verdict> known_verdicts_; ///< By function, and what it has met when.
};

} // namespace tracer::select
