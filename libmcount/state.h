// libmcount lives inside the traced program, which must not notice. Its rules:
//
// - Nothing that the program could replace or hold a lock in: no malloc, no stdio, no C++ library. System
//   calls are made directly. Only preload/ calls the C library, for what preload/imports.txt lists.
// - No file descriptor, no floating-point or vector register, and errno stays as it was.
// - A hook can run before any constructor, ours included. All state is valid while it is still zero.
// - A signal handler can enter at any instruction, and may never come back. So the fast paths take effect by
//   single stores, and everything else runs with signals blocked (`Uninterrupted`).
// - No return address is kept on a shadow stack. A return stub stands for a function and one place that calls
//   it, and never changes, so it is right on any stack, in any thread, however often it is returned to.
#pragma once

#include "abi/layout.h"
#include "abi/session.h"

#include <stddef.h>

#if defined(__x86_64__)
#include "arch/x86_64/runtime/machine.h"
#elif defined(__aarch64__)
#include "arch/aarch64/runtime/machine.h"
#elif defined(__arm__)
#include "arch/arm/runtime/machine.h"
#else
#error "There is no runtime for this architecture"
#endif

#define TRACER_EXPORT extern "C" __attribute__((visibility("default")))
#ifdef TRACER_INJECTED
/// For what outlasts a recording. All other state is zeroed when the next one attaches.
#define TRACER_LASTING [[gnu::section(".data")]]
#else
#define TRACER_LASTING
#endif
#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Which of its two builds this is: see abi/injection.h.
#ifdef TRACER_INJECTED
inline constexpr bool is_injected = true;
#else
inline constexpr bool is_injected = false;
#endif

enum class ProcessPhase : uint32_t {
  unannounced, ///< The recorder doesn't know this process yet, or it isn't traced.
  traced,
  /// The kernel doesn't wipe `ProcessState` on fork, so each event checks its thread's id.
  traced_with_tid_check,
};

/// Where the assembly gets an event's time.
enum class TimeSource : uint32_t {
  unset, ///< It leaves every event to C++.
  counter = TRACER_TIME_FROM_COUNTER,
  lap = TRACER_TIME_FROM_LAP,           ///< There is no clock: see abi/ring.h.
  function = TRACER_TIME_FROM_FUNCTION, ///< `tracer_event_time`
};

/// Addresses for the assembly on ARM and AArch64, which loads several in the time that it computes one.
struct Addresses {
  /// `ProcessState::gate` while the time comes from the counter, and otherwise null.
  const uint32_t* counter_gate;
  uintptr_t thread_offset;
  uintptr_t edges;
  uintptr_t edge_buckets;
  uintptr_t site_buckets;
  uintptr_t sites;
  uintptr_t leave_base;      ///< A stub's link register minus this is the edge and kind of its exit.
  uintptr_t return_distance; ///< From a stub's link register to its `Edge::return_address`.
  uintptr_t droppable;       ///< See filter.h.
};

/// Alone on its page, which the kernel wipes in a forked child.
struct alignas(TRACER_PAGE) ProcessState {
  Addresses addresses;
  /// Points to `abi::GateBit`s.
  const uint32_t* gate;
  TimeSource time_source;
  ProcessPhase phase;
  uint32_t lock;
  uint32_t serial;
  bool is_paused; ///< See patience.h.
  abi::Channel* channel;
};

/// How far the thinning of a ring has come: see thinning.h.
struct Thinning {
  const abi::Ring* ring;
  uint64_t time_base;
  uintptr_t sp_base;
  uint32_t position;
  uint32_t data_words; ///< At the end of the prelude, waiting for their event.
  bool has_overflowed;
};

/// A thread's rings under --ring or --drop.
struct RingChain {
  abi::Ring* oldest;
  abi::Ring* anchor; ///< The last one that the recorder has taken, or that is kept for a snapshot.
  uint32_t first_slot;
  uint32_t further_slots;
  uint32_t pins_seen;
  Thinning thinning;
};

