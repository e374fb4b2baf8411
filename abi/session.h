// The memory that a recorder shares with all of its processes.
//
//       +---------+------------------------------+-------------------
//       | Session | Slab: Slot, Slot, ..., Slot  | Slab: Slot, ...
//       +---------+------------------------------+-------------------
//
// It is one sparse memfd, which is used a slab at a time and goes with its last user. A process opens it
// once, after exec, and keeps no descriptor. A hard limit on the size of files binds a memfd too. Each box
// that doesn't fit is then a System V segment, which only the recorder's user can attach, and only in its IPC
// namespace.
//
//    $TRACER_SESSION = "NAME:PLACE:SECRET:KEY"
//
//    NAME    of the memfd, and of the socket in session_socket.h: "tracer-PID-RANDOM", with its pid
//    PLACE   the memfd's path under /proc, or the id of the Session's segment
//    SECRET  is in each box, and tells it from any other memory. It is never sent to the socket.
//            `drop_mark` follows it if `Session::drops` is set
//    KEY     opens the socket. It is left out where other users could read it
//
// A slot is a process's `Channel` or a thread's `Ring`:
//
//    free --(the runtime swaps its id into `owners`)--> in use --(its owner dies; the recorder zeroes it)-->
//    free
//
// Fields have fixed widths, so that an x86-64 recorder can serve a 32-bit program under an emulator.
#pragma once

#include "abi/channel.h"
#include "abi/readings.h"
#include "abi/request.h"
#include "abi/ring.h"

namespace tracer::abi {

inline constexpr char session_variable[] = "TRACER_SESSION";
inline constexpr char drop_mark[] = "+drop";
inline constexpr uint32_t max_address_size = 128;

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

struct Slab {
  uint64_t secret;
  uint8_t rest_of_page[0x10000 - sizeof secret];
  Slot slots[slots_per_slab];
};

/// In `Session::owners`, beside the pid. A thread is announced by a message instead.
inline constexpr uint32_t owner_is_process = 1U << 31;
/// The same, beside the number of a thread's first slot, for its further ones.
inline constexpr uint32_t owner_is_ring = 1U << 30;

/// What the runtime reads.
enum class Clock : uint32_t {
  monotonic, ///< The `SystemClock`, in nanoseconds.
  counter,   ///< See counter.h.
  none,      ///< Only the slow path reads the `SystemClock`, which is enough to put threads in order.
};

/// The one that all times are on, in the end.
enum class SystemClock : uint32_t { monotonic, monotonic_raw, boot_time };

/// The kernel's number for it.
constexpr int clock_id(SystemClock clock) {
  return clock == SystemClock::monotonic_raw ? 4 : clock == SystemClock::boot_time ? 7 : 1;
}

/// What the runtime couldn't record.
enum class Loss : uint32_t {
  early_calls,   ///< Made before the C library was ready.
  calls_no_stub, ///< The stubs or the site table ran out, or no memory could be made executable.
  threads,       ///< No slot could be had.
  foreign_processes,
  programs, ///< There was no room to keep a `CaptureProgram`.
  signals,  ///< `Session::signalled` was full.
  // The recorder didn't answer in time: see `Session::drops`.
  unanswered_requests,
  unanswered_processes, ///< They aren't traced.
  late_patches,
  live_patches,      ///< They couldn't be made when attaching.
  damaged_processes, ///< The recorder could never have emptied one of their rings.
  count
};

/// A program that a traced process has started, and whose runtime has yet to join the session.
struct Launch {
  enum class State : uint32_t { free, being_written, pending };
  State state;
  char name[44];  ///< The start of its file's name.
  char path[144]; ///< As it was given to exec. Empty if that is too long.
};

/// A thread is about to start a static program, which the recorder must follow by ptrace.
struct ExecRequest {
  enum State : uint32_t {
    idle,
    being_written, ///< By the thread that has swapped it in.
    asked,
    taken,    ///< By the recorder. Until then the thread may withdraw it.
    answered, ///< The thread goes on. Then the recorder makes it idle again.
    returned, ///< By the thread, if it is still there.
  };
  uint32_t state;
  uint32_t pid;
  uint32_t tid;
};

/// A process that a signal ended, as its parent learnt by waiting for it. All zero for none.
struct alignas(4) Signalled {
  uint32_t pid : 24;
  uint32_t signal : 7;
  /// The pid is the parent's own. `system` doesn't tell the child's, and a PID namespace has other numbers.
  uint32_t is_parents_pid : 1;
};

/// For --ring and --drop, where a thread whose ring is full takes another: see ring.h.
struct Retention {
  uint32_t whole_rings; ///< How many full rings a thread keeps as they are. With none, it has one ring.
  /// The recorder takes events only now and then, or when `wants_drain` is set. Otherwise it tries to keep
  /// up.
  uint32_t is_lazy;
  uint32_t wants_drain;
  uint32_t pins; ///< Each thread keeps what its rings hold when this changes, for a snapshot.
  alignas(8) uint64_t kept_ticks; ///< Calls that take this long are never thinned out.
};

struct Session {
  uint32_t gate;    ///< `GateBit`s. First, for the assembly.
  uint32_t version; ///< See version.h.
  uint64_t secret;

