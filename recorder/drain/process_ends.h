// Joins the signals that ended processes with the calls that were open in them. The two arrive apart, in
// either order: a thread's end is noticed by asking the kernel, and the signal is learnt by whoever waits.
#pragma once

#include "recorder/drain/deaths.h"
#include "recorder/drain/thread.h"

#include <deque>

namespace tracer::recorder {

class ProcessEnds {
public:
  ProcessEnds(trace::Writer& writer, const FunctionTable& functions)
      : writer_(writer), functions_(functions) {}

  /// Before its open calls are closed at `time`.
  void add_thread(const Thread& thread, uint64_t time);
  /// The process has called exec, so the calls that were open in it are not where it ends.
  void forget(uint32_t pid);
  void add_signal(const abi::Signalled& report, bool is_program, uint64_t now);

  /// Whether a signal waits for `settle`.
  bool is_waiting() const { return !signals_.empty(); }
  /// Call this when every thread that had exited has been added. It writes the ends whose signals came before
  /// the previous call: only their threads are sure to have been known.
  void settle();

  const Deaths& deaths() const { return deaths_; }

private:
  struct EndedProcess {
    uint32_t parent_pid;
    uint64_t round; ///< In which its last thread was added.
    trace::ProcessEnd end;
    std::vector<LastMoments> threads = {};
  };
  struct PendingSignal {
    abi::Signalled report;
    bool is_program;
    uint64_t time;
    uint64_t round;
  };

  std::deque<EndedProcess>::iterator find(uint32_t pid);
  std::deque<EndedProcess>::iterator find_child_for(const PendingSignal& signal);
  Death name_calls(const EndedProcess& process) const;
  void write(const PendingSignal& signal);

  trace::Writer& writer_;
  const FunctionTable& functions_;
  std::deque<EndedProcess> ended_; ///< The latest few that had open calls, the oldest first.
  std::deque<PendingSignal> signals_;
  std::deque<uint32_t> written_pids_; ///< The latest few, since a signal may be reported twice.
  uint64_t round_ = 0;                ///< Counts the calls of `settle`.
  Deaths deaths_;
};

} // namespace tracer::recorder
