// Turns one thread's readings into events: see abi/readings.h.
#pragma once

#include "recorder/drain/thread_output.h"
#include "recorder/modules/event_options.h"
#include "recorder/stacks/stack_tracker.h"

#include <map>

namespace tracer::recorder {

/// Before the program starts: tells the runtime what to read.
void ask_for_readings(abi::Readings& readings, const EventOptions& events,
                      const select::FilterOptions& filters);
/// At the end: says what it couldn't.
void report_missing_readings(const abi::Readings& readings, trace::Omissions& omissions);

class ReadingTracker {
public:
  ReadingTracker(const select::Selection& selection, StackTracker& tracker, ThreadOutput& output)
      : selection_(selection), tracker_(tracker), output_(output) {}

  void take(std::string_view data, uint64_t sp, uint64_t time);

  /// If so, each entry and exit must come through the next two.
  bool awaits_call_event() const { return !at_exits_.empty() || !unshown_.empty(); }
  void after_entry(uint64_t time);
  /// What `StackTracker::leave` is to do for the exit at `sp`.
  StackTracker::BeforeExit before_exit(uint64_t sp, uint64_t time);

private:
  using Values = std::array<std::optional<int64_t>, abi::max_reading_values>;

  struct Start {
    trace::FunctionId function;
    Values values;
  };

  uint32_t quantities_of(trace::FunctionId function) const;
  void add_quantities(trace::PseudoKind kind, trace::FunctionId function, const Values& values,
                      uint64_t time);
  void add_change(std::string_view label, std::string_view name, std::string_view value, uint64_t time);

  const select::Selection& selection_;
  StackTracker& tracker_;
  ThreadOutput& output_;
  /// By the frame's sp and tail depth. One whose call was unwound stays until another takes its place.
  std::map<std::pair<uint64_t, uint32_t>, Start> starts_;
  /// With the sp of the exit that is to follow. A signal handler's calls may come first.
  std::vector<std::pair<uint64_t, Values>> at_exits_;
  /// Changes that came while the filters hid them, by label and name. The next call that is shown gets them.
  std::map<std::pair<std::string, std::string>, std::string> unshown_;
};

} // namespace tracer::recorder
