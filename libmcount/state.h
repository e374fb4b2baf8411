// libmcount lives inside the traced program, which must not notice. Its rules:
//
// - Nothing that the program could replace or hold a lock in: no malloc, no stdio, no C++ library. System
//   calls are made directly. imports.txt lists the few exceptions.
// - No file descriptor, no floating-point or vector register, and errno stays as it was.
// - A hook can run before any constructor, ours included. All state is valid while it is still zero.
// - A signal handler can enter at any instruction, and may never come back. So the fast paths take effect by
//   single stores, and everything else runs with signals blocked (`Uninterrupted`).
// - There is no shadow stack. A return stub stands for a function and one place that calls it, and never
//   changes, so it is right on any stack, in any thread, however often it is returned to.
#pragma once

#include "abi/layout.h"
#include "abi/session.h"

#include <stddef.h>

#if defined(__x86_64__)
#include "arch/x86_64/runtime/machine.h"
#elif defined(__aarch64__)
#include "arch/aarch64/runtime/machine.h"
#else
#include "arch/arm/runtime/machine.h"
#endif

#define TRACER_EXPORT extern "C" __attribute__((visibility("default")))
#pragma GCC visibility push(hidden)

namespace tracer::runtime {

enum class Pace : uint32_t {
  slow, ///< The process has yet to introduce itself, or isn't traced.
  fast,
  watchful, ///< The kernel doesn't wipe this state on fork, so each event checks who is running.
};

/// What the assembly does on its own.
enum class Assembly : uint32_t {
  nothing,
  reads_counter = TRACER_ASSEMBLY_READS_COUNTER,
  reads_no_clock = TRACER_ASSEMBLY_READS_NO_CLOCK,
};

/// Alone on its page, which the kernel wipes in a forked child.
struct alignas(TRACER_PAGE) ProcessState {
  /// Points to a word that is set while no calls are wanted.
  const uint32_t* gate;
  Assembly assembly;
  Pace pace;
  uint32_t lock;
  uint32_t serial;
  abi::Channel* channel;
};

/// A thread's end of its ring.
struct Writer {
  uint64_t time_base;
  uintptr_t sp_base;
  /// The index of the first free word, or any earlier one if a signal handler has interrupted an append. It
  /// then points to a written word, or out of the stretch, and the slow path puts it right.
  uintptr_t cursor;
  /// The first free word is at most `TRACER_STRETCH` from here. The fast paths stop at that distance, so that
  /// the slow one can look for room and wake the recorder.
  uintptr_t stretch_start;
  uint64_t* words;

  abi::Ring* ring;
  uintptr_t cursor_at_probe;
  uint32_t tid;
  uint32_t process_serial; ///< Stale in a forked child.
};

struct ThreadState {
  Writer writer;
  /// A child of vfork borrows this very state, so its parent's writer waits here.
  Writer lender;
  uint32_t events_until_vfork; ///< While set, each event checks whether it is the child's.
  uintptr_t vfork_sp;
  uint32_t fork_token;
  bool was_refused; ///< No ring could be had.
};

extern "C" {
extern ProcessState tracer_process;
extern __thread ThreadState tracer_thread __attribute__((tls_model("initial-exec")));
}

static_assert(offsetof(ProcessState, assembly) == TRACER_PROCESS_ASSEMBLY);
static_assert(offsetof(ProcessState, gate) == TRACER_PROCESS_GATE);
static_assert(offsetof(ThreadState, writer.time_base) == TRACER_THREAD_TIME_BASE);
static_assert(offsetof(ThreadState, writer.sp_base) == TRACER_THREAD_SP_BASE);
static_assert(offsetof(ThreadState, writer.cursor) == TRACER_THREAD_CURSOR);
static_assert(offsetof(ThreadState, writer.stretch_start) == TRACER_THREAD_STRETCH_START);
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

/// Returns the new value.
inline uint32_t increment(uint32_t& word) { return __atomic_add_fetch(&word, 1, __ATOMIC_RELAXED); }

template <typename Pointee>
uintptr_t address_of(Pointee* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

} // namespace tracer::runtime

#pragma GCC visibility pop
