// Where one thread's calls go once they are strictly nested:
//
//    the counts for --cull -> the filters -> the flight recorder's ring, or the trace
#pragma once

#include "recorder/control/controller.h"
#include "recorder/modules/culling.h"
#include "recorder/modules/value_attachments.h"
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

struct CounterSample {
  uint64_t time;
  std::string_view name;
  int64_t value;
};

/// The stages that the outputs of all threads share.
struct OutputStages {
  CullPolicy* cull_policy; ///< Null without --cull.
  const select::Selection& selection;
  FlightRecorder* flight_recorder; ///< Null without --ring.
  trace::Writer& writer;
  FunctionRegistry& functions;
  ValueAttachments& values;
  WaitTotals& waits;
  /// With no clock, the time that all events are written with. Their own are rough ones, which only serve to
  /// put threads in order.
  std::optional<uint64_t> fixed_time;
};

class ThreadOutput final : public CallSink {
public:
  /// `space` names the functions that values point to.
  ThreadOutput(const OutputStages& stages, const AddressSpace& space, trace::ThreadId thread);

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) override;
  void leave(uint64_t time, trace::Ending ending) override;
  void append(trace::PlainRun run) override;
  void attach(trace::FunctionId function, uint64_t time, const CapturedValues& values) override;
  uint64_t last_time() const override { return last_time_; }

  /// The thread waits for the recorder, until `end_wait` or any other event but an `OffCpu`.
  void begin_wait(uint64_t time);
  /// Does nothing if no wait is open.
  void end_wait(uint64_t time);

  /// Left out if it is part of a wait for the recorder.
  void add(const OffCpu& wait);
  /// Add it before the `OffCpu`s that lie within it.
  void add(const Gap& gap);
  void add(const Mark& mark);
  void add(const CounterSample& sample);

  void flush() { writer_.flush(); }
  /// The last call, once every open call has been closed. Returns `CallWriter::pseudo_calls`.
  uint64_t close();

private:
  uint64_t time_to_write(uint64_t time);
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes);
  void add_pseudo_call(trace::FunctionId function, uint64_t start, uint64_t end, std::string_view arguments);
  template <typename Action>
  void with_sink(Action action);

  const OutputStages stages_;
  const AddressSpace& space_;
  CallWriter writer_;
  std::optional<select::Stage> filter_;
  FlightRing* ring_ = nullptr;
  std::vector<trace::OpenCall> open_calls_; ///< Only with --cull.
  std::optional<uint64_t> wait_start_;
  uint64_t last_time_ = 0;
};

} // namespace tracer::recorder
