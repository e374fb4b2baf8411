#include "libmcount/open_calls.h"

#include "libmcount/outbox.h"

namespace tracer::runtime {
namespace {

constexpr uint32_t block_size = 8;
constexpr uint32_t sp_step = abi::sp_window - TRACER_SP_MASK;

/// Whether these are all calls' events, with none above `sp`. A higher sp carries into the bit above its
/// field.
bool are_calls_up_to(const uint64_t* block, uint32_t sp) {
  // The bits that no call's kind has.
  constexpr uint64_t other_kinds = (15 & ~(TRACER_KIND_LEAVE | TRACER_KIND_WITH_VALUES)) << TRACER_KIND_SHIFT;
  constexpr uint64_t carry = uint64_t{1} << TRACER_TIME_SHIFT;
  constexpr uint64_t fields = abi::Event::make({}, 0, TRACER_SP_MASK, 0).word | other_kinds;
  const uint64_t rest = abi::Event::make({}, 0, TRACER_SP_MASK - sp, 0).word;
  uint64_t sums = 0;
#pragma GCC unroll 8
  for (uint32_t i = 0; i < block_size; i++) sums |= (block[i] & fields) + rest;
  return !(sums & (carry | other_kinds));
}

} // namespace

bool OpenCalls::take(abi::Event event) {
  using enum abi::EventKind;
  if (!event.is_call()) return event.kind() >= notice && event.kind() <= more_data;
  const uintptr_t sp = sp_base_ + event.sp();
  if (sp <= highest_sp_) return true;
  highest_sp_ = sp;
  if (!event.is_entry()) return true;
  if (event.edge() >= edge_count() || event.sp() == 0 || count_ == capacity) return false;
  entries_[count_++] = event;
  // The call that has jumped to it is still open.
  if (edge_chains().entries[event.edge()].flags & abi::tail_call) highest_sp_ -= sp_step;
  return true;
}

bool OpenCalls::find(const Writer& writer, uintptr_t first) {
  // If a signal handler moves the base after this, the word for that is among those that are read.
  sp_base_ = load(writer.sp_base);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  const uintptr_t cursor = load(writer.cursor);
  const uint64_t* const words = load(writer.words);
  const auto are_intact = [&] {
    return load(writer.words) == words && load(writer.cursor) - first < abi::ring_words / 2;
  };
  if (!are_intact()) return false;
  for (uintptr_t end = cursor; end != first;) {
    const bool ends_block = end % block_size == 0 && end - first >= block_size && highest_sp_;
    if (ends_block && are_calls_up_to(&words[(end - block_size) % abi::ring_words], highest_sp_ - sp_base_))
      end -= block_size;
    else if (!take({words[--end % abi::ring_words]}))
      return false;
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return are_intact();
}

} // namespace tracer::runtime
