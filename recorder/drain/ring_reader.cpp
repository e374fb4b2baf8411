#include "recorder/drain/ring_reader.h"

namespace tracer::recorder {

static_assert(RingWindow::fraction_bits == Clock::Scale::fraction_bits);

/// Nothing if it isn't written. Since no such word is ever passed, a damaged ring can't keep the reader going
/// round.
std::optional<abi::Event> RingReader::word(uint32_t ahead) const {
  const uint64_t word = __atomic_load_n(&ring_.words[(cursor_ + ahead) % abi::ring_words], __ATOMIC_RELAXED);
  return abi::is_written(word, cursor_ + ahead) ? std::optional(abi::Event{word}) : std::nullopt;
}

std::optional<abi::Event> RingReader::word_behind_data() {
  data_words_ = 0;
  std::optional<abi::Event> next = word(0);
  abi::EventKind expected = abi::EventKind::first_data;
  for (; next && next->kind() == expected && data_words_ < abi::max_data_words; next = word(++data_words_))
    expected = abi::EventKind::more_data;
  return next;
}

std::optional<abi::Event> RingReader::peek() {
  for (const uint32_t start = cursor_; cursor_ - start < abi::ring_words;) {
    const std::optional<abi::Event> event = word_behind_data();
    if (!event) break;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (data_words_ && !event->has_values() && event->kind() != abi::EventKind::notice) {
      advance(data_words_); // A signal handler has interrupted them.
    } else if (event->is(abi::Notice::time_base)) {
      take_time_base();
    } else if (event->kind() <= abi::EventKind::notice) {
      return event;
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

std::string_view RingReader::take() {
  data_.clear();
  for (; data_words_ > 0; data_words_--, cursor_++) {
    const uint64_t word = __atomic_load_n(&ring_.words[cursor_ % abi::ring_words], __ATOMIC_RELAXED);
    const uint64_t bytes = abi::data_in(word, cursor_);
    data_.append(reinterpret_cast<const char*>(&bytes), abi::data_size(word));
  }
  advance(1);
  return data_;
}

void RingReader::take_time_base() {
  uint64_t ticks = 0;
  if (take().copy(reinterpret_cast<char*>(&ticks), sizeof ticks) != sizeof ticks) {
    damaged_words_++;
    return;
  }
  // An event from the future would hold up its ring, and then its thread.
  window_.time = std::min(clock_.nanoseconds(ticks), host_.now());
  window_.tick_length = clock_.scale().factor;
}

std::span<const uint64_t> RingReader::words_ahead(uint32_t most) const {
  const auto rest_of_lap = std::span<const uint64_t>(ring_.words).subspan(cursor_ % abi::ring_words);
  return rest_of_lap.first(std::min<size_t>(most, rest_of_lap.size()));
}

void RingReader::release_space() {
  __atomic_store_n(&ring_.read, cursor_ - abi::ring_words, __ATOMIC_SEQ_CST);
  if (__atomic_exchange_n(&ring_.is_waiting, 0U, __ATOMIC_SEQ_CST)) wake(ring_.read);
}

} // namespace tracer::recorder
