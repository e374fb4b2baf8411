#include "recorder/drain/thread_output.h"

namespace tracer::recorder {

ThreadOutput::ThreadOutput(Context& context, trace::ThreadId thread)
    : context_(context), writer_(context, thread), culler_(context.steering->culler()) {
  if (context.selection.is_active()) stage_.emplace(context.selection);
  if (FlightRecorder* recorder = context.steering->flight_recorder()) ring_ = &recorder->add_thread(thread);
}

template <typename Action>
void ThreadOutput::with_sink(Action action) {
  if (ring_)
    action(*ring_);
  else
    action(writer_);
}

/// With no clock, events still have rough times, to put threads in order. Those must not pass for durations.
uint64_t ThreadOutput::time_to_write(uint64_t time) {
  last_time_ = std::max(last_time_, time);
  return context_.clock.kind() == abi::Clock::none ? context_.start_time : last_time_;
}

void ThreadOutput::enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
  time = time_to_write(time);
  if (culler_) culler_calls_.push_back({time, function, opening});
  with_sink([&](auto& sink) {
    stage_ ? stage_->enter(sink, function, time, opening) : sink.enter(function, time, opening);
  });
}

void ThreadOutput::leave(uint64_t time, trace::Ending ending) {
  time = time_to_write(time);
  if (culler_) {
    const trace::OpenCall call = culler_calls_.back();
    culler_calls_.pop_back();
    if (ending == trace::Ending::returned && call.opening == trace::Opening::called)
      culler_->count(call.function, call.start, time);
  }
  with_sink([&](auto& sink) { stage_ ? stage_->leave(sink, time, ending) : sink.leave(time, ending); });
}

void ThreadOutput::append(trace::PlainRun run) {
  const bool has_rough_steps = context_.clock.kind() == abi::Clock::none && run.end != run.origin;
  if (stage_ || culler_ || has_rough_steps) {
    for (const trace::PlainEvent event : run.events) event.send_to(*this, run.origin += event.step);
    return;
  }
  run.origin = time_to_write(run.origin);
  run.end = time_to_write(run.end);
  with_sink([&](auto& sink) { sink.append(run); });
}

void ThreadOutput::attach(trace::format::Attachment kind, uint64_t time, std::string_view text) {
  if (text.empty()) return;
  time = time_to_write(time);
  with_sink(
      [&](auto& sink) { stage_ ? stage_->attach(sink, kind, time, text) : sink.attach(kind, time, text); });
}

void ThreadOutput::add_event(trace::FunctionId event, uint64_t start, uint64_t end,
                             std::string_view arguments) {
  enter(event, start);
  attach(trace::format::Attachment::arguments, start, arguments);
  leave(end);
}

void ThreadOutput::close() {
  flush();
  if (ring_) context_.steering->flight_recorder()->end_thread(*std::exchange(ring_, nullptr));
}

} // namespace tracer::recorder
