#include "analysis/interruptions.h"

#include "trace/hidden_time.h"

namespace tracer::analysis {

Interruptions::Interruptions(TraceView& view, trace::ThreadId thread)
    : view_(view), reader_(view.read_unfiltered(thread, {})) {}

void Interruptions::advance_to(uint64_t time) {
  gaps_ += view_.selection().tracing().next_change(time_) <= time;
  while (!has_ended_) {
    if (unread_.empty()) unread_ = reader_->next();
    has_ended_ = unread_.empty();
    if (has_ended_ || unread_.front().time > time) break;
    // A gap that starts now comes after the call that asks.
    if (unread_.front().time == time && unread_.front().kind == trace::Event::Kind::entry) break;
    take(unread_.front());
    unread_ = unread_.subspan(1);
  }
  run_until(time);
  cpu_time_asked_ = cpu_time_;
}

void Interruptions::take(const trace::Event& event) {
  using Kind = trace::Event::Kind;
  run_until(event.time);
  if (event.kind == Kind::entry) {
    const trace::PseudoTime time = view_.functions().pseudo_time(event.function);
    open_events_ += open_events_ > 0 || time != trace::PseudoTime::none;
    gaps_ += time == trace::PseudoTime::gap;
  } else if (event.kind == Kind::exit) {
    open_events_ -= open_events_ > 0;
  } else if (event.kind == Kind::hidden_time) {
    cpu_time_ -= std::min(trace::hidden_nanoseconds(reader_->bytes(event)), cpu_time_ - cpu_time_asked_);
  }
}

void Interruptions::run_until(uint64_t time) {
  if (time <= time_) return;
  if (open_events_ == 0) cpu_time_ += time - time_;
  time_ = time;
}

} // namespace tracer::analysis