/// A thread's end of its ring.
struct Writer {
  /// The index of the first free word, or any earlier one if a signal handler has interrupted an append. It
  /// then points to a written word, or out of the stretch, and the slow path puts it right.
  uintptr_t cursor;
  uint64_t* words;
  uint64_t time_base;
  uintptr_t sp_base;
  /// `stretch_start`, or far from the cursor while `ThreadFilter::is_watching`.
  uintptr_t stretch_start_for_assembly;
  // The call of a function of -N that is under way, and hasn't been reported: see filter.h.
  uintptr_t silent_top;
  uintptr_t silent_edge; ///< Its offset in the pool.
  // A call may be dropped if the top of its frame is from the floor up, and below a ceiling: see filter.h.
  uintptr_t drop_floor;
  uintptr_t drop_ceilings[TRACER_DROP_CLASS_MASK + 1];
  uintptr_t scope_top; ///< That of the innermost `FilterFrame`.
  /// The first free word is at most `TRACER_STRETCH` from here. The fast paths stop at that distance, so that
  /// the slow one can look for room and wake the recorder.
  uintptr_t stretch_start;

  abi::Ring* ring;
  RingChain chain;
  uintptr_t cursor_at_probe;
  uintptr_t cursor_in_wait; ///< Right behind the last `Notice::wait`.
  uintptr_t cursor_in_gap;  ///< The same for `Notice::dropping`.
  uintptr_t lost_exits_sp;  ///< For the next `Notice::lost_exits`, or zero.
  uint32_t tid;
  uint32_t process_serial; ///< Stale in a forked child.
};

/// The stack that a thread was started on.
struct OwnStack {
  uintptr_t top;
  uintptr_t known_depth; ///< So far down, it has been found whole.
  uintptr_t hole;        ///< It ends somewhere above this.
};

/// A reported call on the thread's own stack, and what the filters make of the calls beneath it.
struct FilterFrame {
  enum Scope : uint8_t { outside, inside, excluded, unknown };

  uintptr_t top;
  Scope scope;
  uint8_t levels;
  bool takes_snapshot;
  bool returns_for_caller;
  bool opens_scope; ///< It is of a function of -F.
  /// It has no exit, so the recorder ends it only at the next call beside it, which may be a hidden one.
  bool stays_open;
};

/// Whether a limit on depth drops enough calls to be worth following: see depth_review.h.
struct DepthReview {
  enum class Phase : uint8_t { dropping, on_trial, resting };

  Phase phase;
  bool has_unframed_calls; ///< Some reported calls under the limit have had no `FilterFrame`.
  uint8_t rests;           ///< In a row.
  uint32_t wanted_calls;
  uint32_t needless_calls;
  uintptr_t cursor_at_rest;
  // At rest, the frames hold for this place.
  const abi::Ring* followed_ring;
  uintptr_t followed_cursor;
};

struct ThreadFilter {
  static constexpr uint32_t capacity = abi::most_levels + 8;

  uintptr_t updating_at; ///< The sp of a `FilterUpdate` that is under way.
  uint32_t depth;
  bool is_watching; ///< Every event must go through C++, since it may change what is dropped.
  DepthReview review;
  FilterFrame frames[capacity];
  uint64_t starts[capacity]; ///< Of those that take a snapshot, or are of a function of -N.
};

/// See quantities.h.
struct ThreadReadings {
  uint32_t tid;
  uint32_t process_serial;
  uint32_t cpu; ///< The last that was reported, from 1 on.
  const abi::Ring* populated;
  long counters[abi::quantity_count - abi::cycles];
};

struct ThreadState {
  Writer writer;
  /// A child of vfork borrows this very state, so its parent's writer waits here.
  Writer vfork_parent;
  uint32_t vfork_checks_left; ///< While set, each event checks whether it is the child's.
  uintptr_t vfork_sp;
  OwnStack stack;
  uint32_t fork_token;
  bool was_refused; ///< No ring could be had.
  bool is_shared; ///< Tasks from a bare `clone` share this one, and each has its own elsewhere: see clones.h.
  uintptr_t given_stack_top; ///< Set in the states of those tasks, and in the injected runtime.
  uint32_t mapping_changes;  ///< Its `MappingChange`s that are under way.
  ThreadFilter filter;
  ThreadReadings readings;
};

extern "C" {
extern ProcessState tracer_process;
/// From any thread's thread pointer to its `ThreadState`.
extern uintptr_t tracer_thread_offset;
}

