// System calls, made without the C library. They return a negated errno.
#pragma once

#include "abi/own_calls.h"
#include "libmcount/state.h"

#include <sys/syscall.h>

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

template <typename... Arguments>
long syscall(long number, Arguments... arguments) {
  long words[6] = {(long)arguments...};
  if constexpr (sizeof...(arguments) < 6) words[5] = abi::own_call_mark(number, words[0], words[1]);
  return machine::syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

inline bool failed(long result) { return static_cast<unsigned long>(result) >= -4095UL; }

#ifdef SYS_mmap2
inline constexpr long map_system_call = SYS_mmap2;
inline constexpr uint32_t map_offset_unit = 4096;
#else
inline constexpr long map_system_call = SYS_mmap;
inline constexpr uint32_t map_offset_unit = 1;
#endif

inline long map_memory(uintptr_t address, uintptr_t size, int protection, int flags, long file = -1,
                       uint64_t offset = 0) {
  return syscall(map_system_call, address, size, protection, flags, file, offset / map_offset_unit);
}

inline constexpr uintptr_t smallest_page = 4096;

/// Whether `size` bytes, at most a page, can be read without a fault.
bool can_read(uintptr_t address, uintptr_t size);

inline uint32_t current_pid() { return syscall(SYS_getpid); }
inline uint32_t current_tid() { return syscall(SYS_gettid); }

/// Sleeps while `word` holds `value`, for so many nanoseconds at most.
void sleep_on(uint32_t& word, uint32_t value, long limit = 100'000'000);
void wake_all(uint32_t& word);
/// For a tenth of a millisecond.
void nap();

/// Keeps signal handlers out. Functions that need this take it as a parameter.
class Uninterrupted {
public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;

private:
  [[no_unique_address, maybe_unused]] machine::SteppingPaused stepping_paused_;
  uint64_t previous_mask_ = 0;
};

/// Guards the channel, and every change to the tables of sites and edges, except that for the usual new edge.
class ProcessLock {
public:
  explicit ProcessLock(const Uninterrupted& uninterrupted);
  ~ProcessLock();
  ProcessLock(const ProcessLock&) = delete;

  const Uninterrupted& uninterrupted() const { return uninterrupted_; }

private:
  const Uninterrupted& uninterrupted_;
};

} // namespace tracer::runtime

#pragma GCC visibility pop
