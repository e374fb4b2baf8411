// One thread's events, on their way from the runtime to the recorder. Assembly includes this file too.
//
// An event is one little-endian 64-bit word:
//
//     63         41 40        25 24       5 4    1  0
//    +-------------+------------+----------+------+---+
//    | time        | sp         | edge     | kind |lap|
//    +-------------+------------+----------+------+---+
//
//   time      clock ticks since the last `Notice::time_base`
//   sp        the stack pointer that the call returns with, in 4-byte steps above the last `sp_base`.
//             An entry's is lower by its edge's `sp_offset`
//   edge      the function and its caller: see `Message::edge`
//   lap       bit TRACER_RING_BITS of the word's index. Indexes count up from `ring_words` and never restart
//
// A word is written if its lap bit agrees with its index, so one store both fills and publishes it. No event
// is ever half written, wherever a signal handler enters and whether or not it comes back.
//
//        recorder                      thread
//    ... Ring::read -> [ written ] -> cursor -> [ free, with the previous lap's bit ] ...
//
// The bytes of values and notices come in data words, right before their event. If a signal handler gets in
// between, the thread starts again, and the recorder passes over the words that lead to no such event.
//
//     63                           8 7    5 4    1  0
//    +------------------------------+------+------+---+
//    | data                         | size | kind |lap|     A size of 0 stands for 8 bytes, with the last
//    +------------------------------+------+------+---+     one made from the sign of the others.
//
// No word may be the same as the one two laps before it, or a swap that a long signal handler has interrupted
// would take it for the free one. So `lap_number` is mixed into every word that has no clock reading.
//
// Under --ring or --drop, a thread whose ring is full goes on in another, and links the two. Once it has
// enough of them, it *thins* the oldest that the recorder hasn't taken: it drops the calls that ended there,
// puts what remains in front of the next ring as its prelude, and swaps the link to pass the old one by.
//
//    [ taken ] --> [ full ] --> [ full ] --> [ current ]
//    [ taken ] ---------------> [ prelude, full ] --> [ full ] --> [ current: the thinned one again ]
//
// The recorder takes a ring by marking the link to it, so only one of the two succeeds.
#pragma once

#define TRACER_RING_BITS 17
#define TRACER_KIND_SHIFT 1
#define TRACER_EDGE_SHIFT 5
#define TRACER_SP_SHIFT 25
#define TRACER_TIME_SHIFT 41
#define TRACER_SP_BITS 18
#define TRACER_SP_MASK ((1 << TRACER_SP_BITS) - 4)
#define TRACER_TIME_BITS (64 - TRACER_TIME_SHIFT)
#define TRACER_DATA_SHIFT 8
#define TRACER_STAMP_SHIFT (32 + TRACER_RING_BITS)
#define TRACER_KIND_LEAVE 1
#define TRACER_KIND_WITH_VALUES 2
#define TRACER_KIND_FIRST_DATA 9
#define TRACER_KIND_MORE_DATA 10
#define TRACER_KIND_SP_BASE 11
#define TRACER_SP_BASE_SHIFT 4

#ifndef __ASSEMBLER__

#include <stdint.h>

namespace tracer::abi {

inline constexpr uint32_t ring_words = 1U << TRACER_RING_BITS;
inline constexpr uint32_t max_edges = 1U << (TRACER_SP_SHIFT - TRACER_EDGE_SHIFT);
inline constexpr uint64_t time_window = uint64_t{1} << TRACER_TIME_BITS;
inline constexpr uint32_t sp_window = TRACER_SP_MASK + 4;

enum class EventKind : uint8_t {
  enter,
  leave = TRACER_KIND_LEAVE,
  enter_with_values = TRACER_KIND_WITH_VALUES, ///< See values.h.
  leave_with_values,
  unwind,  ///< An unwinder passed a return stub. The sp is the unwinder's own.
  fork,    ///< The thread is about to fork, from this sp. `edge` is a token for the child.
  inherit, ///< A forked child's first event. `edge` is the token, or zero.
  jump,    ///< The thread is about to `longjmp` to this sp.
  notice,  ///< `edge` is a `Notice`.
  // The rest are no events, and have data in place of the time, the sp and the edge.
  first_data = TRACER_KIND_FIRST_DATA,
  more_data = TRACER_KIND_MORE_DATA,
  sp_base = TRACER_KIND_SP_BASE, ///< What the sps of later events count from, divided by `sp_base_unit`.
};

enum class Notice : uint32_t {
  time_base,   ///< Its data is the clock reading that later times count from.
  thread_name, ///< Its data is the name.
  request,     ///< Its data is described in request.h.
  annotation,  ///< The same for a mark or a counter.
  reading,     ///< Its data is described in readings.h.
  finish,      ///< The thread has left its outermost function for good.
  wait,        ///< The thread waits for the recorder, until its next event.
  resume,      ///< An event to end a wait with.
  given_name,  ///< Its data is a tid of the same process in four bytes, and then that thread's new name.
  unseen_exit, ///< In place of a `leave`, when the call goes on without its stub. Its data is the edge.
  trigger,     ///< Keeps the call around it from being thinned out.
  moved,       ///< The ring's last event. The thread goes on at `Ring::link`.
  dropping,    ///< The thread drops its new calls, until its next event.
  interrupted, ///< A signal has come at this sp, and its handler's entry follows.
  lost_exits,  ///< The calls up to this sp have ended, in the gap before it.
  // These are found only in a prelude, and last until the time in `Remnant::sp`. The bits above `edge` count
  // their calls.
  overwritten, ///< Calls were thinned out.
  lost,        ///< The prelude had no room for the events of this time.
};

inline constexpr uint32_t max_data_size = 4096;
inline constexpr uint32_t bytes_per_data_word = 7;
inline constexpr uint32_t max_data_words = (max_data_size + bytes_per_data_word - 1) / bytes_per_data_word;
inline constexpr uint32_t sp_base_unit = 1U << TRACER_SP_BASE_SHIFT;

struct Event {
  uint64_t word;

