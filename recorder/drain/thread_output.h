// Where one thread's calls go once they are strictly nested:
//
//    the counts for --cull -> the filters -> gaps where tracing was off -> the flight recorder's ring, or the
//    trace
#pragma once

#include "recorder/control/controller.h"
#include "trace/select/off_gaps.h"
#include "trace/select/stage.h"

namespace tracer::recorder {

// The events that are no calls. Each shows in the trace as a call of a pseudo function.

/// The thread was off the CPU.
struct OffCpu {
  uint64_t start;
  uint64_t end;
  bool is_preempted;
};

/// Calls that the runtime overwrote, or with `PseudoKind::lost` dropped, beneath the innermost open call.
struct Gap {
  uint64_t start;
  uint64_t end;
  trace::PseudoKind kind = trace::PseudoKind::overwritten;
};

struct Mark {
  uint64_t time;
  std::string_view text;
};

/// Of a kind that has labels, such as a counter or a probe.
struct Instant {
  uint64_t time;
  trace::PseudoKind kind;
  std::string_view label;
  std::string_view arguments;
};

/// The stages that the outputs of all threads share.
struct OutputStages {
  CullPolicy* cull_policy; ///< Null without --cull.
  const select::Selection& selection;
  FlightRecorder* flight_recorder; ///< Null without --ring.
  trace::Writer& writer;
  FunctionTable& functions;
  ValueAttachments& values;
  WaitTotals& waits;
  const select::TraceSwitch& tracing;
  bool shows_events; ///< False with --no-event, which `selection` doesn't know of.
  /// With no clock, the time that all events are written with. Their own are rough ones, which only serve to
  /// put threads in order.
  std::optional<uint64_t> fixed_time;
};

class ThreadOutput final : public CallSink {
public:
  /// `names` has those of the functions that values point to.
  ThreadOutput(const OutputStages& stages, const AddressNames& names, trace::ThreadId thread);

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) override;
  void leave(uint64_t time, trace::Ending ending) override;
  void append(trace::PlainRun run) override;
  void append(const trace::ValueRun& unnamed) override;
  UsualLayout attach(uint32_t own_program, uint64_t time, const CapturedValues& values) override;
  void attach_call_site(uint32_t id, uint64_t time) override;
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes);
  uint64_t last_time() const override { return last_time_; }

  /// The thread waits for the recorder, until `end_wait` or any other event but an `OffCpu`.
  void begin_wait(uint64_t time);
  /// Does nothing if no wait is open.
  void end_wait(uint64_t time);

  /// Whatever the thread did from `time` until its next event is unknown.
  void lose_events(uint64_t time) { begin_event(trace::PseudoKind::lost, time); }

  /// Left out as far as it is part of a wait for the recorder, or of a gap.
  void add(const OffCpu& wait);
  /// For one that goes on at its `end`. It lasts until it is added, or until any other event.
  void begin(const OffCpu& wait);
  /// Add it before the `OffCpu`s that lie within it.
  void add(const Gap& gap);
  void add(const Mark& mark);
  void add(const Instant& instant);
  /// Whether the filters would let an event through here.
  bool is_showing(uint64_t time) const { return !filter_ || filter_->is_showing(time); }

  // The kernel's calls lie on top of the tracker's, and must have ended before that has another event.
  void enter_kernel(trace::FunctionId function, uint64_t time);
  /// Ends those beyond `depth`.
  void leave_kernel(uint32_t depth, uint64_t time, trace::Ending ending);
  uint32_t kernel_depth() const { return kernel_depth_; }
  bool is_in_wait_or_gap() const { return open_event_ && is_wait_or_gap(open_event_->kind); }

  /// No event before `time` is to come: passes on what only waited to see how long it would last. Returns the
  /// earliest time about which it may still ask whether tracing was on.
  uint64_t catch_up(uint64_t time);
  void flush() { writer_.flush(); }
  /// The last call, once every open call has been closed. Returns `CallWriter::pseudo_calls`.
  uint64_t close();

private:
  /// A call of a pseudo function, whose end isn't known yet.
  struct OpenEvent {
    trace::PseudoKind kind;
    uint64_t start;
    bool is_hidden;
    bool is_after_unseen_exit;
  };

  uint64_t time_to_write(uint64_t time);
  void end_interlude(uint64_t time);
  void begin_event(trace::PseudoKind kind, uint64_t time);
  void end_event(uint64_t time, trace::Ending ending = trace::Ending::returned);
  void add_pseudo_call(trace::FunctionId function, uint64_t start, uint64_t end, std::string_view arguments);
  template <typename Action>
  void with_sink(Action action);

  const OutputStages stages_;
  const AddressNames& names_;
  CallWriter writer_;
  std::optional<select::Stage> filter_;
  select::OffGaps off_gaps_;
  FlightRing* ring_ = nullptr;
  std::vector<trace::OpenCall> open_calls_; ///< Only with --cull.
  std::optional<OpenEvent> open_event_;
  bool is_after_unseen_exit_ = false;
  uint32_t kernel_depth_ = 0;
  uint64_t last_time_ = 0;
};

} // namespace tracer::recorder
