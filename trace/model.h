// What a trace says besides its events. docs/trace-format.md gives the bytes.
// Times are nanoseconds on the session's clock unless a field says otherwise.
#pragma once

#include "binary/checksums.h"
#include "trace/pseudo_functions.h"

#include <cstdint>
#include <string>
#include <vector>

namespace tracer::trace {

using ModuleId = uint32_t;
using FunctionId = uint32_t;
/// Not the kernel's tid, which recurs after exec and when the kernel reuses it.
using ThreadId = uint32_t;

struct Session {
  std::vector<std::string> command_line;
  std::string machine; ///< The program's architecture, such as "x86_64".
  std::string host_name;
  std::string kernel;
  std::string clock;            ///< Where the times came from, such as "tsc".
  uint64_t start_wall_time = 0; ///< Nanoseconds since 1970.
  uint64_t start_time = 0;
  std::string tool_version;
};

/// As `Session::clock`: only order and counts were recorded, and all times are equal.
inline constexpr const char* no_clock = "none";

/// What tracing adds to each call, in picoseconds.
struct CallCost {
  uint32_t inside_ps = 0;  ///< To its own duration.
  uint32_t outside_ps = 0; ///< To its caller's, beyond that.

  // What values add to those two. See `ValueCosts`.
  uint32_t arguments_inside_ps = 0;
  uint32_t arguments_outside_ps = 0;
  uint32_t result_inside_ps = 0;
  uint32_t result_outside_ps = 0;
  uint32_t memory_ps = 0; ///< More for an attachment that isn't from the general registers alone.
  uint32_t byte_ps = 0;   ///< And for each of its bytes.
};

/// A trace without this record was cut short, or is still being written.
struct SessionEnd {
  static constexpr uint32_t unknown_status = UINT32_MAX; ///< The recorder wasn't the program's parent.

  uint32_t exit_status = 0;
  uint32_t signal = 0; ///< The signal that ended the program, or zero.
  uint64_t time = 0;
};

/// The recording was still going on at this time, so the calls that are open had lasted until then.
struct Heartbeat {
  uint64_t time = 0;
};

/// A signal ended one of the program's processes, which may be the first.
struct ProcessEnd {
  uint32_t pid = 0;
  std::string name; ///< Empty if none of its threads had an open call.
  uint32_t signal = 0;
  uint64_t time = 0;
  uint32_t crashed_tid = 0; ///< Zero if the signal is no crash, or the thread is unknown.
  bool is_guess = false;    ///< The kernel doesn't say which of several threads crashed.
};

/// Any further fact for `info` to show, such as "emulator": "qemu-arm".
struct Property {
  std::string name;
  std::string value;
};

/// As the path of the module that has the kernel's functions.
inline constexpr const char* kernel_module = "[kernel]";

struct Module {
  ModuleId id = 0;
  std::string path;
  std::string build_id;             ///< Lower-case hexadecimal; empty if the file has none.
  binary::Checksums checksums = {}; ///< Only in that case.
};

enum class FunctionKind : uint8_t {
  ordinary,
  library_call,
  event,             ///< A pseudo function: see pseudo_functions.h. Its module and address mean nothing.
  kernel,            ///< A system call, or a function beneath one. Its address counts from `_stext`.
  outer_system_call, ///< One that was made outside every traced call.
};

struct Function {
  FunctionId id = 0;
  ModuleId module = 0;
  uint64_t address = 0; ///< Link-time address in the module.
  FunctionKind kind = FunctionKind::ordinary;
};

/// May come long after its function, or never. A later one replaces the fields that it fills.
struct FunctionName {
  FunctionId id = 0;
  std::string symbol = {}; ///< As in the symbol table: mangled.
  std::string source_file = {};
  uint32_t source_line = 0;
  std::string library = {}; ///< For a library call, the library that provides it.
  uint32_t size = 0;        ///< Of its code, in bytes.
};

/// A later record with the same id replaces this one, as when the thread is renamed.
struct Thread {
  ThreadId id = 0;
  uint32_t tid = 0;
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  std::string name;
};

/// Something that the trace doesn't hold although its user might expect it.
struct LeftOut {
  std::string kind; ///< What is missing, such as "exits" or "schedule events".
  uint64_t count = 0;
  std::string subject; ///< The function or module concerned, if any.
  std::string cause;
  std::string cure;
};

/// A function stopped being traced, because it was very frequent and very short.
struct Culled {
  FunctionId function = 0;
  uint64_t time = 0;
};

/// These two say how to read the bytes of arguments and results: see value_layouts.h.
struct ValueType {
  uint32_t id = 0;
  std::string description;
};

struct ValueLayout {
  uint32_t id = 0;
  std::string description;
};

/// One with a step or a place that the first readers of version 1 would take for damage.
struct LaterValueLayout {
  uint32_t id = 0;
  std::string description;
};

/// A place that calls are made from: see `format::call_site`.
struct CallSite {
  uint32_t id = 0;
  ModuleId module = 0;
  uint64_t address = 0; ///< At link time, within the call's instruction.
};

/// How a call came to be open. Only `resumed` and `inherited` aren't new calls.
enum class Opening : uint8_t {
  called,
  resumed,       ///< Its fiber was switched back in.
  inherited,     ///< It was open in the parent of a forked child.
  start_unknown, ///< It was entered before the recorded part of the thread.
};

/// How a call stopped being open.
enum class Ending : uint8_t {
  returned,
  unwound,   ///< By an exception, a panic, longjmp or the end of its thread.
  suspended, ///< Its fiber was switched out.
  still_running,
  unknown, ///< Its exit wasn't recorded, so it has no duration.
  dropped, ///< A future that was dropped or destroyed before its end. Only under --async.
};

inline constexpr Ending last_ending = Ending::dropped;

inline bool is_new_call(Opening opening) {
  return opening == Opening::called || opening == Opening::start_unknown;
}

/// A call on a thread's stack.
struct OpenCall {
  uint64_t start = 0;
  FunctionId function = 0;
  Opening opening = Opening::called;

  bool operator==(const OpenCall&) const = default;
};

} // namespace tracer::trace
