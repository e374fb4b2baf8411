#include "recorder/drain/thread_output.h"

#include "utils/error.h"

namespace tracer::recorder {
namespace {

using trace::PseudoKind;

PseudoKind kind_of(const OffCpu& wait) {
  return wait.is_preempted ? PseudoKind::preempted : PseudoKind::schedule;
}

} // namespace

ThreadOutput::ThreadOutput(const OutputStages& stages, const AddressNames& names, trace::ThreadId thread)
    : stages_(stages), names_(names), writer_(stages.writer, stages.functions, thread),
      off_gaps_(stages.selection, stages.tracing, [this] {
        return stages_.shows_events ? std::optional(stages_.functions.event(PseudoKind::off)) : std::nullopt;
      }) {
  if (stages.selection.is_active())
    filter_.emplace(stages.selection,
                    [&values = stages.values](uint64_t id) { return values.find_layout(id); });
  if (stages.flight_recorder) ring_ = &stages.flight_recorder->add_thread(thread);
}

template <typename Action>
void ThreadOutput::with_sink(Action action) {
  if (ring_)
    action(select::OffGaps::Adapter<FlightRing>{off_gaps_, *ring_});
  else
    action(select::OffGaps::Adapter<CallWriter>{off_gaps_, writer_});
}

uint64_t ThreadOutput::time_to_write(uint64_t time) {
  last_time_ = std::max(last_time_, time);
  return stages_.fixed_time.value_or(last_time_);
}

/// Ends what only lasts until the next event.
void ThreadOutput::end_interlude(uint64_t time) {
  if (open_event_) end_event(time);
  if (!std::exchange(is_after_unseen_exit_, false) || stages_.fixed_time) return;
  // The call may have run for any part of this time, so it isn't its caller's own.
  const uint64_t end = std::min(time, stages_.tracing.first_time(false, last_time_));
  if (end > last_time_) attach(trace::format::hidden_time, end, std::to_string(end - last_time_));
}

void ThreadOutput::enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
  end_interlude(time);
  time = time_to_write(time);
  if (stages_.cull_policy) open_calls_.push_back({time, function, opening});
  with_sink([&](auto sink) {
    filter_ ? filter_->enter(sink, function, time, opening) : sink.enter(function, time, opening);
  });
}

void ThreadOutput::enter_kernel(trace::FunctionId function, uint64_t time) {
  enter(function, time, trace::Opening::called);
  kernel_depth_++;
}

void ThreadOutput::leave_kernel(uint32_t depth, uint64_t time, trace::Ending ending) {
  for (; kernel_depth_ > depth; kernel_depth_--) leave(time, ending);
}

void ThreadOutput::leave(uint64_t time, trace::Ending ending) {
  // Another thread has taken this one's fiber over, which was suspended before the system call.
  if (ending == trace::Ending::suspended) leave_kernel(0, time, trace::Ending::unknown);
  if (open_event_) end_event(time, ending == trace::Ending::still_running ? ending : trace::Ending::returned);
  end_interlude(time);
  is_after_unseen_exit_ = ending == trace::Ending::unknown;
  time = time_to_write(time);
  if (stages_.cull_policy) {
    const trace::OpenCall call = open_calls_.back();
    open_calls_.pop_back();
    if (ending == trace::Ending::returned && call.opening == trace::Opening::called && kernel_depth_ == 0)
      stages_.cull_policy->count(call.function, call.start, time);
  }
  with_sink([&](auto sink) { filter_ ? filter_->leave(sink, time, ending) : sink.leave(time, ending); });
}

void ThreadOutput::append(trace::PlainRun run) {
  end_interlude(run.origin);
  const bool has_rough_steps = stages_.fixed_time && run.end != run.origin;
  if (stages_.cull_policy || has_rough_steps) {
    for (const trace::PlainEvent event : run.events) event.send_to(*this, run.origin += event.step);
    return;
  }
  run.origin = time_to_write(run.origin);
  run.end = time_to_write(run.end);
  with_sink([&](auto sink) { filter_ ? filter_->append(sink, {run}) : sink.append(run); });
}

void ThreadOutput::attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
  if (bytes.empty()) return;
  time = time_to_write(time);
  with_sink([&](auto sink) {
    filter_ ? filter_->attach(sink, kind, time, bytes) : sink.attach(kind, time, bytes);
  });
}