  static constexpr Event make(EventKind kind, uint32_t edge, uint32_t sp, uint64_t time) {
    return {time << TRACER_TIME_SHIFT | uint64_t{sp >> 2} << TRACER_SP_SHIFT | edge << TRACER_EDGE_SHIFT |
            static_cast<uint32_t>(kind) << TRACER_KIND_SHIFT};
  }

  constexpr EventKind kind() const { return static_cast<EventKind>(word >> TRACER_KIND_SHIFT & 15); }
  constexpr uint32_t edge() const { return word >> TRACER_EDGE_SHIFT & (max_edges - 1); }
  constexpr uint32_t sp() const { return word >> (TRACER_SP_SHIFT - 2) & TRACER_SP_MASK; }
  constexpr uint64_t time() const { return word >> TRACER_TIME_SHIFT; }

  constexpr bool is_call() const { return kind() <= EventKind::leave_with_values; }
  constexpr bool is_entry() const {
    return kind() == EventKind::enter || kind() == EventKind::enter_with_values;
  }
  constexpr bool has_values() const { return is_call() && kind() >= EventKind::enter_with_values; }
  constexpr bool is(Notice notice) const {
    return kind() == EventKind::notice && edge() == static_cast<uint32_t>(notice);
  }
  /// A notice that is thinned out or dropped with the calls around it.
  constexpr bool is_dispensable() const {
    return is(Notice::annotation) || is(Notice::reading) || is(Notice::interrupted);
  }
};

constexpr uint32_t lap_number(uint32_t index) { return index >> TRACER_RING_BITS; }
constexpr uint32_t lap_of(uint32_t index) { return lap_number(index) & 1; }
constexpr bool is_written(uint64_t word, uint32_t index) { return (word & 1) == lap_of(index); }
constexpr bool are_of_one_lap(uint64_t word, uint64_t other) { return !((word ^ other) & 1); }

constexpr uint64_t lap_stamp(uint32_t index) { return uint64_t{lap_number(index)} << TRACER_STAMP_SHIFT; }
/// All that a data word gets from its index.
constexpr uint64_t lap_marks(uint32_t index) { return lap_stamp(index) | lap_of(index); }

/// `size` is at most `bytes_per_data_word`.
constexpr uint64_t data_word(EventKind kind, uint64_t data, uint32_t size, uint32_t index) {
  return (data << TRACER_DATA_SHIFT | Event::make(kind, size, 0, 0).word) ^ lap_marks(index);
}
constexpr uint64_t data_in(uint64_t word, uint32_t index) {
  return static_cast<int64_t>(word ^ lap_stamp(index)) >> TRACER_DATA_SHIFT;
}
constexpr uint32_t data_size(uint64_t word) { return ((word >> TRACER_EDGE_SHIFT) - 1) % 8 + 1; }

/// An event or a data word that thinning has left. It needs no bases, and has no lap.
struct Remnant {
  uint64_t word;
  uint64_t time;
  uint64_t sp;

  constexpr uint64_t calls() const { return word >> TRACER_SP_SHIFT; }
};

enum LinkBit : uint32_t {
  link_is_set = 1U << 0,
  link_has_prelude = 1U << 1,
  link_is_taken = 1U << 2, ///< Set by the recorder.
};
inline constexpr uint32_t link_slot_shift = 3;

struct Ring {
  static constexpr uint32_t prelude_capacity = 2700;

  uint32_t read;       ///< Recorder: how many words it has taken.
  uint32_t is_waiting; ///< Set by the thread before it sleeps on `read`, and cleared by the recorder.

  // The rest of the header is for --ring and --drop.
  uint32_t is_done; ///< Set by the recorder when it has gone on to the next.
  uint32_t link;    ///< The next one's slot, and `LinkBit`s.
  uint32_t slot;
  uint32_t first; ///< The index of its first word.
  uint32_t end;   ///< Behind its last one, once the thread has moved on.
  uint32_t prelude_size;
  uint64_t serial; ///< One more than that of the thread's ring before it.
  uint64_t end_time;

  alignas(128) uint64_t words[ring_words];
  Remnant prelude[prelude_capacity];
};

} // namespace tracer::abi

#endif