[[gnu::cold]] ThreadState& state_of_clone();

#ifdef TRACER_INJECTED
/// See inject/threads.h.
ThreadState& state_by_tls();
#else
inline ThreadState& state_by_tls() {
  return *reinterpret_cast<ThreadState*>(static_cast<char*>(__builtin_thread_pointer()) +
                                         tracer_thread_offset);
}
#endif

/// Only once `prepare_process` has succeeded, in this process or in one that it was forked from.
inline ThreadState& this_thread() {
  ThreadState& thread = state_by_tls();
  return thread.is_shared ? state_of_clone() : thread;
}

static_assert(offsetof(ProcessState, addresses.counter_gate) == TRACER_PROCESS_COUNTER_GATE);
static_assert(offsetof(ProcessState, addresses.edges) == TRACER_PROCESS_EDGES);
static_assert(offsetof(ProcessState, addresses.leave_base) == TRACER_PROCESS_LEAVE_BASE);
static_assert(offsetof(ProcessState, gate) == TRACER_PROCESS_GATE);
static_assert(offsetof(ProcessState, time_source) == TRACER_PROCESS_TIME_SOURCE);
static_assert(offsetof(ThreadState, writer.time_base) == TRACER_THREAD_TIME_BASE);
static_assert(offsetof(ThreadState, writer.sp_base) == TRACER_THREAD_SP_BASE);
static_assert(offsetof(ThreadState, writer.cursor) == TRACER_THREAD_CURSOR);
static_assert(offsetof(ThreadState, writer.stretch_start_for_assembly) == TRACER_THREAD_STRETCH_START);
static_assert(offsetof(ThreadState, writer.silent_top) == TRACER_THREAD_SILENT_TOP);
static_assert(offsetof(ThreadState, writer.silent_edge) == TRACER_THREAD_SILENT_EDGE);
static_assert(offsetof(ThreadState, writer.scope_top) == TRACER_THREAD_SCOPE_TOP);
static_assert(offsetof(ThreadState, writer.drop_floor) == TRACER_THREAD_DROP_FLOOR);
static_assert(offsetof(ThreadState, writer.drop_ceilings) == TRACER_THREAD_DROP_CEILINGS);
static_assert(offsetof(ProcessState, addresses.droppable) == TRACER_PROCESS_DROPPABLE);
static_assert(offsetof(ThreadState, writer.words) == TRACER_THREAD_WORDS);
static_assert(static_cast<int>(abi::Hook::mcount) == TRACER_HOOK_MCOUNT &&
              static_cast<int>(abi::Hook::fentry) == TRACER_HOOK_FENTRY &&
              static_cast<int>(abi::Hook::thunk) == TRACER_HOOK_THUNK);

template <typename Word>
Word load(const Word& word) {
  Word value;
  __atomic_load(&word, &value, __ATOMIC_RELAXED);
  return value;
}

template <typename Word>
void store(Word& word, Word value) {
  __atomic_store(&word, &value, __ATOMIC_RELAXED);
}

/// Stores `value` once everything before it can be seen.
template <typename Word>
void publish(Word& word, Word value) {
  machine::fence();
  store(word, value);
}

/// Keeps loads in order, and stores. That costs nothing on x86-64.
inline void order_accesses() {
#ifdef __x86_64__
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
#else
  machine::fence();
#endif
}

/// Unlike `machine::swap_if_unchanged`, it is atomic against other threads too, and a fence.
template <typename Word>
bool swap_shared(Word& word, decltype(+word) expected, decltype(+word) desired) {
  order_accesses(); // On x86-64 the swap itself orders the rest.
  const bool swapped =
      __atomic_compare_exchange_n(&word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  order_accesses();
  return swapped;
}

/// Returns the new value.
inline uint32_t increment(uint32_t& word) { return __atomic_add_fetch(&word, 1, __ATOMIC_RELAXED); }

template <typename Pointee>
uintptr_t address_of(Pointee* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

struct Range {
  uintptr_t begin;
  uintptr_t end;

  uintptr_t size() const { return end - begin; }
  bool contains(uintptr_t address) const { return address - begin < size(); }
};

} // namespace tracer::runtime

#pragma GCC visibility pop
