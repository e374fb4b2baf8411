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

/// Whether the fast paths may write at `cursor`.
[[gnu::always_inline]] inline bool is_in_stretch(const Writer& writer, uintptr_t cursor) {
  return cursor - load(writer.stretch_start) < TRACER_STRETCH;
}

/// A signal handler may have appended events since `cursor` was read, or do so at any point of this. The swap
/// then fails, and nothing has changed. If the handler comes right after the swap, it finds the word at the
/// cursor written: see `Writer::cursor`.
[[gnu::always_inline]] inline bool try_fill(Writer& writer, uintptr_t cursor, uint64_t& word,
                                            uint64_t new_word) {
  __builtin_prefetch(&word + 64, 1); // The recorder's core has had it.
  const uint64_t previous = *static_cast<volatile uint64_t*>(&word);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  // After two whole laps in a handler the word would look free again, but the cursor would have moved.
  if (abi::are_of_one_lap(previous, new_word) || load(writer.cursor) != cursor) return false;
  if (!machine::swap_if_unchanged(word, previous, new_word)) return false;
  advance_cursor(writer, cursor);
  return true;
}

[[gnu::always_inline]] inline bool try_commit(Writer& writer, uintptr_t cursor, uint64_t new_word) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return is_in_stretch(writer, cursor) &&
         try_fill(writer, cursor, writer.words[cursor % abi::ring_words], new_word);
}

[[gnu::always_inline]] inline bool try_commit_event(Writer& writer, uintptr_t cursor, abi::EventKind kind,
                                                    uint32_t edge, uintptr_t sp) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  sp -= writer.sp_base;
  if (!is_in_stretch(writer, cursor) || sp >= abi::sp_window) return false;
  const bool has_counter = load(tracer_process.time_source) == TimeSource::counter;
  const uint64_t time = has_counter ? abi::read_counter() - writer.time_base : event_time(writer, cursor);
  return time < abi::time_window &&
         try_commit(writer, cursor, abi::Event::make(kind, edge, sp, time).word | abi::lap_of(cursor));
}

/// As the assembly does, on the same terms. `Addresses::counter_gate` must be open.
[[gnu::always_inline]] inline bool try_append_by_counter(abi::EventKind kind, uint32_t edge, uintptr_t sp) {
  Writer& writer = state_by_tls().writer; // If tasks share that, it has no stretch for the assembly.
  const uintptr_t cursor = load(writer.cursor);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  sp -= writer.sp_base;
  if (cursor - load(writer.stretch_start_for_assembly) >= TRACER_STRETCH || sp >= abi::sp_window)
    return false;
  const uint64_t time = abi::read_counter() - writer.time_base;
  return time < abi::time_window &&
         try_fill(writer, cursor, writer.words[cursor % abi::ring_words],
                  abi::Event::make(kind, edge, sp, time).word | abi::lap_of(cursor));
}

/// Tries to bring `sp` into the window, with no system call. Returns whether it has.
extern "C" bool tracer_move_window(uintptr_t sp);

/// Null if the event needs the slow path. Otherwise `sp` is in its window, unless a handler has moved that.
[[gnu::always_inline]] inline Writer* writer_for(uintptr_t sp) {
  if (load(tracer_process.phase) == ProcessPhase::unannounced) return nullptr;
  Writer& writer = this_thread().writer;
  return sp - writer.sp_base < abi::sp_window || tracer_move_window(sp) ? &writer : nullptr;
}

/// What comes before an event: at most `abi::max_data_size` bytes. It is read a word at a time, so
/// `abi::bytes_per_data_word` more must be readable.
struct Data {
  const void* bytes = nullptr;
  uint32_t size = 0;
};

/// Returns false if the event needs the slow path.
bool try_append(abi::EventKind kind, uint32_t edge, uintptr_t sp, Data data);

// These wait while the ring is full, or under --drop drop the event. They are false if it wasn't written.

bool append_slowly(abi::EventKind kind, uint32_t edge, uintptr_t sp, Data data = {});

[[gnu::always_inline]] inline bool append(abi::EventKind kind, uint32_t edge, uintptr_t sp) {
  Writer* writer = writer_for(sp);
  return (writer && try_commit_event(*writer, load(writer->cursor), kind, edge, sp)) ||
         append_slowly(kind, edge, sp);
}

bool append(abi::EventKind kind, uint32_t edge, uintptr_t sp, Data data);

inline bool append(abi::Notice notice, uintptr_t sp, Data data = {}) {
  return append(abi::EventKind::notice, static_cast<uint32_t>(notice), sp, data);
}

void append_thread_name();
/// The calling thread has given `name` to another.
void append_given_name(uint32_t tid, const char* name);
void append_thread_finish();

/// Counts a call that --drop leaves out, and begins a gap that lasts until the thread's next event.
void drop_call();
inline bool is_in_gap() {
  if (load(tracer_process.phase) == ProcessPhase::unannounced) return false;
  const Writer& writer = this_thread().writer;
  return load(writer.cursor_in_gap) == load(writer.cursor) && writer.words;
}
/// In a gap, the calls up to `sp` have ended.
void lose_exit(uintptr_t sp);

/// While one of these lasts, the thread's time shows as `tracer:wait`. They can nest.
class WaitForRecorder {
public:
  explicit WaitForRecorder(const Uninterrupted& uninterrupted);
  ~WaitForRecorder();
  WaitForRecorder(const WaitForRecorder&) = delete;

private:
  const Uninterrupted& uninterrupted_;
  bool has_begun_;
};

/// Whether the assembly is to leave each of this thread's events to C++.
void watch_every_event(bool is_watching);

/// Sends this thread's next event down the slow path.
void end_stretch(const Uninterrupted&);

/// Takes up a writer with a ring and a tid, and writes the events that a new ring starts with.
void begin_ring(bool is_forked, const Uninterrupted&);

} // namespace tracer::runtime

#pragma GCC visibility pop
