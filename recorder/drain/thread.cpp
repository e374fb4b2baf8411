#include "recorder/drain/thread.h"

#include "recorder/modules/values.h"
#include "utils/error.h"

namespace tracer::recorder {

using abi::EventKind;

Thread::Thread(Context& context, ForkPoints& fork_points, std::shared_ptr<Process> process,
               const abi::Message::Thread& description)
    : context_(context), fork_points_(fork_points), process_(std::move(process)), slot_(description.slot),
      ring_(context.memory.slot(slot_).ring), record_{context.writer.add_thread(description.tid,
                                                                                description.pid,
                                                                                description.parent_pid, ""),
                                                      description.tid, description.pid,
                                                      description.parent_pid, ""},
      output_(context, record_.id),
      tracker_(output_, process_->edges(), process_->fibers(), description.stack_top, context.misses_calls) {}

uint64_t Thread::word(uint32_t ahead) const {
  return __atomic_load_n(&ring_.words[(cursor_ + ahead) % abi::ring_words], __ATOMIC_RELAXED);
}

/// With no clock, an event from after the horizon passes for an earlier one. Its edge comes with the next.
bool Thread::waits_for_edge(abi::Event event) {
  if (context_.clock.kind() != abi::Clock::none || event.kind() > EventKind::leave) return false;
  if (event.edge() < process_->edges().size()) return false;
  if (early_event_.index != cursor_) early_event_ = {cursor_, context_.horizon};
  return early_event_.horizon == context_.horizon;
}

uint64_t Thread::next_time() {
  for (const uint32_t start = cursor_; cursor_ - start < abi::ring_words; cursor_ += 3) {
    const abi::Event event{word(0)};
    if (!abi::is_written(event.word, cursor_)) break;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (event.kind() != EventKind::rebase) return waits_for_edge(event) ? never : window_.time_of(event);
    // An event from the future would hold up its ring, and then its thread.
    window_ = {std::min(context_.clock.nanoseconds(data(1)), context_.host.now()), data(2),
               context_.clock.scale()};
  }
  return never;
}

bool Thread::take_usual_events(uint64_t until, uint32_t most) {
  const auto rest_of_lap = std::span<const uint64_t>(ring_.words).subspan(cursor_ % abi::ring_words);
  const size_t taken = tracker_.take_usual_events(
      rest_of_lap.first(std::min<size_t>(most, rest_of_lap.size())), abi::lap_of(cursor_), window_, until);
  cursor_ += static_cast<uint32_t>(taken);
  return taken > 0;
}

void Thread::drain(uint64_t horizon, uint64_t others_next_time, uint32_t batch) {
  const uint32_t start = cursor_;
  for (uint64_t time = 0; (time = next_time()) < horizon && cursor_ - start < batch;) {
    // A fiber may go to another thread and come back, with nothing unusual to see here.
    const bool is_turn_over = time > others_next_time;
    if (is_turn_over && tracker_.is_on_fiber()) break;
    write_waits(time + 1);
    const uint64_t until = std::min({horizon, waits_.empty() ? never : waits_.front().end,
                                     tracker_.is_on_fiber() ? std::max(others_next_time, time + 1) : never});
    if (!take_usual_events(until, batch - (cursor_ - start))) {
      if (is_turn_over) break;
      take({word(0)}, time);
    }
    horizon = std::min(horizon, context_.steering->cutoff());
  }
  give_back_room();
}

void Thread::take(abi::Event event, uint64_t time) {
  const uint64_t sp = window_.sp_of(event);
  const std::vector<Edge>& edges = process_->edges();
  const bool is_defined = event.edge() < edges.size() && !(edges[event.edge()].flags & undefined);
  if (event.kind() <= EventKind::leave && event.edge() < edges.size() && edges[event.edge()].flags & probe) {
    if (const auto cost = cost_meter_.take(event.kind() == EventKind::enter, time))
      context_.steering->take_cost(*cost);
    cursor_++;
    return;
  }
  switch (event.kind()) {
  case EventKind::enter:
    if (!is_defined)
      context_.undefined_calls++;
    else
      tracker_.enter(event.edge(), sp, time);
    break;
  case EventKind::leave:
    if (is_defined) tracker_.leave(event.edge(), sp, time);
    break;
  case EventKind::unwind: tracker_.unwind(sp, time); break;
  case EventKind::fork:
    tracker_.catch_up(sp, time);
    fork_points_.add(event.edge(), tracker_.snapshot(), process_);
    break;
  case EventKind::inherit: {
    const auto stack = fork_points_.take(event.edge());
    tracker_.inherit(stack ? &*stack : nullptr, time);
    break;
  }
  case EventKind::finish:
    tracker_.finish(time);
    is_finishing_ = true;
    break;
  case EventKind::attachment: take_attachment(event.edge(), sp, time); break;
  default: break;
  }
  cursor_++;
}

void Thread::take_attachment(uint32_t data_words, uint64_t sp, uint64_t time) {
  const uint64_t header = data(1);
  const auto size = static_cast<uint32_t>(header);
  if (size > abi::max_attachment_size ||
      data_words != 1 + (size + abi::bytes_per_data_word - 1) / abi::bytes_per_data_word)
    return;
  std::string bytes;
  for (uint32_t i = 2; i <= data_words; i++) {
    const uint64_t piece = data(i);
    bytes.append(reinterpret_cast<const char*>(&piece), abi::bytes_per_data_word);
  }
  bytes.resize(size);
  cursor_ += data_words;
  const auto kind = static_cast<abi::AttachmentKind>(header >> 32);
  if (kind == abi::AttachmentKind::request) take_request(bytes, sp, time);
  if (kind == abi::AttachmentKind::thread_name) rename(bytes.substr(0, bytes.find('\0')));
  if (kind == abi::AttachmentKind::arguments || kind == abi::AttachmentKind::result)
    take_values(kind, bytes, sp, time);
}

void Thread::take_values(abi::AttachmentKind kind, std::string_view bytes, uint64_t sp, uint64_t time) {
  Values& values = context_.values;
  const AddressSpace& space = process_->space();
  const std::vector<Edge>& edges = process_->edges();
  const auto header = values.load(kind, bytes);
  if (!header || header->edge >= edges.size() || edges[header->edge].flags & undefined)
    context_.undefined_calls += kind == abi::AttachmentKind::arguments;
  else if (kind == abi::AttachmentKind::arguments)
    tracker_.enter(header->edge, sp, time, values.arguments(edges[header->edge].function, space));
  else
    tracker_.leave(header->edge, sp, time,
                   [&](trace::FunctionId function) { return values.result(function, space); });
}

void Thread::take_request(std::string_view bytes, uint64_t sp, uint64_t time) {
  if (bytes.size() < sizeof(abi::RequestHeader)) return;
  ByteReader reader(as_bytes(bytes));
  const auto header = reader.read<abi::RequestHeader>();
  const std::string_view text = as_text(reader.rest());
  tracker_.catch_up(sp, time);
  if (header.request == abi::Request::mark)
    return output_.add_event(context_.catalog.event(trace::PseudoKind::mark), time, time,
                             fmt::format("\"{}\"", text));
  if (header.request != abi::Request::counter) return context_.steering->take_request(header.request, time);

  constexpr size_t most_counters = 10'000;
  constexpr auto counter = trace::PseudoKind::counter;
  const bool has_room =
      context_.catalog.has_event(counter, text) || context_.catalog.event_count() < most_counters;
  output_.add_event(context_.catalog.event(counter, has_room ? text : "(too many names)"), time, time,
                    std::to_string(header.value));
}

void Thread::rename(std::string name) {
  if (name == record_.name) return;
  record_.name = std::move(name);
  context_.writer.write(record_);
}

void Thread::give_back_room() {
  __atomic_store_n(&ring_.read, cursor_ - abi::ring_words, __ATOMIC_SEQ_CST);
  if (__atomic_exchange_n(&ring_.is_waiting, 0U, __ATOMIC_SEQ_CST)) wake(ring_.read);
}

void Thread::add_switch(const ContextSwitch& change) {
  if (change.kind != ContextSwitch::Kind::in)
    switched_out_ = change;
  else if (const auto out = std::exchange(switched_out_, std::nullopt);
           out && !process_->was_waiting_for_answer(tid(), out->time, change.time))
    waits_.push_back({out->time, change.time, out->kind == ContextSwitch::Kind::preempted});
}

void Thread::write_waits(uint64_t time) {
  for (; !waits_.empty() && waits_.front().end < time; waits_.pop_front()) {
    const Wait& wait = waits_.front();
    if (tracker_.open_calls().empty() || wait.end <= output_.last_time()) continue;
    output_.add_event(context_.catalog.event(wait.is_preempted ? trace::PseudoKind::preempted
                                                               : trace::PseudoKind::schedule),
                      wait.start, wait.end);
  }
}

void Thread::flush() {
  output_.flush();
  if (std::exchange(cursor_at_flush_, cursor_) == cursor_ || is_finishing_) return;
  if (auto name = context_.host.read_thread_name(pid(), tid())) rename(std::move(*name));
}

void Thread::end(uint64_t time) {
  tracker_.cut_off(std::max(time, output_.last_time()));
  output_.close();
  const bool is_second_host = tracker_.has_run_fiber() && ++process_->fibers().ended_hosts == 2;
  if (is_second_host && context_.clock.kind() == abi::Clock::none)
    context_.omissions.add(
        {"the order of events across threads", 0, "",
         "with --clock none, a fiber that changes threads may show under the wrong callers",
         "record with a clock"});
}

} // namespace tracer::recorder
