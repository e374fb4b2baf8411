#include "recorder/control/flight_ring.h"

#include "trace/hidden_time.h"
#include "trace/run_scan.h"
#include "utils/huge_pages.h"

#include <cstring>
#include <utility>

namespace tracer::recorder {
namespace {

// A special entry's subject:  | 0 | special | kind: 2 | detail: 3 | operand: 25 |
constexpr uint32_t special = 1U << 30;
constexpr int kind_shift = 28;
constexpr int detail_shift = 25;

/// Entries are overwritten this many at a time.
constexpr size_t batch_size = 1024;

} // namespace

/// Takes the events that make way for newer ones.
class FlightRing::Overwriter {
public:
  explicit Overwriter(FlightRing& ring) : ring_(ring) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
    ring_.open_callers_.push_back({{time, function, opening}, std::exchange(ring_.gap_, {})});
  }

  void leave(uint64_t time, trace::Ending ending) {
    if (ring_.open_callers_.empty()) {
      ring_.write_gap(std::exchange(ring_.gap_, {}));
      return ring_.writer_.leave(time, ending);
    }
    const auto& [call, gap_before] = ring_.open_callers_.back();
    ring_.overwritten_ += is_new_call(call.opening) && !ring_.functions_.is_event(call.function);
    ring_.gap_ = gap_before;
    ring_.extend_gap({call.start, time});
    ring_.open_callers_.pop_back();
  }

  void attach(trace::format::Attachment kind, uint64_t time, std::string_view text) {
    if (kind == trace::format::hidden_time)
      ring_.extend_gap({time - std::min(time, trace::hidden_nanoseconds(text)), time});
  }

private:
  FlightRing& ring_;
};

/// Takes the events of a snapshot, and joins the gaps among them that nothing separates.
class FlightRing::SnapshotWriter {
public:
  explicit SnapshotWriter(FlightRing& ring) : ring_(ring) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
    is_in_gap_ = ring_.functions_.pseudo_kind(function) == trace::PseudoKind::overwritten;
    is_in_gap_ ? ring_.extend_gap({time, time}) : after_gap().enter(function, time, opening);
  }

  void leave(uint64_t time, trace::Ending ending) {
    std::exchange(is_in_gap_, false) ? ring_.extend_gap({time, time}) : after_gap().leave(time, ending);
  }

  void attach(trace::format::Attachment kind, uint64_t time, std::string_view text) {
    after_gap().attach(kind, time, text);
  }

  CallWriter& after_gap() {
    ring_.write_gap(std::exchange(ring_.gap_, {}));
    return ring_.writer_;
  }

private:
  FlightRing& ring_;
  bool is_in_gap_ = false;
};

void FlightRing::enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
  put(Kind::enter, static_cast<uint32_t>(opening), function, time);
}

void FlightRing::leave(uint64_t time, trace::Ending ending) {
  put(Kind::leave, static_cast<uint32_t>(ending), 0, time);
}

void FlightRing::append(trace::PlainRun run) {
  const uint64_t first_time = run.origin + run.events.front().step;
  run.events.front().send_to(*this, first_time);
  newest_time_ += run.end - first_time;
  for (std::span<const Entry> rest = run.events.subspan(1); !rest.empty();) {
    const std::span<const Entry> part = rest.first(std::min(rest.size(), capacity_ / 64 + 1));
    make_room(part.size());
    push(part);
    rest = rest.subspan(part.size());
  }
}

void FlightRing::attach(trace::format::Attachment kind, uint64_t time, std::string_view text) {
  text = text.substr(0, std::min(capacity_ / 2 * sizeof(Entry), trace::format::max_attachment_size));
  pieces_.assign((text.size() + sizeof(Entry) - 1) / sizeof(Entry), {});
  std::memcpy(pieces_.data(), text.data(), text.size());
  make_room(2 + pieces_.size());
  put(Kind::attachment, kind, static_cast<uint32_t>(text.size()), time);
  push(pieces_);
}

void FlightRing::put(Kind kind, uint32_t detail, uint32_t operand, uint64_t time) {
  const auto subject = [](Kind of) { return special | static_cast<uint32_t>(of) << kind_shift; };
  const uint64_t step = time - std::min(time, newest_time_);
  newest_time_ += step;
  const Entry entries[] = {{static_cast<uint32_t>(step >> 32), subject(Kind::long_step)},
                           {static_cast<uint32_t>(step), subject(kind) | detail << detail_shift | operand}};
  make_room(2);
  push(std::span(entries).subspan(step > UINT32_MAX ? 0 : 1));
}

void FlightRing::push(std::span<const Entry> entries) {
  const size_t next = (oldest_ + count_) % entries_.size();
  const size_t before_end = std::min(entries.size(), entries_.size() - next);
  std::ranges::copy(entries.first(before_end), &entries_[next]);
  std::ranges::copy(entries.subspan(before_end), entries_.data());
  count_ += entries.size();
}

void FlightRing::grow(size_t size) {
  auto memory = std::make_unique_for_overwrite<Entry[]>(size);
  for (size_t i = 0; i < count_; i++) memory[i] = entries_[(oldest_ + i) % entries_.size()];
  memory_ = std::move(memory);
  entries_ = {memory_.get(), size};
  oldest_ = 0;
  // Otherwise the thread would wait while a large ring takes its first lap's page faults.
  prefer_huge_pages(entries_.data(), entries_.size_bytes());
}

