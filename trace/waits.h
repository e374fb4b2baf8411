// Who kept whom waiting. These records have blocks of their own, so that no filter on calls can part a wait
// from its cause, and a reader can take a few at a time. docs/trace-format.md gives the bytes.
#pragma once

#include "trace/format.h"

namespace tracer::trace {

/// What a thread has waited on. Those up to `spin_lock` have holders, and the others are ended by a waker.
enum class WaitKind : uint8_t { mutex, read_lock, write_lock, spin_lock, condition, semaphore, futex };

constexpr bool is_lock(WaitKind kind) { return kind <= WaitKind::spin_lock; }

enum class WaitOutcome : uint8_t {
  ended,
  timed_out,
  blocked, ///< It went on when its thread or the recording ended.
  pending, ///< The same for one with a time limit.
};

constexpr bool is_unfinished(WaitOutcome outcome) { return outcome >= WaitOutcome::blocked; }

/// A call that returns sooner hasn't waited, in nanoseconds.
inline constexpr uint64_t shortest_wait = 2000;

/// A wait on a condition may be followed by one on its mutex, in the same call.
struct Wait {
  static constexpr ThreadId nobody = UINT32_MAX;

  // The call that has waited.
  ThreadId thread = 0;
  FunctionId function = 0;
  uint64_t start = 0;
  uint64_t end = 0;

  uint64_t since = 0; ///< When it began to wait on this object.
  WaitKind kind = WaitKind::mutex;
  WaitOutcome outcome = WaitOutcome::ended;
  uint64_t address = 0;
  std::string name = {}; ///< Of the global variable that is there, if any.

  /// The thread that held the lock for the longest stretch of the wait, or that ended the wait.
  ThreadId other = nobody;
  uint64_t other_start = 0; ///< That stretch, or twice the time of that call.
  uint64_t other_end = 0;
  std::string other_function = {}; ///< Where it took the lock or made the call, if filters may hide that.

  uint64_t duration() const { return end - since; }
};

/// The holds of one lock since its last such record. Only locks that were waited on have these.
struct LockHolds {
  uint32_t pid = 0;
  uint64_t address = 0;
  uint64_t count = 0;
  uint64_t total = 0;
  uint64_t longest = 0;
};

namespace format {

inline constexpr auto waits_block = BlockType{3};
inline constexpr size_t max_waits_size = 1 << 20; ///< Of a block's unpacked records.

struct WaitsSummary {
  uint32_t waits = 0;
  uint32_t blocked = 0; ///< Those on locks whose outcome is `blocked`.
  uint64_t first_start = 0;
  uint64_t first_end = 0;
  uint64_t last_end = 0;
};

template <>
struct Layout<WaitsSummary> {
  static auto fields(auto& r) { return std::tie(r.waits, r.blocked, r.first_start, r.first_end, r.last_end); }
};

template <>
struct Layout<Wait> {
  static constexpr uint32_t type = 35;
  static auto fields(auto& r) {
    return std::tie(r.thread, r.function, r.start, r.end, r.since, r.kind, r.outcome, r.address, r.name,
                    r.other, r.other_start, r.other_end, r.other_function);
  }
};

template <>
struct Layout<LockHolds> {
  static constexpr uint32_t type = 36;
  static auto fields(auto& r) { return std::tie(r.pid, r.address, r.count, r.total, r.longest); }
};

} // namespace format

} // namespace tracer::trace
