#include "libmcount/thinning.h"

#include "libmcount/session.h"
#include "libmcount/sites.h"

namespace tracer::runtime {
namespace {

using abi::Event;
using abi::EventKind;
using abi::Notice;
using abi::Remnant;

/// An exit that lies further above an entry of its edge may be on another fiber. No stack is smaller.
constexpr uint32_t smallest_stack = 2048;

const Edge& edge_in(uint64_t word) { return *edge_chains().at(word & (TRACER_POOL_SIZE - TRACER_STUB_SIZE)); }

bool is_data(Event event) {
  return event.kind() == EventKind::first_data || event.kind() == EventKind::more_data;
}

Remnant gap(Notice notice, uint64_t start, uint64_t end, uint64_t calls) {
  return {Event::make(EventKind::notice, static_cast<uint32_t>(notice), 0, 0).word | calls << TRACER_SP_SHIFT,
          start, end};
}

bool is_exit_of(const Remnant& exit, const Remnant& entry) {
  const Edge& edge = edge_in(entry.word);
  const uint64_t distance = exit.sp - entry.sp;
  if (edge.flags & abi::cyg_enter)
    return distance < smallest_stack && edge_in(exit.word).flags & (abi::cyg_leave | abi::cyg_leave_by_jump);
  if (&edge != &edge_in(exit.word)) return false;
  if (distance < smallest_stack) return true;
  const Site* site = site_of(edge); // On AArch64, an entry's sp lies below the locals.
  return site &&
         distance - (site->recipe.frame_top.offset - site->recipe.return_slot.offset) < smallest_stack;
}

/// Takes events one by one, and drops each call whose exit comes right after its entry or a gap.
class Prelude {
public:
  Prelude(Thinning& thinning, abi::Ring& next)
      : thinning_(thinning), remnants_(next.prelude), size_(next.prelude_size) {}

  void add(const Remnant& remnant) {
    if (thinning_.has_overflowed) return lose(remnant);
    const Event event{remnant.word};
    if (event.kind() != EventKind::more_data && !event.has_values() && event.kind() != EventKind::notice)
      drop_data();
    if (event.is(Notice::time_base)) take_time_base();
    if (event.is(Notice::time_base) || event.is_dispensable() || event.is(Notice::moved)) return drop_data();
    if (event.is(Notice::overwritten)) return add_gap(remnant.time, remnant.sp, remnant.calls());
    if (event.is(Notice::wait) || event.is(Notice::resume)) return add_gap(remnant.time, remnant.time, 0);
    if (event.is_call() && !event.is_entry() && drop_call(remnant)) return;
    push(remnant);
    thinning_.data_words = is_data(event) && !thinning_.has_overflowed ? thinning_.data_words + 1 : 0;
  }

  void add_gap(uint64_t start, uint64_t end, uint64_t calls) {
    if (thinning_.has_overflowed) return lose(gap(Notice::overwritten, start, end, calls));
    drop_data();
    if (is_gap(size_)) {
      size_--;
      start = remnants_[size_].time;
      calls += remnants_[size_].calls();
    }
    push(gap(Notice::overwritten, start, end, calls));
  }

private:
  Event event_before(uint32_t end) const { return {remnants_[end - 1].word}; }
  bool is_gap(uint32_t end) const { return end > 0 && event_before(end).is(Notice::overwritten); }

  void drop_data() {
    size_ -= thinning_.data_words;
    thinning_.data_words = 0;
  }

  void take_time_base() {
    if (thinning_.data_words == 0) return;
    thinning_.time_base = abi::data_in(remnants_[size_ - thinning_.data_words].word, 0);
    if (thinning_.data_words == 1) return;
    const uint64_t top_byte = abi::data_in(remnants_[size_ - 1].word, 0);
    thinning_.time_base = (thinning_.time_base << 8 >> 8) | top_byte << 8 * abi::bytes_per_data_word;
  }