  Clock clock;
  SystemClock system_clock;
  uint32_t drops;       ///< No process waits for room, or for a recorder that isn't at work.
  uint32_t is_planning; ///< The recorder is at work on an answer, though it may be asleep or at the disk.
  uint32_t is_emulated;
  uint32_t wants_libraries;        ///< Tell of new libraries at once, since they may need patching.
  uint32_t wants_probe;            ///< Cleared by the thread that makes the first `probe_calls`.
  uint32_t is_switched_by_runtime; ///< A request for on or off changes `gate_off`.
  Request signal_requests[signal_count];
  Filter filter;
  Retention retention;
  uint32_t recorder_pid;
  uint32_t recorder_futex; ///< A robust futex: the kernel marks it if the recorder dies.
  uint32_t has_ended;      ///< The recorder takes nothing more.

  alignas(128) uint32_t doorbell; ///< Processes add to it, and the recorder sleeps on it.
  uint32_t is_asleep;
  uint32_t next_serial;
  uint32_t next_fork_token;
  uint32_t losses[static_cast<uint32_t>(Loss::count)];
  alignas(8) uint64_t dropped_calls; ///< Besides those that were thinned out.
  Launch launches[64];
  uint32_t follows_exec; ///< The recorder serves the next.
  ExecRequest exec_request;

  uint32_t wants_slot;  ///< Set by a process that found none free, which then sleeps on `slot_rounds`.
  uint32_t slot_rounds; ///< How often the recorder has looked for room.
  uint32_t is_full;     ///< It found none, the last time.
  uint32_t slab_count;
  uint32_t slabs_in_file;      ///< How many the memfd has room for.
  int32_t slab_ids[max_slabs]; ///< Of the System V segments that follow those.
  uint32_t owners[max_slabs * slots_per_slab];
  Signalled signalled[1024]; ///< Processes fill the empty ones, and the recorder empties them.
  /// The `SystemClock` when the recorder last woke, for processes whose time namespace has another.
  alignas(8) uint64_t wake_time;
  uint32_t wakes;      ///< Goes up by one before `wake_time` changes, and by one after.
  uint32_t wants_time; ///< Set by a process that sleeps on `wakes`.
  uint32_t stalled_at; ///< What `wakes` held when a process last gave up waiting.

  uint32_t program_pid;  ///< The recorder's other children are orphans that it has adopted.
  uint32_t reaper_pid;   ///< Who would have adopted them otherwise. Zero until one has asked.
  uint32_t wants_reaper; ///< Set by an orphan that sleeps on `reaper_pid`.

  /// The recorder's network namespace, as its link in /proc reads. A process in another, which can't reach
  /// the socket, adds to `socket_requests` and sleeps until `socket_answers` has caught up.
  char network[32];
  uint32_t socket_requests;
  uint32_t socket_answers;

  Readings readings;

  /// How many seccomp filters the program inherits, if they are known to allow `process_vm_readv`.
  uint32_t tried_filters;
};

inline constexpr uint32_t first_slab_offset = (sizeof(Session) + 0xffff) & ~0xffffU;
constexpr uint64_t slab_offset(uint32_t number) {
  return first_slab_offset + uint64_t{number} * sizeof(Slab);
}

} // namespace tracer::abi
