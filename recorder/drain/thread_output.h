// Where one thread's calls go once they are strictly nested:
//
//    the culler's count -> the filters -> the flight recorder's ring, or the trace
#pragma once

#include "recorder/control/steering.h"
#include "trace/select/stage.h"

namespace tracer::recorder {

class ThreadOutput {
public:
  ThreadOutput(Context& context, trace::ThreadId thread);

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening = trace::Opening::called);
  void leave(uint64_t time, trace::Ending ending = trace::Ending::returned);
  void append(trace::PlainRun run);

  /// Arguments right after `enter`, or a result right before `leave`. Empty text is left out.
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view text);
  void add_event(trace::FunctionId event, uint64_t start, uint64_t end, std::string_view arguments = {});

  void flush() { writer_.encoder().flush(); }
  /// The last call, once every open call has been closed.
  void close();
  /// Also of an event that was left out.
  uint64_t last_time() const { return last_time_; }

private:
  uint64_t time_to_write(uint64_t time);
  template <typename Action>
  void with_sink(Action action);

  Context& context_;
  CallWriter writer_;
  std::optional<select::Stage> stage_;
  FlightRing* ring_ = nullptr;
  Culler* culler_;
  std::vector<trace::OpenCall> culler_calls_;
  uint64_t last_time_ = 0;
};

} // namespace tracer::recorder