  /// An exit also ends the calls that jumped to its function.
  bool drop_call(const Remnant& exit) {
    uint32_t end = size_ - thinning_.data_words;
    uint64_t calls = 0;
    const Remnant* entry = nullptr;
    do {
      if (is_gap(end)) calls += remnants_[--end].calls();
      if (end == 0 || !event_before(end).is_entry()) return false;
      const Remnant* callee = entry;
      entry = &remnants_[--end];
      if (callee ? edge_in(entry->word).return_address != edge_in(callee->word).return_address
                 : !is_exit_of(exit, *entry))
        return false;
      calls += !(edge_in(entry->word).flags & abi::probe_call);
      while (end > 0 && is_data(event_before(end))) end--;
    } while (edge_in(entry->word).flags & abi::tail_call);
    if (exit.time - entry->time >= session->retention.kept_ticks) return false;

    size_ = end;
    thinning_.data_words = 0;
    add_gap(entry->time, exit.time, calls);
    return true;
  }

  void push(const Remnant& remnant) {
    if (size_ + 2 < abi::Ring::prelude_capacity) {
      remnants_[size_++] = remnant;
      return;
    }
    drop_data();
    const uint64_t start = remnants_[size_ - 1].time;
    remnants_[size_++] = gap(Notice::lost, start, thinning_.ring->end_time, 0);
    remnants_[size_++] = gap(Notice::lost_exits, thinning_.ring->end_time, 0, 0);
    thinning_.has_overflowed = true;
    lose(remnant);
  }

  /// Adds to the last two remnants of a full prelude.
  void lose(const Remnant& remnant) {
    const Event event{remnant.word};
    const uint32_t flags = event.is_call() ? edge_in(remnant.word).flags : 0;
    const bool is_gap = event.is(Notice::overwritten) || event.is(Notice::lost);
    const uint64_t calls = is_gap ? remnant.calls() : event.is_entry() && !(flags & abi::probe_call);
    remnants_[size_ - 2].word += calls << TRACER_SP_SHIFT;
    // Those two kinds of entry may have their caller's sp.
    const bool ends_calls = event.kind() == EventKind::notice
                                ? event.is(Notice::lost_exits)
                                : !event.is_entry() || !(flags & (abi::cyg_enter | abi::tail_call));
    if (ends_calls && remnant.sp > remnants_[size_ - 1].sp) remnants_[size_ - 1].sp = remnant.sp;
  }

  Thinning& thinning_;
  Remnant* remnants_;
  uint32_t& size_;
};

/// Passes over short calls, with no branch that depends on their shape but for tail calls, and hands the rest
/// to `Prelude`.
class Thinner {
public:
  Thinner(Thinning& thinning, abi::Ring& next) : thinning_(thinning), prelude_(thinning, next) {}

  void take_up_to(uint32_t end) {
    while (static_cast<int32_t>(end - thinning_.position) > 0) {
      take_plain_calls(end);
      if (thinning_.position != end) take_word();
    }
  }

private:
  static constexpr uint32_t most_open = 32;
  static constexpr uint32_t words_in_line = 8; ///< They share one prefetch, and one test of the limits.

  struct OpenCall {
    uint64_t entry;
    uint32_t offset;
    uint32_t tail_callers; ///< How many had ended before it.
  };

  uint64_t word_at(uint32_t index) const { return thinning_.ring->words[index % abi::ring_words]; }
  uint64_t time_at(uint32_t index) const { return thinning_.time_base + Event{word_at(index)}.time(); }

  void take_word() {
    const uint32_t index = thinning_.position++;
    const Event event{word_at(index)};
    if (event.kind() == EventKind::sp_base)
      thinning_.sp_base = abi::data_in(event.word, index) * abi::sp_base_unit;
    else if (is_data(event))
      prelude_.add({event.word ^ abi::lap_stamp(index), 0, 0});
    else
      prelude_.add({Event::make(event.kind(), event.edge(), 0, 0).word, time_at(index),
                    thinning_.sp_base + event.sp()});
  }

