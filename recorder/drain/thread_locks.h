// Follows which locks one thread holds and what it waits on, and adds what has ended to its process's round.
#pragma once

#include "recorder/drain/wait_causes.h"
#include "recorder/stacks/thread_stack.h"

#include <optional>

namespace tracer::recorder {

class ThreadLocks {
public:
  ThreadLocks(LockRound& round, const std::vector<Edge>& edges, const TracingGaps& gaps,
              trace::ThreadId thread)
      : round_(round), edges_(edges), gaps_(gaps), thread_(thread) {}

  void take(std::span<const LockEvent> events);
  /// Comes before the event that follows it.
  void take_time_off_cpu(uint64_t start, bool is_preempted);
  /// Some events are missing, so any lock may have been released, and any wait may have ended.
  void lose_events() {
    held_.clear();
    is_waiting_ = false;
  }
  /// The thread or the recording ends, with these calls open.
  void cut_off(std::span<const Frame> open_calls, uint64_t time);

  /// Null unless it is in a call that may wait.
  Waiter* waiter() { return is_waiting_ ? &waiter_ : nullptr; }
  /// Their ends are UINT64_MAX.
  std::span<const Hold> open_holds() const;

private:
  bool take_plain_hold(const LockEvent& entry, const LockEvent& exit, const LockEvent& release);
  void enter(const LockEvent& event, const Edge& edge);
  void enter_futex(const LockEvent& event, const Edge& edge, uint64_t address);
  void leave(const LockEvent& event, const LockCall& call);
  void begin_wait(const LockEvent& event, const Edge& edge, uint64_t address, trace::WaitKind kind);
  uint64_t last_held() const { return held_.empty() ? 0 : held_.back().address; }
  void begin_hold(uint64_t address, uint64_t time, uint64_t caller, bool is_shared);
  void end_hold(uint64_t address, uint64_t time, uint64_t caller);

  LockRound& round_;
  const std::vector<Edge>& edges_;
  const TracingGaps& gaps_;
  trace::ThreadId thread_;
  uint64_t gap_changes_seen_ = gaps_.changes;
  std::vector<Hold> held_;   ///< The latest last.
  uint64_t coming_hold_ = 0; ///< The mutex of an open call that leaves its waiting to a callee.
  Waiter waiter_;
  uint32_t waiter_edge_ = 0;
  bool is_waiting_ = false;
};

} // namespace tracer::recorder
