// The memory that a recorder shares with all of its processes.
//
//    $TRACER_SESSION = "ID:SECRET"
//            |
//            v            slab_ids[]
//       +---------+      +--------------------------+     Each box is a System V segment that is marked for
//       | Session |----->| Slot | Slot | ... | Slot |     removal. It has no name and no descriptor, can be
//       +---------+  |   +--------------------------+     reached by its id, and goes with its last user.
//                    +-->| Slot | ...
//
// A slot is a process's `Channel` or a thread's `Ring`:
//
//    free --(the runtime swaps its id into `owners`)--> in use --(its owner dies; the recorder zeroes it)-->
//    free
//
// Fields have fixed widths, so that an x86-64 recorder can serve a 32-bit program under an emulator.
#pragma once

#include "abi/channel.h"
#include "abi/request.h"
#include "abi/ring.h"

namespace tracer::abi {

inline constexpr char session_variable[] = "TRACER_SESSION";

inline constexpr int signal_count = 65;
/// How many calls of an empty function make one measurement of the cost of tracing.
inline constexpr uint32_t probe_calls = 120;

inline constexpr uint32_t slots_per_slab = 16;
inline constexpr uint32_t max_slabs = 2048;

union Slot {
  Channel channel;
  Ring ring;
  uint8_t whole_pages[(sizeof(Ring) + 0xffff) & ~0xffffU];
};

/// In `Session::owners`, beside the pid. A thread is announced by a message instead.
inline constexpr uint32_t owner_is_process = 1U << 31;

enum class Clock : uint32_t {
  monotonic, ///< CLOCK_MONOTONIC, in nanoseconds.
  counter,   ///< See counter.h.
  none,      ///< Only a `rebase` reads CLOCK_MONOTONIC, which is enough to put threads in order.
};

/// What the runtime couldn't record.
enum class Loss : uint32_t {
  early_calls,   ///< Made before the C library was ready.
  calls_no_stub, ///< The stubs or the site table ran out, or no memory could be made executable.
  threads,       ///< No slot could be had.
  foreign_processes,
  programs, ///< There was no room to keep a `CaptureProgram`.
  count
};

struct Session {
  uint32_t is_off;  ///< No new calls are recorded. First, for the assembly.
  uint32_t version; ///< See version.h.
  uint64_t secret;  ///< Ids are reused: this tells our segment from a later one.

  Clock clock;
  uint32_t is_emulated;
  uint32_t wants_libraries;        ///< Tell of new libraries at once, since they may need patching.
  uint32_t wants_probe;            ///< Cleared by the thread that makes the first `probe_calls`.
  uint32_t is_switched_by_runtime; ///< A request for on or off changes `is_off`.
  Request signal_requests[signal_count];
  uint32_t recorder_pid;
  uint32_t recorder_futex; ///< A robust futex: the kernel marks it if the recorder dies.
  uint32_t has_ended;      ///< The recorder takes nothing more.

  alignas(128) uint32_t doorbell; ///< Processes add to it, and the recorder sleeps on it.
  uint32_t is_asleep;
  uint32_t next_serial;
  uint32_t next_fork_token;
  uint32_t losses[static_cast<uint32_t>(Loss::count)];

  uint32_t wants_slot;  ///< Set by a process that found none free, which then sleeps on `slot_rounds`.
  uint32_t slot_rounds; ///< How often the recorder has looked for room.
  uint32_t is_full;     ///< It found none, the last time.
  uint32_t slab_count;
  int32_t slab_ids[max_slabs];
  uint32_t owners[max_slabs * slots_per_slab];
};

} // namespace tracer::abi
