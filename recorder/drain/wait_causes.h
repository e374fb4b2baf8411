// Finds the thread behind each wait, among what the threads of one process have done in one round of
// draining.
//
// Threads are not drained in exact order of time. But a thread writes the event for a release or a wake
// before it acts, so whatever has ended a wait is known by the end of the round in which that wait ends.
#pragma once

#include "trace/waits.h"

#include <span>
#include <unordered_map>

namespace tracer::recorder {

/// A hash of an address, any of whose bits will do.
constexpr uint32_t scatter(uint64_t address) {
  return static_cast<uint32_t>(address * 0x9e3779b97f4a7c15 >> 32);
}

struct Hold {
  static constexpr uint64_t unknown_start = 0; ///< It passes for having begun at the release before it.

  uint64_t address;
  uint64_t start;
  uint64_t end;
  uint64_t caller; ///< As in `LockCall`.
  trace::ThreadId thread;
  bool is_shared;
  bool is_nested; ///< In another hold of the same lock by the same thread.
};

struct Wake {
  uint64_t address;
  uint64_t time;
  uint64_t caller;
  trace::ThreadId thread;
  uint32_t count; ///< How many more waits it can end.
};

/// A call that may be waiting.
struct Waiter {
  struct Cause {
    trace::ThreadId thread = trace::Wait::nobody;
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t caller = 0;
  };

  trace::ThreadId thread = 0;
  trace::FunctionId function = 0;
  uint64_t caller = 0;
  uint64_t start = 0;
  uint64_t end = UINT64_MAX;
  uint64_t address = 0;
  uint64_t mutex = 0; ///< What a wait on a condition takes again.
  trace::WaitKind kind = trace::WaitKind::mutex;
  trace::WaitOutcome outcome = trace::WaitOutcome::blocked;
  bool has_slept = false;
  bool was_preempted = false;

  // What has been seen so far of its lock, or of its `mutex`.
  Cause holder = {};
  uint64_t last_release = 0;

  uint64_t lock() const { return is_lock(kind) ? address : mutex; }
};

/// What the threads of one process have done since the last round.
struct LockRound {
  std::vector<Hold> holds; ///< Those that have ended.
  std::vector<Wake> wakes;
  std::vector<Waiter> ended;
};

struct CausedWait {
  trace::Wait wait; ///< Without its texts.
  uint64_t other_caller;
};

/// Returns the waits among `round.ended`, and notes in each of `waiting` what the round says of it. Leaves in
/// `round.wakes` those that may yet be needed. `open_holds` are for the waits that didn't get their lock.
std::vector<CausedWait> find_causes(LockRound& round, std::span<Waiter* const> waiting,
                                    std::span<const Hold> open_holds);

} // namespace tracer::recorder
