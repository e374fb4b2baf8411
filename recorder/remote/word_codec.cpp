#include "recorder/remote/word_codec.h"

#include "trace/encoding.h"

namespace tracer::recorder::remote {
namespace {

constexpr uint32_t edge_and_kind_mask = (1U << TRACER_SP_SHIFT) - 2;

uint32_t time_bits(uint64_t word) { return static_cast<uint32_t>(word >> TRACER_TIME_SHIFT); }
uint16_t position_bits(uint64_t word) { return static_cast<uint16_t>(word >> TRACER_SP_SHIFT); }
static_assert(TRACER_TIME_SHIFT - TRACER_SP_SHIFT == 16);

/// Steps down become odd numbers, so that short ones are small either way.
uint16_t folded(uint16_t step) { return step << 1 ^ -(step >> 15); }
uint16_t unfolded(uint16_t step) { return step >> 1 ^ -(step & 1); }

} // namespace

void WordCodec::advance(uint64_t word, uint64_t step) {
  guess() = step;
  const uint32_t hash = static_cast<uint32_t>(step ^ step >> 24) * 0x9e3779b1U >> (32 - context_bits);
  context_ = (context_ << context_bits / 2 ^ hash) % guesses_.size();
  previous_ = word;
  cursor_++;
}

std::string WordCodec::encode(const abi::Ring& ring) {
  std::string out;
  const uint32_t end = ring.read + 2 * abi::ring_words;
  while (cursor_ != end) {
    const uint64_t word = __atomic_load_n(&ring.words[cursor_ % abi::ring_words], __ATOMIC_RELAXED);
    if (!abi::is_written(word, cursor_)) break;
    const uint64_t position_step = folded(position_bits(word) - position_bits(previous_));
    const uint64_t step = position_step << 32 | (word & edge_and_kind_mask);
    const bool is_surprise = step != guess();
    trace::put_varint(out, (time_bits(word) - time_bits(previous_)) % abi::time_window << 1 | is_surprise);
    if (is_surprise) {
      trace::put_varint(out, (word & edge_and_kind_mask) >> 1);
      trace::put_varint(out, position_step);
    }
    advance(word, step);
  }
  return out;
}

void WordCodec::decode(Bytes bytes, abi::Ring& ring) {
  for (ByteReader in(bytes, "a thread's events"); !in.at_end();) {
    const uint64_t head = in.varint();
    uint64_t step = guess();
    if (head & 1) {
      step = in.varint() << 1 & edge_and_kind_mask;
      step |= in.varint() << 32;
    }
    const uint16_t sp = position_bits(previous_) + unfolded(static_cast<uint16_t>(step >> 32));
    const uint64_t word = (time_bits(previous_) + (head >> 1)) << TRACER_TIME_SHIFT |
                          uint64_t{sp} << TRACER_SP_SHIFT | (step & edge_and_kind_mask) |
                          abi::lap_of(cursor_);
    ring.words[cursor_ % abi::ring_words] = word;
    advance(word, step);
  }
}

} // namespace tracer::recorder::remote
