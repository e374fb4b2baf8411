// One thread's events, on their way from the runtime to the recorder. Assembly includes this file too.
//
// An event is one little-endian 64-bit word:
//
//     63         41 40        25 24       5 4    1  0
//    +-------------+------------+----------+------+---+
//    | time        | sp         | edge     | kind |lap|
//    +-------------+------------+----------+------+---+
//
//   time      clock ticks since the last `rebase`
//   sp        the stack pointer that the call returns with, in 4-byte steps above the last `rebase`.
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
// Kinds from `rebase` on have data words, which are stored first. Each holds 63 bits above its lap bit.
//
// No word may be the same as the one two laps before it, or a swap that a long signal handler has interrupted
// would take it for the free one. So `lap_number` is mixed into every word that has no clock reading.
#pragma once

#define TRACER_RING_BITS 17
#define TRACER_KIND_SHIFT 1
#define TRACER_EDGE_SHIFT 5
#define TRACER_SP_SHIFT 25
#define TRACER_TIME_SHIFT 41
#define TRACER_SP_BITS 18
#define TRACER_SP_MASK ((1 << TRACER_SP_BITS) - 4)
#define TRACER_TIME_BITS (64 - TRACER_TIME_SHIFT)
#define TRACER_KIND_LEAVE 1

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
  unwind,  ///< An unwinder passed a return stub. The sp is the unwinder's own.
  fork,    ///< The thread is about to fork, from this sp. `edge` is a token for the child.
  inherit, ///< A forked child's first event. `edge` is the token, or zero.
  finish,  ///< The thread has left its outermost function for good.
  jump,    ///< The thread is about to `longjmp` to this sp.
  // For these, `edge` is the number of data words.
  rebase,     ///< The time and the sp that later events count from.
  attachment, ///< An `AttachmentKind` << 32 | a size, and then that many bytes, seven to a word.
};

/// For `arguments` and `result`, see values.h.
enum class AttachmentKind : uint32_t { thread_name, arguments, result, request };

inline constexpr uint32_t max_attachment_size = 4096;
inline constexpr uint32_t bytes_per_data_word = 7;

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
};

constexpr uint32_t lap_number(uint32_t index) { return index >> TRACER_RING_BITS; }
constexpr uint32_t lap_of(uint32_t index) { return lap_number(index) & 1; }
constexpr bool is_written(uint64_t word, uint32_t index) { return (word & 1) == lap_of(index); }

constexpr uint64_t lap_stamp(uint32_t index) {
  return uint64_t{lap_number(index)} << (32 + TRACER_RING_BITS);
}
constexpr uint64_t data_word(uint64_t data, uint32_t index) {
  return (data << 1 | lap_of(index)) ^ lap_stamp(index);
}
constexpr uint64_t data_in(uint64_t word, uint32_t index) { return (word ^ lap_stamp(index)) >> 1; }

struct Ring {
  uint32_t read;       ///< Recorder: how many words it has taken.
  uint32_t is_waiting; ///< Set by the thread before it sleeps on `read`, and cleared by the recorder.
  alignas(128) uint64_t words[ring_words];
};

} // namespace tracer::abi

#endif
