// Appends to this thread's ring: see abi/ring.h.
#pragma once

#include "libmcount/clock.h"
#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// A plain store is much cheaper than a swap. With 32 bits, one ring's cursor could pass for another's.
[[gnu::always_inline]] inline void advance_cursor(Writer& writer, uintptr_t cursor) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if constexpr (sizeof cursor == 8)
    store(writer.cursor, cursor + 1);
  else
    machine::swap_if_unchanged(writer.cursor, cursor, cursor + 1);
}

/// The time for the event at `cursor`. It is outside `abi::time_window` if the event needs the slow path.
[[gnu::always_inline]] inline uint64_t event_time(const Writer& writer, uintptr_t cursor) {
  const bool is_forked =
      load(tracer_process.phase) == ProcessPhase::traced_with_tid_check && current_tid() != writer.tid;
  if (is_forked) return abi::time_window;
  return clock_in_use == abi::Clock::none ? abi::lap_number(cursor) : now() - writer.time_base;
}

/// A signal handler may append events at any point of this. The swap then fails, and nothing has changed. If
/// the handler comes right after the swap, it finds the word at the cursor written: see `Writer::cursor`.
[[gnu::always_inline]] inline bool try_append(abi::EventKind kind, uint32_t edge, uintptr_t sp) {
  if (load(tracer_process.phase) == ProcessPhase::unannounced) return false;
  Writer& writer = this_thread().writer;
  const uintptr_t cursor = load(writer.cursor);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (cursor - writer.stretch_start >= TRACER_STRETCH) return false;
  const uint64_t time = event_time(writer, cursor);
  sp -= writer.sp_base;
  if (time >= abi::time_window || sp >= abi::sp_window) return false;

  uint64_t& word = writer.words[cursor % abi::ring_words];
  const uint64_t previous = *static_cast<volatile uint64_t*>(&word);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  // After two whole laps in a handler the word would look free again, but the cursor would have moved.
  if (abi::is_written(previous, cursor) || load(writer.cursor) != cursor) return false;
  const uint64_t event = abi::Event::make(kind, edge, sp, time).word | abi::lap_of(cursor);
  if (!machine::swap_if_unchanged(word, previous, event)) return false;
  advance_cursor(writer, cursor);
  return true;
}

/// Waits while the ring is full. False if this thread isn't traced.
bool append_slowly(abi::EventKind kind, uint32_t edge, uintptr_t sp);

[[gnu::always_inline]] inline bool append(abi::EventKind kind, uint32_t edge, uintptr_t sp) {
  return try_append(kind, edge, sp) || append_slowly(kind, edge, sp);
}

void append_thread_name();
void append_thread_finish();

/// `size` is at most `abi::max_attachment_size`.
bool append_attachment(abi::AttachmentKind kind, const void* bytes, uint32_t size, uintptr_t sp);

/// Sends this thread's next event down the slow path.
void end_stretch(const Uninterrupted&);

/// Takes up a writer with a ring and a tid, and writes the events that a new ring starts with.
void begin_ring(bool is_forked, const Uninterrupted&);

} // namespace tracer::runtime

#pragma GCC visibility pop
