#include "recorder/drain/ring_reader.h"

namespace tracer::recorder {

static_assert(RingWindow::fraction_bits == Clock::Scale::fraction_bits);

uint64_t RingReader::word(uint32_t ahead) const {
  return __atomic_load_n(&ring_.words[(cursor_ + ahead) % abi::ring_words], __ATOMIC_RELAXED);
}

/// They are stored before their event. Since no unwritten word is ever passed, a damaged ring can't keep the
/// reader going round.
bool RingReader::has_data_words(uint32_t count) const {
  for (uint32_t i = 1; i <= count; i++)
    if (!abi::is_written(word(i), cursor_ + i)) return false;
  return true;
}

std::optional<abi::Event> RingReader::peek() {
  constexpr uint32_t rebase_data_words = 2;
  for (const uint32_t start = cursor_; cursor_ - start < abi::ring_words;) {
    const abi::Event event{word(0)};
    if (!abi::is_written(event.word, cursor_)) break;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (event.kind() != abi::EventKind::rebase) return event;
    if (!has_data_words(rebase_data_words)) {
      skip_damaged_word();
      continue;
    }
    // An event from the future would hold up its ring, and then its thread.
    window_ = {std::min(clock_.nanoseconds(data(1)), host_.now()), data(2), clock_.scale().factor};
    advance(1 + rebase_data_words);
  }
  return std::nullopt;
}

std::span<const uint64_t> RingReader::words_ahead(uint32_t most) const {
  const auto rest_of_lap = std::span<const uint64_t>(ring_.words).subspan(cursor_ % abi::ring_words);
  return rest_of_lap.first(std::min<size_t>(most, rest_of_lap.size()));
}

std::optional<RingReader::Attachment> RingReader::take_attachment(abi::Event event) {
  const uint32_t data_words = event.edge();
  const uint64_t header = data(1);
  const auto size = static_cast<uint32_t>(header);
  if (size > abi::max_attachment_size ||
      data_words != 1 + (size + abi::bytes_per_data_word - 1) / abi::bytes_per_data_word ||
      !has_data_words(data_words)) {
    skip_damaged_word();
    return std::nullopt;
  }
  Attachment attachment{static_cast<abi::AttachmentKind>(header >> 32), {}};
  for (uint32_t i = 2; i <= data_words; i++) {
    const uint64_t piece = data(i);
    attachment.bytes.append(reinterpret_cast<const char*>(&piece), abi::bytes_per_data_word);
  }
  attachment.bytes.resize(size);
  advance(1 + data_words);
  return attachment;
}

void RingReader::skip_damaged_word() {
  damaged_words_++;
  advance(1);
}

void RingReader::release_space() {
  __atomic_store_n(&ring_.read, cursor_ - abi::ring_words, __ATOMIC_SEQ_CST);
  if (__atomic_exchange_n(&ring_.is_waiting, 0U, __ATOMIC_SEQ_CST)) wake(ring_.read);
}

} // namespace tracer::recorder
