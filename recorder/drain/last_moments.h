// What is known of how a thread ended, and which of a crashed process's threads did it.
#pragma once

#include "trace/context_switch.h"
#include "trace/model.h"

#include <string>
#include <vector>

namespace tracer::recorder {

/// The times of a thread's latest context switches. All are zero without perf.
struct LastSwitches {
  uint64_t sleep = 0; ///< Pre-emption doesn't count.
  uint64_t wake = 0;
  uint64_t end = 0;

  void add(const trace::ContextSwitch& change) {
    using enum trace::ContextSwitch::Kind;
    if (change.kind == out) sleep = change.time;
    if (change.kind == in && wake < sleep) wake = change.time;
    if (change.kind == exit) end = change.time;
  }
};

/// A thread that ended with calls still open.
struct LastMoments {
  uint32_t tid = 0;
  std::vector<trace::FunctionId> innermost_calls; ///< Innermost first.
  size_t depth = 0;
  std::string innermost_name;
  uint64_t last_event = 0;
  LastSwitches switches;

  /// Whether it has asked for its process's end, as by `exit`.
  bool is_exiting() const;
  /// Whether it has asked for a signal, as by `abort`.
  bool is_raising() const;
};

/// Puts first the thread that is likeliest to have caused `signal`, and idle ones last.
void sort_by_suspicion(std::vector<LastMoments>& threads, uint32_t signal);

} // namespace tracer::recorder
