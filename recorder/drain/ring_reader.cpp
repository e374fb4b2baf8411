#include "recorder/drain/ring_reader.h"

namespace tracer::recorder {

static_assert(RingWindow::fraction_bits == Clock::Scale::fraction_bits);

/// Nothing if it isn't written. Since no such word is ever passed, a damaged ring can't keep the reader going
/// round.
std::optional<abi::Event> RingReader::word(uint32_t ahead) const {
  const uint64_t word = __atomic_load_n(&ring_->words[(cursor_ + ahead) % abi::ring_words], __ATOMIC_RELAXED);
  return abi::is_written(word, cursor_ + ahead) ? std::optional(abi::Event{word}) : std::nullopt;
}

[[gnu::always_inline]] inline std::optional<abi::Event> RingReader::word_behind_data() {
  data_words_ = 0;
  std::optional<abi::Event> next = word(0);
  abi::EventKind expected = abi::EventKind::first_data;
  for (; next && next->kind() == expected && data_words_ < abi::max_data_words; next = word(++data_words_))
    expected = abi::EventKind::more_data;
  return next;
}

std::optional<abi::Event> RingReader::peek() {
  for (uint32_t steps = 0; steps < abi::ring_words; steps++) {
    if (!prelude_.empty())
      if (const auto remnant = peek_in_prelude()) return remnant;
    const std::optional<abi::Event> event = word_behind_data();
    if (!event) break;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (data_words_ && !event->has_values() && event->kind() != abi::EventKind::notice) {
      advance(data_words_); // A signal handler has interrupted them.
    } else if (event->is(abi::Notice::time_base)) {
      take_time_base();
    } else if (event->is(abi::Notice::moved)) {
      move_on();
    } else if (event->kind() <= abi::EventKind::notice) {
      return abi::Event{event->word}; // gcc copies an optional through memory, which stalls.
    } else {
      if (event->kind() == abi::EventKind::sp_base)
        window_.take_sp_base(event->word, cursor_);
      else
        damaged_words_++;
      advance(1);
    }
  }
  return std::nullopt;
}

/// Leaves the event's data in `data_`.
std::optional<abi::Event> RingReader::peek_in_prelude() {
  for (; !prelude_.empty(); prelude_.pop_back()) {
    const abi::Remnant& remnant = prelude_.back();
    const abi::Event event{remnant.word};
    if (event.kind() <= abi::EventKind::notice) {
      window_.time = remnant.time;
      window_.sp = remnant.sp;
      if (event.kind() == abi::EventKind::notice) skipped_ = {nanoseconds(remnant.sp), remnant.calls()};
      return abi::Event::make(event.kind(), event.edge(), 0, 0);
    }
    if (event.kind() == abi::EventKind::first_data) data_.clear();
    take_data(remnant.word, 0);
  }
  return std::nullopt;
}

/// Serial numbers keep damaged links from leading round in a circle.
void RingReader::move_on() {
  take();
  const uint32_t link = __atomic_fetch_or(&ring_->link, abi::link_is_taken, __ATOMIC_ACQ_REL);
  const uint32_t slot = link >> abi::link_slot_shift;
  SharedMemory& memory = host_.memory();
  abi::Ring* next = link & abi::link_is_set && slot < memory.slot_count() ? &memory.slot(slot).ring : nullptr;
  const uint64_t serial = next ? next->serial : 0;
  if (serial <= serial_) {
    damaged_words_++;
    return;
  }
  store_release(std::exchange(ring_, next)->is_done, 1U);
  serial_ = serial;
  cursor_ = next->first;
  if (!(link & abi::link_has_prelude)) return;
  const auto remnants =
      std::span(next->prelude).first(std::min(load_acquire(next->prelude_size), abi::Ring::prelude_capacity));
  prelude_.assign(remnants.rbegin(), remnants.rend());
  for (abi::Remnant& remnant : prelude_) remnant.time = nanoseconds(remnant.time);
}

/// An event from the future would hold up its ring, and then its thread.
uint64_t RingReader::nanoseconds(uint64_t ticks) const {
  return std::min(clock_.nanoseconds(ticks), host_.now());
}

std::string_view RingReader::take() {
  if (!prelude_.empty()) {
    prelude_.pop_back();
    return data_;
  }
  data_.clear();
  for (; data_words_ > 0; data_words_--, cursor_++)
    take_data(__atomic_load_n(&ring_->words[cursor_ % abi::ring_words], __ATOMIC_RELAXED), cursor_);
  advance(1);
  return data_;
}

void RingReader::take_data(uint64_t word, uint32_t index) {
  const uint64_t bytes = abi::data_in(word, index);
  data_.append(reinterpret_cast<const char*>(&bytes), abi::data_size(word));
}

void RingReader::take_time_base() {
  uint64_t ticks = 0;
  if (take().copy(reinterpret_cast<char*>(&ticks), sizeof ticks) != sizeof ticks) {
    damaged_words_++;
    return;
  }
  window_.time = nanoseconds(ticks);
  window_.tick_length = clock_.scale().factor;
}

std::span<const uint64_t> RingReader::words_ahead(uint32_t most) const {
  if (!prelude_.empty()) return {};
  const auto rest_of_lap = std::span<const uint64_t>(ring_->words).subspan(cursor_ % abi::ring_words);
  return rest_of_lap.first(std::min<size_t>(most, rest_of_lap.size()));
}

void RingReader::release_space(bool more_follows) {
  __atomic_store_n(&ring_->read, cursor_ - abi::ring_words, __ATOMIC_SEQ_CST);
  if (more_follows && cursor_ - last_wake_ < abi::ring_words / 2) return;
  last_wake_ = cursor_;
  if (__atomic_exchange_n(&ring_->is_waiting, 0U, __ATOMIC_SEQ_CST)) wake(ring_->read);
}

} // namespace tracer::recorder