void ThreadOutput::append(const trace::ValueRun& unnamed) {
  const trace::ValueRun run = stages_.values.with_names(unnamed, names_);
  if (stages_.cull_policy || stages_.fixed_time) return run.send_to(*this);
  end_interlude(run.calls.origin);
  last_time_ = run.calls.end;
  with_sink([&](auto sink) { filter_ ? filter_->append(sink, run) : sink.append(run); });
}

UsualLayout ThreadOutput::attach(uint32_t own_program, uint64_t time, const CapturedValues& values) {
  const auto [bytes, layout] = stages_.values.attachment_of(values, own_program, names_);
  attach(values.is_result ? trace::format::result_bytes : trace::format::argument_bytes, time, bytes);
  return layout;
}

void ThreadOutput::attach_call_site(uint32_t id, uint64_t time) {
  attach(trace::format::call_site, time, trace::call_site_bytes(id));
}

void ThreadOutput::begin_event(PseudoKind kind, uint64_t time) {
  if (open_event_ && open_event_->kind == kind) return;
  if (open_event_) end_event(time);
  const bool is_after_unseen_exit = is_after_unseen_exit_;
  end_interlude(time);
  const bool is_hidden = kind == PseudoKind::wait && !stages_.shows_events;
  if (!is_hidden) enter(stages_.functions.event(kind), time, trace::Opening::called);
  last_time_ = std::max(last_time_, time);
  open_event_ = {kind, last_time_, is_hidden, is_after_unseen_exit};
}

void ThreadOutput::end_event(uint64_t time, trace::Ending ending) {
  const OpenEvent event = *std::exchange(open_event_, std::nullopt);
  const uint64_t duration = std::max(time, last_time_) - event.start;
  if (event.is_hidden)
    attach(trace::format::hidden_time, time, std::to_string(duration));
  else
    leave(time, ending);
  is_after_unseen_exit_ = event.is_after_unseen_exit;
  if (event.kind != PseudoKind::wait) return;
  stages_.waits.count++;
  stages_.waits.time += duration;
}

void ThreadOutput::begin_wait(uint64_t time) {
  if (!stages_.fixed_time) begin_event(PseudoKind::wait, time);
}

void ThreadOutput::end_wait(uint64_t time) {
  if (open_event_ && open_event_->kind == PseudoKind::wait) end_event(time);
}

void ThreadOutput::add(const Gap& gap) {
  add_pseudo_call(stages_.functions.event(gap.kind), gap.start, gap.end, "");
}

void ThreadOutput::begin(const OffCpu& wait) {
  const uint64_t start = stages_.tracing.first_time(true, wait.start);
  if (!open_event_ && start <= wait.end) begin_event(kind_of(wait), start);
}

void ThreadOutput::add(const OffCpu& wait) {
  begin(wait);
  if (open_event_ && !is_wait_or_gap(open_event_->kind)) end_event(wait.end);
}

void ThreadOutput::add(const Mark& mark) {
  add_pseudo_call(stages_.functions.event(PseudoKind::mark), mark.time, mark.time,
                  fmt::format("\"{}\"", mark.text));
}

void ThreadOutput::add(const Instant& instant) {
  constexpr size_t most_names = 10'000;
  FunctionTable& functions = stages_.functions;
  const bool has_room =
      functions.event_count() < most_names || functions.has_event(instant.kind, instant.label);
  add_pseudo_call(functions.event(instant.kind, has_room ? instant.label : "(too many names)"), instant.time,
                  instant.time, instant.arguments);
}

void ThreadOutput::add_pseudo_call(trace::FunctionId function, uint64_t start, uint64_t end,
                                   std::string_view arguments) {
  enter(function, start, trace::Opening::called);
  attach(trace::format::arguments, start, arguments);
  leave(end, trace::Ending::returned);
}

uint64_t ThreadOutput::catch_up(uint64_t time) {
  time = stages_.fixed_time.value_or(std::max(time, last_time_));
  with_sink([&](auto sink) {
    if (filter_) time = filter_->catch_up(sink, time);
    off_gaps_.catch_up(sink.sink, time);
  });
  return time;
}

uint64_t ThreadOutput::close() {
  if (open_event_) end_event(last_time_);
  with_sink([&](auto sink) { off_gaps_.finish(sink.sink); });
  flush();
  if (ring_) stages_.flight_recorder->end_thread(*std::exchange(ring_, nullptr));
  return writer_.pseudo_calls();
}

} // namespace tracer::recorder
