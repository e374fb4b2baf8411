// What the desk and its relay on a board say to each other. Both are from the same build.
//
//    desk                                           board
//    DeskPlanner  <-- questions, and replies -->    BoardPlan --+-- Recorder <-> shared memory <-> program
//    TraceNamer   <-- the trace, without names --   Outlet <----+
//
// The link is ssh's standard input and output. The board asks only when a process loads code.
#pragma once

#include "recorder/remote/code_plan.h"
#include "recorder/session/recording.h"
#include "recorder/system/abilities.h"

#include <sys/ioctl.h>
#include <termios.h>

namespace tracer::recorder::remote {

enum class FrameKind : uint8_t {
  // From either side, at any time: see streams.h.
  stream_data,
  stream_taken,
  stream_refused,
  // From the desk, at any time.
  signal,       ///< Signal
  window,       ///< winsize
  stop,         ///< Why the recording must end.
  stop_waiting, ///< For the processes that the program has left running.
  ping,         ///< The board sends its status.
  planning,     ///< A question has arrived.
  plan,         ///< Reply
  open_calls,   ///< StackReply
  // From the desk, which then waits for a `reply` or an `error`.
  facts,        ///< -> HostFacts
  probe,        ///< -> Abilities
  find_program, ///< A name or a path -> FileFacts
  find_process, ///< A pid -> FoundProcess
  read_file,    ///< A path, an offset -> up to `file_piece_size` bytes
  mappings,     ///< pid -> a list of MappedCode
  prepare,      ///< Launch -> pid
  start,
  leave,     ///< Properties for the trace. The desk logs out next.
  finish,    ///< Whether the desk has the whole trace.
  request,   ///< A pid, or zero for the relay's own recording, and an abi::Request
  list_kept, ///< KeptPlace -> a list of KeptTrace, the oldest first
  // From the relay, at any time.
  trace,    ///< Its next bytes.
  status,   ///< Status
  question, ///< Question
  stacks,   ///< StackQuestion
  ending,   ///< Ending, after the last of the trace.
  // From the relay, when the desk waits.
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

struct FoundProcess {
  RunningProcess process;
  FileFacts program;
};

struct MappedCode {
  Mapping mapping;
  FileFacts file; ///< For executable mappings.
  bool is_session = false;
};

/// Where a board keeps traces.
struct KeptPlace {
  std::string cache;      ///< The folder with our copies.
  bool is_chosen = false; ///< By the user. Otherwise it serves only if it is in RAM.
};

struct KeptTrace {
  std::string path;
  uint64_t token = 0; ///< As in `Launch`.
  uint32_t pid = 0;
  uint32_t recorder = 0; ///< Zero once the recording has ended.
  std::string program;
  uint64_t size = 0;
};

/// What one of the desk's standard streams is like. The program gets its like.
enum class StreamKind : uint8_t { pipe, terminal, same_as_output };

/// A 32-bit word of `abi::Session` that the planner has set.
struct SessionWord {
  uint32_t index = 0;
  uint32_t value = 0;
};

struct Launch {
  Program program; ///< With the board's paths.
  RecordOptions options;
  std::vector<SessionWord> session;
  KeptPlace kept_place;
  uint64_t token = 0;                 ///< By this the desk finds the names for a trace that was kept.
  std::vector<std::string> variables; ///< NAME=VALUE
  std::vector<StreamKind> streams;    ///< None in the background, or for a running process.
  termios modes = {};
  winsize window = {};
};

/// Whether the trace is kept on the board, so that the recording needs no desk.
inline bool is_kept(const RecordOptions& options) {
  return options.is_background || options.control.ring_size;
}

/// It is sent when it changes.
struct Status {
  bool has_traced_a_thread = false;
  bool has_attached = false;
  bool has_program_ended = false;
  uint32_t stops = 0; ///< How often the program has stopped.
  int32_t stop_signal = 0;
  termios modes = {};
};

struct Ending {
  std::string error; ///< Why there was no recording after all.
  Outcome outcome;
  std::map<trace::FunctionId, PlannedId> called;
  std::vector<FunctionTable::Entry> entries_without_file;
  std::shared_ptr<trace::Numbering> numbering;
  std::vector<std::string> condition_warnings;
};

static_assert(sizeof(termios) == 60, "alike on every architecture");

} // namespace tracer::recorder::remote

namespace tracer {

template <>
inline constexpr Packing packing_of<termios> = Packing::whole;

// These are for the planner alone.
template <>
inline constexpr Packing packing_of<std::shared_ptr<recorder::remote::Deployment>> = Packing::omitted;
template <>
inline constexpr Packing packing_of<recorder::ValueOptions> = Packing::omitted;
template <>
inline constexpr Packing packing_of<recorder::FunctionPatchOptions> = Packing::omitted;

} // namespace tracer