  /// Of the calls up to `end`, `tail_callers` have had no exit of their own.
  void pass_over(uint32_t end, uint32_t tail_callers) {
    const uint32_t start = thinning_.position;
    if (end != start) prelude_.add_gap(time_at(start), time_at(end - 1), (end - start + tail_callers) / 2);
    thinning_.position = end;
  }

  void take_plain_calls(uint32_t end) {
    constexpr uint64_t exit_bit = TRACER_KIND_LEAVE << TRACER_KIND_SHIFT;
    constexpr uint64_t other_kinds = (1U << TRACER_EDGE_SHIFT) - 2 * exit_bit;
    const uint64_t kept_ticks = session->retention.kept_ticks;
    uint64_t short_time = abi::time_window;
    while (short_time > kept_ticks && short_time > 1) short_time /= 2;
    // The bits that are zero in a plain entry or exit, less the innermost open entry.
    const uint64_t compared_for[] = {
        other_kinds, ~Event::make(EventKind::leave, 0, smallest_stack - 4, short_time - 1).word};

    const uint32_t start = thinning_.position;
    const uint32_t before_wrap = abi::ring_words - start % abi::ring_words;
    const uint64_t* const words = thinning_.ring->words + start % abi::ring_words;
    const uintptr_t count = end - start < before_wrap ? end - start : before_wrap;
    OpenCall calls[most_open + words_in_line + 1];
    calls[0] = {}; // No exit matches this.
    OpenCall* top = calls;
    uint32_t tail_callers = 0;
    uintptr_t next = 0;
    const auto take_next = [&] {
      const uint64_t word = words[next];
      const uintptr_t is_exit = word / exit_bit & 1;
      if ((word - top->entry) & compared_for[is_exit]) return false;
      if (const Edge& edge = edge_in(word); edge.flags & (abi::tail_call | abi::probe_call)) [[unlikely]] {
        if (edge.flags & abi::probe_call || top == calls) return false;
        if (!is_exit && edge.return_address != edge_in(top->entry).return_address) return false;
        OpenCall* outermost = top;
        while (is_exit && edge_in(outermost->entry).flags & abi::tail_call) outermost--;
        if (is_exit && Event{word}.time() - Event{outermost->entry}.time() >= short_time) return false;
        tail_callers += top - outermost;
        top = outermost;
      }
      top[1] = {word, static_cast<uint32_t>(next++), tail_callers};
      top += 1 - 2 * is_exit;
      return true;
    };
    const auto take_line = [&] {
      __builtin_prefetch(words + next + 128); // By now the ring has left the nearer caches.
#pragma GCC unroll 8
      for (uint32_t i = 0; i < words_in_line; i++)
        if (!take_next()) return false;
      return true;
    };
    while (count - next >= words_in_line && top < calls + most_open && take_line()) continue;
    for (const OpenCall* call = calls + 1; call <= top; call++) {
      pass_over(start + call->offset, call->tail_callers - call[-1].tail_callers);
      take_word();
    }
    pass_over(start + next, tail_callers - top->tail_callers);
  }

  Thinning& thinning_;
  Prelude prelude_;
};

} // namespace

void begin_thinning(Thinning& thinning, const abi::Ring& ring, bool has_prelude, abi::Ring& next) {
  thinning = {&ring, 0, 0, ring.first, 0, false};
  next.prelude_size = 0;
  Prelude prelude(thinning, next);
  for (uint32_t i = 0; has_prelude && i < ring.prelude_size; i++) prelude.add(ring.prelude[i]);
}

void thin(Thinning& thinning, uint32_t words, abi::Ring& next) {
  const abi::Ring& ring = *thinning.ring;
  Thinner(thinning, next).take_up_to(words < ring.end - ring.first ? ring.first + words : ring.end);
}

} // namespace tracer::runtime
