// Under --drop a process waits only for a recorder that is at work. If it gives up, it *pauses*: it drops
// its new calls until the recorder is back, since what it knows of its code may be out of date.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// For one wait. It works before the session is joined too.
class Patience {
public:
  static constexpr long step = 1'000'000; ///< How long to sleep between two questions, in nanoseconds.

  /// Whether to go on waiting.
  bool lasts();

private:
  uint64_t last_at_work_ = 0;
};

/// Set while only the agent can be waiting, which is no thread of the program's.
extern bool has_endless_patience;

/// Whether any process has given up since the recorder last woke.
bool is_recorder_stalled();

/// Sends every entry to C++, until `resume_tracing`. Does nothing if tracing has stopped.
void pause_tracing(const ProcessLock&);
inline bool is_paused() { return load(tracer_process.is_paused); }

/// For a process that has no gate, since it is new or paused. It resumes if it can.
bool calls_are_wanted_without_gate();

inline bool calls_are_wanted() {
  const uint32_t* gate = load(tracer_process.gate);
  return gate ? !(load(*gate) & abi::gate_off) : calls_are_wanted_without_gate();
}

/// For a call that isn't recorded.
void count_if_paused();

} // namespace tracer::runtime

#pragma GCC visibility pop
