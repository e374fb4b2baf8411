#include "recorder/drain/thread_output.h"

#include "utils/error.h"

namespace tracer::recorder {

ThreadOutput::ThreadOutput(const OutputStages& stages, const AddressSpace& space, trace::ThreadId thread)
    : stages_(stages), space_(space), writer_(stages.writer, stages.functions, thread) {
  if (stages.selection.is_active()) filter_.emplace(stages.selection);
  if (stages.flight_recorder) ring_ = &stages.flight_recorder->add_thread(thread);
}

template <typename Action>
void ThreadOutput::with_sink(Action action) {
  if (ring_)
    action(*ring_);
  else
    action(writer_);
}

uint64_t ThreadOutput::time_to_write(uint64_t time) {
  last_time_ = std::max(last_time_, time);
  return stages_.fixed_time.value_or(last_time_);
}

void ThreadOutput::enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
  end_wait(time);
  time = time_to_write(time);
  if (stages_.cull_policy) open_calls_.push_back({time, function, opening});
  with_sink([&](auto& sink) {
    filter_ ? filter_->enter(sink, function, time, opening) : sink.enter(function, time, opening);
  });
}

void ThreadOutput::leave(uint64_t time, trace::Ending ending) {
  end_wait(time);
  time = time_to_write(time);
  if (stages_.cull_policy) {
    const trace::OpenCall call = open_calls_.back();
    open_calls_.pop_back();
    if (ending == trace::Ending::returned && call.opening == trace::Opening::called)
      stages_.cull_policy->count(call.function, call.start, time);
  }
  with_sink([&](auto& sink) { filter_ ? filter_->leave(sink, time, ending) : sink.leave(time, ending); });
}

void ThreadOutput::append(trace::PlainRun run) {
  end_wait(run.origin);
  const bool has_rough_steps = stages_.fixed_time && run.end != run.origin;
  if (filter_ || stages_.cull_policy || has_rough_steps) {
    for (const trace::PlainEvent event : run.events) event.send_to(*this, run.origin += event.step);
    return;
  }
  run.origin = time_to_write(run.origin);
  run.end = time_to_write(run.end);
  with_sink([&](auto& sink) { sink.append(run); });
}

void ThreadOutput::attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
  if (bytes.empty()) return;
  time = time_to_write(time);
  with_sink([&](auto& sink) {
    filter_ ? filter_->attach(sink, kind, time, bytes) : sink.attach(kind, time, bytes);
  });
}

void ThreadOutput::attach(trace::FunctionId function, uint64_t time, const CapturedValues& values) {
  const bool is_entry = !values.is_result;
  attach(is_entry ? trace::format::argument_bytes : trace::format::result_bytes, time,
         stages_.values.attachment_of(values, function, space_));
}

void ThreadOutput::begin_wait(uint64_t time) {
  if (stages_.fixed_time || wait_start_) return;
  enter(stages_.functions.event(trace::PseudoKind::wait), time, trace::Opening::called);
  wait_start_ = last_time_;
}

void ThreadOutput::end_wait(uint64_t time) {
  if (!wait_start_) return;
  const uint64_t start = *std::exchange(wait_start_, std::nullopt);
  leave(time, trace::Ending::returned);
  stages_.waits.count++;
  stages_.waits.time += last_time_ - start;
}

void ThreadOutput::add(const Gap& gap) {
  add_pseudo_call(stages_.functions.event(gap.kind), gap.start, gap.end, "");
}

void ThreadOutput::add(const OffCpu& wait) {
  if (wait_start_) return;
  const auto kind = wait.is_preempted ? trace::PseudoKind::preempted : trace::PseudoKind::schedule;
  add_pseudo_call(stages_.functions.event(kind), wait.start, wait.end, "");
}

void ThreadOutput::add(const Mark& mark) {
  add_pseudo_call(stages_.functions.event(trace::PseudoKind::mark), mark.time, mark.time,
                  fmt::format("\"{}\"", mark.text));
}

void ThreadOutput::add(const CounterSample& sample) {
  constexpr size_t most_counters = 10'000;
  constexpr auto kind = trace::PseudoKind::counter;
  FunctionRegistry& functions = stages_.functions;
  const bool has_room = functions.has_event(kind, sample.name) || functions.event_count() < most_counters;
  add_pseudo_call(functions.event(kind, has_room ? sample.name : "(too many names)"), sample.time,
                  sample.time, std::to_string(sample.value));
}

void ThreadOutput::add_pseudo_call(trace::FunctionId function, uint64_t start, uint64_t end,
                                   std::string_view arguments) {
  enter(function, start, trace::Opening::called);
  attach(trace::format::arguments, start, arguments);
  leave(end, trace::Ending::returned);
}

uint64_t ThreadOutput::close() {
  end_wait(last_time_);
  flush();
  if (ring_) stages_.flight_recorder->end_thread(*std::exchange(ring_, nullptr));
  return writer_.pseudo_calls();
}

} // namespace tracer::recorder
