#include "recorder/drain/thread.h"

#include "utils/checked.h"

namespace tracer::recorder {
namespace {

using abi::EventKind;

trace::Thread add_to_trace(trace::Writer& writer, const abi::Message::Thread& thread) {
  return {writer.add_thread(thread.tid, thread.pid, thread.parent_pid, ""), thread.tid, thread.pid,
          thread.parent_pid, ""};
}

abi::Ring& ring_in(SharedMemory& memory, uint32_t slot) {
  static abi::Ring empty;
  return slot == Thread::no_slot ? empty : memory.slot(slot).ring;
}

} // namespace

Thread::Thread(Host& host, const Clock& clock, Controller& controller, const OutputStages& stages,
               ForkPoints& fork_points, LockMonitor& lock_monitor, std::shared_ptr<TracedProcess> process,
               const abi::Message::Thread& description)
    : host_(host), controller_(controller), stages_(stages), fork_points_(fork_points),
      process_(std::move(process)), slot_(description.slot),
      record_(add_to_trace(stages.writer, description)), ring_(ring_in(host.memory(), slot_), clock, host),
      output_(stages, process_->names(), record_.id),
      tracker_(output_, process_->edges(), process_->fibers(), controller.gaps(), description.stack_top),
      lock_monitor_(lock_monitor) {
  if (stages.selection.records_call_sites()) tracker_.expect_call_sites();
}

void Thread::begin_inside(const StackCopy& stack) {
  tracker_.begin_inside(process_->frames_in(stack), stack.time);
  if (auto name = host_.read_thread_name(pid(), tid())) rename(std::move(*name), time_of_name_);
}

void Thread::take_slot(const abi::Message::Thread& description) {
  slot_ = description.slot;
  ring_.begin_at(ring_in(host_.memory(), slot_));
  tracker_.set_stack_top(description.stack_top);
}

/// With no clock, an event from after the horizon can't be told from an earlier one, so the message about
/// its edge may not have been served. Such an event waits for the next horizon.
bool Thread::waits_for_edge(abi::Event event, uint64_t horizon) {
  if (!stages_.fixed_time || !event.is_call()) return false;
  if (event.edge() < process_->edges().size()) return false;
  if (early_event_.index != ring_.cursor()) early_event_ = {ring_.cursor(), horizon};
  return early_event_.horizon == horizon;
}

Thread::NextEvent Thread::next_event(uint64_t horizon) {
  const std::optional<abi::Event> event = ring_.peek();
  if (std::exchange(damaged_words_seen_, ring_.damaged_words()) != ring_.damaged_words() && last_time() > 0) {
    output_.lose_events(last_time());
    locks_.lose_events();
  }
  if (!event || waits_for_edge(*event, horizon)) return {{}, never};
  return {*event, ring_.window().time_of(*event)};
}

/// With nothing unusual to see here, a fiber may go to another thread and come back, or another thread may
/// switch tracing. A short lead keeps turns long enough to be cheap.
uint64_t Thread::most_ahead_of_others() const {
  constexpr uint64_t short_lead = 100'000;
  const bool is_off = controller_.gaps().is_open && !stages_.fixed_time;
  return tracker_.is_on_fiber() || is_off ? 0 : short_lead;
}

void Thread::drain(uint64_t horizon, uint64_t others_next_time, uint32_t batch) {
  const uint32_t start = ring_.cursor();
  for (;;) {
    const uint64_t end = std::min(horizon, controller_.cutoff()); // A trigger can bring the cutoff forward.
    const auto [event, time] = next_event(horizon);
    const uint32_t taken = ring_.cursor() - start;
    if (time >= end || taken >= batch) break;
    const bool is_turn_over = time > others_next_time;
    const uint64_t latest = saturating_add(others_next_time, most_ahead_of_others());
    if (time > latest) break;
    write_waits(time + 1);
    output_.leave_kernel(0, output_.last_time(), trace::Ending::unknown);

    const uint64_t until =
        std::min({end, waits_.next_end(), kernel_.next_time(), std::max(latest, time + 1)});
    const size_t usual = readings_.awaits_call_event()
                             ? 0
                             : tracker_.take_usual_events(ring_.words_ahead(batch - taken), ring_.cursor(),
                                                          ring_.window(), until);
    ring_.advance(usual);
    locks_.take(tracker_.take_lock_events());
    if (usual > 0) continue;
    if (is_turn_over) break;
    take(event, time);
  }
  ring_.release_space(/*more_follows=*/ring_.cursor() - start >= batch);
}

uint32_t Thread::flags_of(uint32_t edge) const {
  return edge < process_->edges().size() ? process_->edges()[edge].flags : undefined;
}

void Thread::take(abi::Event event, uint64_t time) {
  const uint64_t sp = ring_.window().sp_of(event);
  const std::string_view data = ring_.take();
  switch (event.kind()) {
  case EventKind::unwind: tracker_.unwind(sp, time); break;
  case EventKind::jump: tracker_.jump(sp, time); break;
  case EventKind::fork:
    tracker_.catch_up(sp, time);
    fork_points_.add(event.edge(), tracker_.stack(), process_);
    break;
  case EventKind::inherit: {
    const auto stack = fork_points_.take(event.edge());
    tracker_.inherit(stack ? &*stack : nullptr, time);
    break;
  }
  case EventKind::notice: take_notice(static_cast<abi::Notice>(event.edge()), data, sp, time); break;
  default: take_call_event(event, data, sp, time);
  }
}

void Thread::take_call_event(abi::Event event, std::string_view data, uint64_t sp, uint64_t time) {
  const bool is_entry = event.is_entry();
  const uint32_t flags = flags_of(event.edge());
  if (flags & probe) {
    const auto size = event.has_values() ? std::optional(data.size()) : std::nullopt;
    if (const auto cost = cost_meter_.take(is_entry, size, time)) controller_.take_cost(*cost);
    return;
  }
  if (flags & undefined) {
    undefined_calls_ += is_entry;
    return;
  }
  const Edge& edge = process_->edges()[event.edge()];
  const CapturedValues values{!is_entry, is_entry ? edge.argument_program : edge.result_program, data};
  const CapturedValues* wanted = event.has_values() ? &values : nullptr;
  if (is_entry) {
    tracker_.enter(event.edge(), sp, time, wanted);
    readings_.after_entry(time);
  } else {
    tracker_.leave(event.edge(), sp, time, wanted, trace::Ending::returned, readings_.before_exit(sp, time));
  }
  if (!(flags & (is_entry ? lock_entry : lock_exit))) return;
  LockEvent lock_event{output_.last_time(), event.edge(), !is_entry, {}};
  data.copy(lock_event.data.data(), lock_event.data.size());
  locks_.take({&lock_event, 1});
}

void Thread::take_notice(abi::Notice notice, std::string_view data, uint64_t sp, uint64_t time) {
  switch (notice) {
  case abi::Notice::time_base:
  case abi::Notice::moved: return;                            // The ring's reader takes these.
  case abi::Notice::trigger: return controller_.drain_soon(); // Its exit may be yet to come.
  case abi::Notice::overwritten:
  case abi::Notice::lost: return take_gap(notice, time);
  case abi::Notice::dropping:
    controller_.note_lost_calls();
    locks_.lose_events();
    return output_.lose_events(time);
  case abi::Notice::interrupted: return tracker_.expect_handler(sp);
  case abi::Notice::lost_exits: return tracker_.lose_exits_up_to(sp, time);
  case abi::Notice::thread_name: return rename(std::string(data.substr(0, data.find('\0'))), time);
  case abi::Notice::given_name:
    if (ByteReader reader(as_bytes(data)); data.size() >= sizeof(uint32_t))
      given_names_.push_back({reader.u32(), time, std::string(as_text(reader.rest()))});
    return;
  case abi::Notice::request:
  case abi::Notice::annotation: return take_request(data, sp, time);
  case abi::Notice::reading: return readings_.take(data, sp, time);
  case abi::Notice::finish: is_finishing_ = true; return tracker_.finish(time);
  case abi::Notice::wait:
    if (!tracker_.open_calls().empty()) output_.begin_wait(time);
    return;
  case abi::Notice::resume: return output_.end_wait(time);
  case abi::Notice::unseen_exit: return take_unseen_exit(data, sp, time);
  }
}

void Thread::take_gap(abi::Notice notice, uint64_t time) {
  using trace::PseudoKind;
  const RingReader::Skipped& skipped = ring_.skipped();
  locks_.lose_events();
  const bool is_overwritten = notice == abi::Notice::overwritten && stages_.flight_recorder;
  if (is_overwritten)
    stages_.flight_recorder->count_overwritten(skipped.calls);
  else
    dropped_calls_ += skipped.calls;
  if (notice == abi::Notice::lost) controller_.note_lost_calls();
  if (skipped.calls || notice == abi::Notice::lost)
    output_.add(
        Gap{time, std::max(time, skipped.end), is_overwritten ? PseudoKind::overwritten : PseudoKind::lost});
}

void Thread::take_unseen_exit(std::string_view data, uint64_t sp, uint64_t time) {
  const uint32_t edge = data.size() < sizeof(uint32_t) ? 0 : ByteReader(as_bytes(data)).u32();
  if (flags_of(edge) & undefined) return;
  const std::string_view cause = flags_of(edge) & library_call
                                     ? "it has to see its real caller"
                                     : "it leads to a call that has to see its real caller";
  stages_.functions.note_missing_exits(process_->edges()[edge].function, cause, "");
  tracker_.leave(edge, sp, time, nullptr, trace::Ending::unknown);
}

void Thread::take_request(std::string_view bytes, uint64_t sp, uint64_t time) {
  if (bytes.size() < sizeof(abi::RequestHeader)) return;
  ByteReader reader(as_bytes(bytes));
  const auto header = reader.read<abi::RequestHeader>();
  const std::string_view text = as_text(reader.rest());
  tracker_.catch_up(sp, time);
  if (header.request == abi::Request::mark)
    output_.add(Mark{time, text});
  else if (header.request == abi::Request::counter)
    output_.add(Instant{time, trace::PseudoKind::counter, text, std::to_string(header.value)});
  else
    controller_.take_request(header.request, time);
}

void Thread::rename(std::string name, uint64_t time) {
  if (time < time_of_name_) return;
  time_of_name_ = time;
  if (name == record_.name) return;
  record_.name = std::move(name);
  stages_.writer.write(record_);
}

void Thread::write_oldest_wait(uint64_t latest_end) {
  OffCpu wait = waits_.take_oldest();
  wait.end = std::min(wait.end, latest_end);
  locks_.take_time_off_cpu(wait.start, wait.is_preempted);
  if (!tracker_.open_calls().empty() && wait.end > output_.last_time()) output_.add(wait);
}

void Thread::write_waits(uint64_t time) {
  for (uint64_t step = kernel_.next_time(); step < time; step = kernel_.next_time()) {
    // The kernel makes some calls between a switch and its record of that.
    while (waits_.is_about_to_end(step)) write_oldest_wait(step);
    kernel_.write_next(!tracker_.open_calls().empty());
  }
  while (waits_.next_end() < time) write_oldest_wait(time);
}

void Thread::begin_long_wait(uint64_t time) {
  constexpr uint64_t shortest = 10'000'000;
  const std::optional<OffCpu> wait = waits_.unfinished(time);
  // An event well after its start shows that its end was lost.
  if (wait && time - wait->start >= shortest && wait->start + shortest > output_.last_time() &&
      !tracker_.open_calls().empty())
    output_.begin(*wait);
}

void Thread::flush() {
  output_.flush();
  const bool has_run = std::exchange(cursor_at_flush_, ring_.cursor()) != ring_.cursor();
  if (!has_run || is_finishing_) return;
  if (auto name = host_.read_thread_name(pid(), tid())) rename(std::move(*name), time_of_name_);
}

ThreadTotals Thread::end(uint64_t time) {
  output_.leave_kernel(0, time, trace::Ending::still_running);
  time = std::max(time, output_.last_time());
  locks_.cut_off(tracker_.open_calls(), time);
  lock_monitor_.end_thread(*process_, locks_);
  tracker_.cut_off(time);
  return {output_.close(), undefined_calls_, ring_.damaged_words(), dropped_calls_};
}

} // namespace tracer::recorder
