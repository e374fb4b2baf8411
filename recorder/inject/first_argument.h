// To make a system call again, we need its first argument, which on ARM its result has replaced.
//
// A 32-bit thread has a copy among its registers. AArch64 keeps its copy from us, so there are three ways to
// it:
//
//  1. /proc/TID/syscall shows it once the stopped thread has been put back into a call. But recent kernels
//     replace their copy with the result as they do that.
//  2. The code has usually just taken it from a register that the call preserves.
//  3. /proc/TID/syscall showed it before we stopped the thread, if that was asleep in the same call.
#pragma once

#include "recorder/inject/process_memory.h"
#include "recorder/inject/stopped_thread.h"

namespace tracer::recorder {

/// A call in which a thread was asleep.
struct SleepingCall {
  uint64_t number = 0;
  std::array<uint64_t, 6> arguments = {};
  uint64_t sp = 0;
  uint64_t pc = 0;
  uint32_t sleeps = 0; ///< How often the thread had gone to sleep.
};

/// Call it right before the thread is stopped. Nothing where it would be of no use.
std::optional<SleepingCall> find_sleeping_call(uint32_t tid);

/// For a thread whose call has just been interrupted. `before` is from `find_sleeping_call`.
std::optional<uint64_t> first_argument(const StoppedThread& thread, const ProcessMemory& memory,
                                       const std::optional<SleepingCall>& before);

} // namespace tracer::recorder
