// What the recorder on the desk and its relay on a board say to each other. Both are from the same build.
//
//    desk                                     board
//    recorder <-> ShmReplica <-> Link <== ssh ==> Link <-> ShmSender <-> SharedMemory <-> program
//
// The relay only does what must be done on the board. All that needs a symbol or a decision stays on the
// desk, which works on a replica of the shared memory. The link is ssh's standard input and output, and the
// desk has one question open on it at a time, most often `update`.
#pragma once

#include "recorder/system/abilities.h"
#include "recorder/system/target.h"

#include <sys/ioctl.h>
#include <termios.h>

#include <tuple>

namespace tracer::recorder::remote {

enum class FrameKind : uint8_t {
  // From either side, at any time: see streams.h.
  stream_data,
  stream_taken,
  stream_refused,
  // From the desk, at any time.
  signal, ///< A Signal.
  // Questions from the desk.
  facts,        ///< -> HostFacts, the session's id
  find_program, ///< A name or a path -> FileFacts
  read_file,    ///< A path, an offset -> up to `file_piece_size` bytes
  prepare,      ///< Launch -> pid
  watch_schedule,
  start,
  add_slots,
  mappings, ///< pid -> a list of MappedCode
  update,   ///< UpdateRequest -> Update
  finish,
  probe, ///< -> Abilities
  // From the relay, one for each question.
  reply,
  error, ///< A message, an exit status.
};

inline constexpr size_t file_piece_size = 1 << 20;

struct FileFacts {
  std::string path; ///< Empty if it can't be read.
  uint64_t size = 0;
  int64_t modified = 0;
  std::string build_id;
  bool is_elf = false;
};

struct MappedCode {
  Mapping mapping;
  FileFacts file; ///< For executable mappings.
};

/// What one of the desk's standard streams is like. The program gets its like.
enum class StreamKind : uint8_t { pipe, terminal, same_as_output };

struct Launch {
  std::string path;
  std::vector<std::string> words;
  std::vector<std::string> variables; ///< NAME=VALUE
  std::string runtime;
  bool needs_asan = false;
  std::vector<StreamKind> streams;
  termios modes = {};
  winsize window = {};
  bool under_gdbserver = false;
};

/// A 32-bit word of a header that both sides write: see header_diff.h.
struct WordChange {
  uint32_t index;
  uint32_t value;
};

struct SlotChange {
  uint32_t slot = 0;
  uint32_t owner = 0;
  std::vector<WordChange> header;
  /// From the desk, a channel's answer. From the board, its new messages, or a ring's new words.
  std::string contents;
  std::string thread_name; ///< Now and then.
};

struct UpdateRequest {
  std::vector<uint32_t> released_slots;
  std::vector<SlotChange> slots;
  std::vector<WordChange> session;
  abi::Clock clock = abi::Clock::monotonic;
  winsize window = {};
  uint32_t wait_ms = 0; ///< How long the reply may wait for the doorbell.
};

/// What the relay found when it last asked the kernel about every thread.
struct ExitCheck {
  uint64_t time = 0; ///< From just before.
  std::vector<uint32_t> exited_threads;
  std::vector<uint32_t> zombies;
};

/// The relay gathers these in this order, which is the one that `Collector::work` relies on.
struct Update {
  bool has_ended = false;
  ExitStatus status;
  int32_t stop_signal = 0; ///< If the program has stopped since the last update.
  bool has_descendants = false;
  bool is_in_use = false;
  std::vector<abi::Signalled> signalled;
  ExitCheck exit_check;
  ClockReading clocks;
  std::vector<SlotChange> slots;
  std::vector<WordChange> session;
  std::vector<ContextSwitch> switches;
  uint64_t lost_switches = 0;
  termios modes = {};
  uint64_t time = 0;
};

static_assert(sizeof(termios) == 60 && sizeof(ContextSwitch) == 16 && sizeof(Signal) == 32,
              "alike on every architecture");

// How each of these goes into a frame: see packing.h.
inline auto fields(HostFacts& x) {
  return std::tie(x.host_name, x.kernel, x.wall_time, x.counter, x.page_size);
}
inline auto fields(Abilities& x) {
  return std::tie(x.counter_cost_ps, x.monotonic_cost_ps, x.why_no_schedule, x.why_no_slots, x.has_procfs,
                  x.has_gdbserver);
}
inline auto fields(FileFacts& x) { return std::tie(x.path, x.size, x.modified, x.build_id, x.is_elf); }
inline auto fields(Mapping& x) {
  return std::tie(x.addresses, x.file_offset, x.device, x.inode, x.is_writable, x.is_executable, x.is_deleted,
                  x.path);
}
inline auto fields(MappedCode& x) { return std::tie(x.mapping, x.file); }
inline auto fields(Launch& x) {
  return std::tie(x.path, x.words, x.variables, x.runtime, x.needs_asan, x.streams, x.modes, x.window,
                  x.under_gdbserver);
}
inline auto fields(SlotChange& x) { return std::tie(x.slot, x.owner, x.header, x.contents, x.thread_name); }
inline auto fields(UpdateRequest& x) {
  return std::tie(x.released_slots, x.slots, x.session, x.clock, x.window, x.wait_ms);
}
inline auto fields(ExitCheck& x) { return std::tie(x.time, x.exited_threads, x.zombies); }
inline auto fields(Update& x) {
  return std::tie(x.has_ended, x.status, x.stop_signal, x.has_descendants, x.is_in_use, x.signalled,
                  x.exit_check, x.clocks, x.slots, x.session, x.switches, x.lost_switches, x.modes, x.time);
}

} // namespace tracer::recorder::remote
