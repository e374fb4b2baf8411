// Works out who blocked whom, and writes that to the trace. It sees the calls before the filters do.
//
//    each thread's `ThreadLocks` -> its process's `LockRound` -> `find_causes` -> the `WaitLog` -> the trace
#pragma once

#include "recorder/drain/hold_totals.h"
#include "recorder/drain/thread_locks.h"
#include "recorder/drain/thread_output.h"
#include "recorder/drain/wait_log.h"
#include "recorder/modules/plan.h"

#include <list>

namespace tracer::recorder {

class LockMonitor {
public:
  LockMonitor(const OutputStages& stages, Controller& controller)
      : stages_(stages), controller_(controller) {}

  /// It lasts until `end_thread`.
  ThreadLocks& add_thread(const std::shared_ptr<TracedProcess>& process, trace::ThreadId thread);
  /// After `ThreadLocks::cut_off`.
  void end_thread(const TracedProcess& process, ThreadLocks& thread);

  /// Every thread has been drained up to the same time.
  void end_round();
  /// Writes what it has, unless that waits for a snapshot.
  void flush();
  /// Every thread has ended.
  void finish();

  bool has_blocked_threads() const { return log_.has_blocked_threads(); }

private:
  struct ProcessLocks {
    std::shared_ptr<TracedProcess> process;
    std::list<ThreadLocks> threads = {};
    LockRound round = {};
    // What ended threads have left. The others may still act on it.
    std::vector<Waiter> cut_off = {};
    std::deque<Hold> abandoned = {};
    HoldTotals totals = {};
    std::unordered_map<uint64_t, std::string> names = {}; ///< Of what has been waited on, by address.
    std::unordered_map<uint64_t, trace::WaitKind> futex_kinds = {}; ///< By caller.
  };

  void end_round(ProcessLocks& process);
  static void classify(ProcessLocks& process, Waiter& waiter);
  std::vector<Hold> open_holds(const ProcessLocks& process) const;
  void write(ProcessLocks& process, CausedWait caused);
  void write_holds(ProcessLocks& process);
  void write_all();

  const OutputStages& stages_;
  Controller& controller_;
  std::unordered_map<const TracedProcess*, ProcessLocks> processes_;
  WaitLog log_;
  uint32_t snapshots_seen_ = 0;
};

} // namespace tracer::recorder
