// What a call does with a lock, a condition, a semaphore or a futex.
#pragma once

#include "trace/waits.h"

#include <array>

namespace tracer::recorder {

/// The data of such a call's events starts with these, whatever other values are recorded:
///
///    entry          | the object: a word | with `wait_with_mutex`, the mutex: a word |
///    `system_call`  | the object: a word | the call's number: 4 | the operation: 4 | its value: 4 |
///    exit           | the result: a word, unless `success` is `always` |
struct LockCall {
  enum class Role : uint8_t {
    none,
    acquire,
    try_acquire,
    release,
    // If these two wait, a callee shows that.
    hold_on_return,
    lend_last_mutex, ///< Releases the mutex that the thread took last, until it returns.
    wait,
    wait_with_mutex,      ///< Releases its second argument meanwhile.
    wait_with_last_mutex, ///< Releases the mutex that the thread took last.
    wake_one,
    wake_all,
    system_call, ///< `syscall`, which may be a futex's.
  };
  enum class Success : uint8_t { always, if_zero, if_true };

  Role role = Role::none;
  trace::WaitKind kind = trace::WaitKind::mutex;
  Success success = Success::always; ///< A call that waits and can fail has a time limit.
  uint8_t word_size = 0;
  uint8_t object_offset = 0; ///< Not zero if it takes several steps to get at the object.
  /// With `system_call`, the numbers of `futex` and its twin for 64-bit times.
  uint16_t futex_number = 0;
  uint16_t futex_time64_number = 0;
  uint64_t caller = 0; ///< Where the function that makes the call starts, or zero.

  bool needs_exit() const {
    return role != Role::release && role != Role::wake_one && role != Role::wake_all;
  }
};

struct LockEvent {
  static constexpr size_t data_size = 32;

  uint64_t time;
  uint32_t edge;
  bool is_exit;
  std::array<char, data_size> data;
};

} // namespace tracer::recorder
