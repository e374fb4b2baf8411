#include "cmds/capture/steer/flight_ring.h"

#include <cstring>
#include <utility>

namespace tracer::capture {

/// Takes the events that make way for newer ones.
class FlightRing::Overwriter {
public:
  explicit Overwriter(FlightRing& ring) : ring_(ring) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
    ring_.hidden_callers_.push_back({time, function, opening});
  }

  void leave(uint64_t time, trace::Ending ending) {
    if (ring_.hidden_callers_.empty()) return ring_.writer_.leave(time, ending);
    const trace::OpenCall& call = ring_.hidden_callers_.back();
    ring_.overwritten_ += is_new_call(call.opening) && !ring_.context_.catalog.is_event(call.function);
    ring_.has_gap_ = true;
    ring_.hidden_callers_.pop_back();
  }

  void attach(trace::format::Attachment /*kind*/, uint64_t /*time*/, std::string_view /*text*/) {}

private:
  FlightRing& ring_;
};

FlightRing::Entry FlightRing::pop() {
  const Entry entry = entries_[oldest_];
  oldest_ = oldest_ + 1 == entries_.size() ? 0 : oldest_ + 1;
  count_--;
  return entry;
}

template <typename Sink>
void FlightRing::pop_event(Sink& sink) {
  const Entry entry = pop();
  const auto kind = static_cast<Kind>(entry.operation % (1 << kind_bits));
  const uint32_t detail = (entry.operation >> kind_bits) % (1 << detail_bits);
  const uint32_t subject = entry.operation >> (kind_bits + detail_bits);
  oldest_time_ += kind == Kind::long_step ? uint64_t{entry.step} << 32 : entry.step;
  if (kind == Kind::enter) return sink.enter(subject, oldest_time_, static_cast<trace::Opening>(detail));
  if (kind == Kind::leave) return sink.leave(oldest_time_, static_cast<trace::Ending>(detail));
  if (kind != Kind::attachment) return;
  std::string text;
  while (text.size() < subject) {
    const Entry piece = pop();
    text.append(reinterpret_cast<const char*>(&piece), std::min<size_t>(sizeof piece, subject - text.size()));
  }
  sink.attach(static_cast<trace::format::Attachment>(detail), oldest_time_, text);
}

uint64_t FlightRing::prepare(uint64_t step, size_t entries) {
  const size_t needed = entries + 1;
  if (entries_.size() - count_ < needed && entries_.size() < capacity_) {
    std::rotate(entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(oldest_), entries_.end());
    const size_t size = std::min(capacity_, 4 * (entries_.size() + needed));
    entries_.reserve(size);
    entries_.resize(size);
    oldest_ = 0;
    next_ = count_;
  }
  if (entries_.size() - count_ < needed) {
    Overwriter overwriter(*this);
    const size_t batch = std::min<size_t>(capacity_ / 64, 1024);
    while (count_ > 0 && entries_.size() - count_ < needed + batch) pop_event(overwriter);
  }
  if (step > UINT32_MAX) push({static_cast<uint32_t>(step >> 32), static_cast<uint32_t>(Kind::long_step)});
  return step & UINT32_MAX;
}

void FlightRing::attach(trace::format::Attachment kind, uint64_t time, std::string_view text) {
  text = text.substr(0, capacity_ / 2 * sizeof(Entry));
  prepare(0, 2 + (text.size() + sizeof(Entry) - 1) / sizeof(Entry));
  put(Kind::attachment, static_cast<uint32_t>(text.size()) << detail_bits | kind, time);
  for (size_t offset = 0; offset < text.size(); offset += sizeof(Entry)) {
    Entry piece{};
    std::memcpy(&piece, text.data() + offset, std::min(sizeof piece, text.size() - offset));
    push(piece);
  }
}

void FlightRing::write_snapshot() {
  for (const trace::OpenCall& call : std::exchange(hidden_callers_, {}))
    writer_.enter(call.function, call.start, call.opening);
  // An attachment belongs right beside its call's entry or exit, and its entry may have gone.
  Overwriter overwriter(*this);
  const auto is_attachment = [](Entry entry) {
    return entry.operation % (1 << kind_bits) == static_cast<uint32_t>(Kind::attachment);
  };
  if (has_gap_ && count_ > 0 && is_attachment(entries_[oldest_])) pop_event(overwriter);
  if (std::exchange(has_gap_, false)) {
    writer_.enter(context_.catalog.event("earlier calls were overwritten"), oldest_time_,
                  trace::Opening::called);
    writer_.leave(oldest_time_, trace::Ending::returned);
  }
  while (count_ > 0) pop_event(writer_);
  writer_.encoder().flush();
}

void FlightRing::abandon() {
  Overwriter overwriter(*this);
  while (count_ > 0) pop_event(overwriter);
  writer_.encoder().flush();
}

uint64_t FlightRing::take_overwritten_count() { return std::exchange(overwritten_, 0); }

} // namespace tracer::capture
