// Tells from the polls of all threads where each future starts, waits and ends. docs/async.md has the rules.
#pragma once

#include "analysis/async/polling_thread.h"

namespace tracer::analysis {

/// A visitor, for calls in time order.
class PollFollower {
public:
  PollFollower(TraceView& view, FutureNames& names, Tracks& tracks)
      : view_(view), names_(names), tracks_(tracks), futures_(names, tracks),
        threads_(view.catalog().threads.size()) {}

  void enter(const Call& call);
  void values(const Call& call, trace::StoredValues stored);
  void leave(const Call& call);
  /// Ends the futures that are still pending.
  void finish();

private:
  PollingThread& thread_of(const Call& call);
  Future::Home home_of(const Call& call, const trace::FutureSnapshot& seen) const;
  bool is_gap_in_polls(const Call& call);
  void end_all(uint64_t time);
  Future* find_continued(const Call& call, const trace::FutureSnapshot& seen);
  void begin_poll(const Call& call, const trace::FutureSnapshot& seen);
  void end_poll(PollingThread& thread, const Call& call);
  Future& stop_poll(PollingThread& thread, uint64_t time, bool discards = false);
  void interrupt_poll(Future& future, uint64_t time);
  void take_drop(const Call& call, const trace::FutureSnapshot& seen);
  void end(Future& future, Outcome outcome, uint64_t time);

  TraceView& view_;
  FutureNames& names_;
  Tracks& tracks_;
  LiveFutures futures_;
  std::vector<std::unique_ptr<PollingThread>> threads_;
  std::map<trace::ThreadId, bool> ever_polls_; ///< For the threads that have gaps.
  size_t open_gaps_ = 0;
};

} // namespace tracer::analysis
