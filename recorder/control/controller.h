// Decides when a recording is on, what it keeps and when it ends: by options, by triggers and on request.
#pragma once

#include "recorder/control/cost_meter.h"
#include "recorder/control/flight_recorder.h"
#include "recorder/modules/plan.h"
#include "recorder/stacks/thread_stack.h"

namespace tracer::recorder {

/// Zero means that there is no such limit, or no ring.
struct ControlOptions {
  uint64_t ring_size = 0;
  uint32_t max_snapshots = 100;
  bool drops = false; ///< The program never waits for the recorder. A ring in its own memory implies it.
  bool cull = false;
  uint64_t delay = 0;    ///< Then tracing is switched on.
  uint64_t duration = 0; ///< From the end of that.
  uint64_t max_size = 0;
  std::map<int, abi::Request> signals;
  uint64_t room_for_snapshots = 0; ///< Once the trace is this large, only the last is taken.
};

/// How often, and for how long, the program's threads have waited for the recorder.
struct WaitTotals {
  uint64_t count = 0;
  uint64_t time = 0;

  /// Such as "1.250 ms in 3 waits".
  std::string text() const;
};

/// Leaves out the filters for what the runtime never reports, since any filter slows the recorder down.
select::FilterOptions filters_for_recorder(select::FilterOptions filters);

class Controller {
public:
  /// `filters` are as the user gave them.
  Controller(const ControlOptions& options, const select::FilterOptions& filters, Host& host,
             abi::Clock clock, Plan& plan, select::Selection& selection, trace::Writer& writer,
             trace::Omissions& omissions);
  Controller(const Controller&) = delete;

  FlightRecorder* flight_recorder() { return flight_recorder_ ? &*flight_recorder_ : nullptr; }
  const TracingGaps& gaps() const { return gaps_; }
  /// Some thread has calls that went unseen, as if tracing had been off.
  void note_lost_calls() { gaps_.changes++; }
  WaitTotals& waits() { return waits_; }
  /// When tracing was on, whether the runtime or the filters switch it.
  select::TraceSwitch& tracing() { return is_switched_by_runtime_ ? runtime_switch_ : selection_.tracing(); }
  bool shows_events() const { return shows_events_; }

  /// Call this when the program starts.
  void start();
  void set_tick_length(double nanoseconds);
  void end_delay_if_due(uint64_t now);

  /// How many slots must be free, so that no thread has to wait for one.
  uint32_t spare_slots() const;
  /// Under --ring, the threads' events are taken only now and then. It counts on a drain if it returns true.
  bool is_drain_due(uint64_t now);
  void drain_soon() { next_drain_ = 0; }
  /// Has the threads keep what they have, until a drain has taken it.
  void prepare_for_snapshot();

  /// For `tracer on` and the like. Fails with a message for that command's user.
  void take_command(abi::Request request);
  /// For the program's own request, which has switched the runtime already.
  void take_request(abi::Request request, uint64_t time);
  void take_cost(const CostSample& sample);
  /// Tells readers that the calls which are open in the trace have lasted until `time`.
  void write_heartbeat_if_due(uint64_t time);
  /// Writes what was held back. Call it once every thread has ended. Returns how many of the calls that the
  /// flight recorder wrote were of pseudo functions.
  uint64_t finish(bool was_cut_short);

  void stop_at(uint64_t time, std::string reason);
  /// No event from this time on belongs in the trace.
  uint64_t cutoff() const { return cutoff_; }
  /// How many more bytes the trace may take. When that is next to none, this ends the recording.
  uint64_t check_room();
  /// Why the recording should end now, or nothing.
  std::string reason_to_stop() const;

private:
  void take_trigger(select::Actions::Flag trigger, uint64_t time);
  bool has_room_for_snapshot() const;
  bool take_snapshot(uint64_t time);
  void write_heartbeat(uint64_t time);
  void switch_tracing(bool on, uint64_t time);

  ControlOptions options_;
  Host& host_;
  select::Selection& selection_;
  trace::Writer& writer_;
  trace::Omissions& omissions_;
  CullPolicy* cull_policy_;
  bool has_clock_;
  bool is_switched_by_runtime_; ///< Or else by the filters.
  bool shows_events_;
  uint32_t whole_rings_;            ///< As in `abi::Retention`.
  uint64_t shortest_snapshot_call_; ///< No shorter call takes a snapshot.
  uint64_t shortest_kept_call_;     ///< The same for passing -t. Zero or UINT64_MAX if that keeps none.
  select::TraceSwitch runtime_switch_{true};
  TracingGaps gaps_;
  std::optional<FlightRecorder> flight_recorder_;
  MeanCost cost_;
  WaitTotals waits_;
  uint64_t last_heartbeat_ = 0;
  uint64_t bytes_after_heartbeat_ = 0;
  uint64_t quiet_since_ = 0; ///< From when only heartbeats were written.
  bool has_been_off_ = false;
  bool has_run_out_of_room_ = false;
  uint64_t delay_end_ = UINT64_MAX;
  uint64_t next_drain_ = 0;
  uint64_t cutoff_ = UINT64_MAX;
  std::string cutoff_reason_;
};

} // namespace tracer::recorder