void FlightRing::make_room(size_t entries) {
  constexpr size_t most_of_a_quiet_thread = 1 << 16;
  if (entries_.size() - count_ < entries && entries_.size() < capacity_) {
    const size_t size = 4 * (entries_.size() + entries);
    grow(size > most_of_a_quiet_thread ? capacity_ : std::min(capacity_, size));
  }
  if (const size_t room = entries_.size() - count_; room < entries)
    overwrite(entries - room + std::min(capacity_ / 64, batch_size));
}

std::span<const FlightRing::Entry> FlightRing::oldest(size_t most) const {
  return entries_.subspan(oldest_, std::min({most, count_, entries_.size() - oldest_}));
}

void FlightRing::drop(size_t entries) {
  oldest_ += entries;
  if (oldest_ == entries_.size()) oldest_ = 0;
  count_ -= entries;
}

FlightRing::Entry FlightRing::pop() {
  const Entry entry = entries_[oldest_];
  drop(1);
  return entry;
}

template <typename Sink>
void FlightRing::pop_event(Sink& sink) {
  const Entry entry = pop();
  if (!(entry.subject & special)) return entry.send_to(sink, oldest_time_ += entry.step);
  const auto kind = static_cast<Kind>(entry.subject >> kind_shift & 3);
  const uint32_t detail = entry.subject >> detail_shift & 7;
  const uint32_t operand = entry.subject % (1U << detail_shift);
  oldest_time_ += kind == Kind::long_step ? uint64_t{entry.step} << 32 : entry.step;
  if (kind == Kind::enter) return sink.enter(operand, oldest_time_, static_cast<trace::Opening>(detail));
  if (kind == Kind::leave) return sink.leave(oldest_time_, static_cast<trace::Ending>(detail));
  if (kind != Kind::attachment) return;
  std::string text;
  while (text.size() < operand) {
    const Entry piece = pop();
    text.append(reinterpret_cast<const char*>(&piece), std::min<size_t>(sizeof piece, operand - text.size()));
  }
  sink.attach(static_cast<trace::format::Attachment>(detail), oldest_time_, text);
}

void FlightRing::write_plain_events() {
  const std::span<const Entry> entries = oldest(batch_size);
  uint64_t end = oldest_time_;
  size_t count = 0;
  for (; count < entries.size() && !(entries[count].subject & special); count++) end += entries[count].step;
  if (count > 0) write_gap(std::exchange(gap_, {}));
  writer_.append(trace::PlainRun{std::exchange(oldest_time_, end), entries.first(count), end});
  drop(count);
}

/// Stops at a special entry, and at the exit of a call that was entered before these.
void FlightRing::overwrite_plain_events(size_t most) {
  trace::RunScan scan;
  scan.scan(oldest_time_, oldest(std::min(most, batch_size)), SIZE_MAX,
            [](Entry entry, uint64_t /*duration*/, size_t /*level*/) { return entry.subject & special; });
  const std::span<const Entry> entries = scan.passed().events;
  // Whatever lies between the entries of two calls that stay open is whole calls.
  uint32_t next = 0;
  for (const auto& [start, function, index] : scan.open_calls()) {
    if (next < index) extend_gap({oldest_time_ + entries[next].step, start - entries[index].step});
    Overwriter(*this).enter(function, start, trace::Opening::called);
    next = index + 1;
    oldest_time_ = start;
  }
  if (next < entries.size()) extend_gap({oldest_time_ + entries[next].step, scan.passed().end});
  overwritten_ += (entries.size() - scan.open_calls().size()) / 2;
  oldest_time_ = scan.passed().end;
  drop(entries.size());
}

void FlightRing::overwrite(size_t entries) {
  Overwriter overwriter(*this);
  for (const size_t kept = count_ - std::min(entries, count_); count_ > kept;) {
    overwrite_plain_events(count_ - kept);
    if (count_ > kept) pop_event(overwriter);
  }
}

void FlightRing::extend_gap(Span span) { gap_ = {gap_ ? gap_->start : span.start, span.end}; }

void FlightRing::write_gap(std::optional<Span> gap) {
  if (!gap) return;
  writer_.enter(functions_.event(trace::PseudoKind::overwritten), gap->start, trace::Opening::called);
  writer_.leave(gap->end, trace::Ending::returned);
}

void FlightRing::write_snapshot() {
  SnapshotWriter snapshot(*this);
  const std::optional<Span> innermost_gap = gap_;
  for (const auto& [call, gap_before] : std::exchange(open_callers_, {})) {
    gap_ = gap_before;
    snapshot.enter(call.function, call.start, call.opening);
  }
  if (innermost_gap) gap_ = innermost_gap;
  // An attachment belongs right beside its call's entry or exit, and its entry may have gone.
  const auto is_attachment = [](Entry entry) {
    return entry.subject >> kind_shift == (special >> kind_shift | static_cast<uint32_t>(Kind::attachment));
  };
  while (innermost_gap && count_ > 0 && is_attachment(entries_[oldest_])) overwrite(1);
  while (count_ > 0) {
    write_plain_events();
    if (count_ > 0) pop_event(snapshot);
  }
  write_gap(std::exchange(gap_, {}));
  writer_.flush();
}

void FlightRing::abandon() {
  overwrite(count_);
  writer_.flush();
}

uint64_t FlightRing::take_overwritten_count() { return std::exchange(overwritten_, 0); }

} // namespace tracer::recorder
