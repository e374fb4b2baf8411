// The constants and field orders that writer and readers share; docs/trace-format.md describes them.
//
//     file   = file header, block...
//     block  = block header, summary, body       (records, or a chunk of one thread's events)
//
// New record types, block types, attachment kinds and trailing fields need no new version, since
// readers skip them. Raise `version` for any change that an older reader would misread.
#pragma once

#include "trace/model.h"

#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace tracer::trace::format {

inline constexpr uint32_t version = 1;
inline constexpr std::string_view magic = "\x89TRACER\n";
inline constexpr size_t file_header_size = 16;

inline constexpr std::string_view block_marker = "\xb7TB\xe9";
inline constexpr size_t block_header_size = 20;
enum class BlockType : uint16_t { records = 1, chunk = 2 };

inline constexpr size_t max_summary_size = 1024;
inline constexpr size_t max_body_size = 16 << 20;
inline constexpr size_t max_chunk_events = 65536;
inline constexpr size_t max_attachment_size = 65536;
inline constexpr size_t max_ids = 1 << 22;   ///< Of functions, of modules, and of threads.
inline constexpr size_t max_notes = 1 << 20; ///< Of each other kind of record.
inline constexpr size_t max_extras_size = 2 << 20;
inline constexpr uint64_t max_time = uint64_t{1} << 62;
/// Keeps a small file from unpacking into huge tables.
inline constexpr size_t max_records_ratio = 64;
/// How many callers a chunk lists beyond those that it closes.
inline constexpr size_t listed_callers = 64;

enum class Codec : uint8_t { stored, zstd };

/// The 16-bit codes of a chunk's operation column.
namespace op {
inline constexpr uint16_t leave = 0;  ///< Plus an Ending.
inline constexpr uint16_t attach = 7; ///< Kind and bytes are in the extras column.
inline constexpr uint16_t open = 8;   ///< Plus an Opening; the function is in the extras column.
inline constexpr uint16_t call = 16;  ///< Plus a function id below `short_function_ids`.
inline constexpr uint32_t short_function_ids = 65536 - call;
} // namespace op

/// The kinds of attachment. Each belongs to the innermost open call, and the first three hold text.
enum Attachment : uint32_t {
  arguments = 1,      ///< Right after the entry.
  result = 2,         ///< Right before the exit.
  hidden_time = 3,    ///< In decimal: the nanoseconds of earlier waits and gaps that a filter has left out.
  argument_bytes = 4, ///< As `arguments`, but to be read by a `ValueLayout`.
  result_bytes = 5,
  call_site = 6, ///< After the entry and its arguments: the id of a `CallSite`, as a number.
  // Only under --async: see futures.h.
  future_summary = 8, ///< In place of a result.
  future_origin = 9,  ///< In place of arguments.
};

constexpr bool is_arguments(uint64_t kind) {
  return kind == arguments || kind == argument_bytes || kind == future_origin;
}
constexpr bool is_result(uint64_t kind) {
  return kind == result || kind == result_bytes || kind == future_summary;
}
constexpr bool is_about_future(uint64_t kind) { return kind == future_summary || kind == future_origin; }

/// In the steps column: the step is in the extras column.
inline constexpr uint8_t long_step = 255;

/// What a reader can learn about a chunk without reading its body.
struct ChunkSummary {
  ThreadId thread = 0;
  uint64_t sequence = 0;     ///< Counts the thread's chunks from zero.
  uint64_t start = 0;        ///< Time of the first event.
  uint64_t span = 0;         ///< From the first event to the last.
  uint64_t longest_call = 0; ///< Among those that both open and close in the chunk.
  uint32_t events = 0;
  uint32_t calls = 0; ///< New calls, pseudo functions included.
  uint32_t attachments = 0;
  uint32_t depth = 0; ///< Calls open before the first event.
};

/// The type number of each record and its fields in file order. Only ever append to these.
template <typename Record>
struct Layout;

#define TRACER_LAYOUT(Record, number, ...)                                                                   \
  template <>                                                                                                \
  struct Layout<Record> {                                                                                    \
    static constexpr uint32_t type = number;                                                                 \
    static auto fields(auto& r) { return std::tie(__VA_ARGS__); }                                            \
  }

TRACER_LAYOUT(ChunkSummary, 0, r.thread, r.sequence, r.start, r.span, r.longest_call, r.events, r.calls,
              r.attachments, r.depth);
TRACER_LAYOUT(Session, 1, r.command_line, r.machine, r.host_name, r.kernel, r.clock, r.start_wall_time,
              r.start_time, r.tool_version);
TRACER_LAYOUT(SessionEnd, 2, r.exit_status, r.signal, r.time);
TRACER_LAYOUT(Module, 3, r.id, r.path, r.build_id, r.checksums.text, r.checksums.debug_line,
              r.checksums.debuglink);
TRACER_LAYOUT(Function, 4, r.id, r.module, r.address, r.kind);
TRACER_LAYOUT(FunctionName, 5, r.id, r.symbol, r.source_file, r.source_line, r.library, r.size);
TRACER_LAYOUT(Thread, 6, r.id, r.tid, r.pid, r.parent_pid, r.name);
TRACER_LAYOUT(LeftOut, 7, r.kind, r.count, r.subject, r.cause, r.cure);
TRACER_LAYOUT(Property, 8, r.name, r.value);
TRACER_LAYOUT(Culled, 9, r.function, r.time);
TRACER_LAYOUT(CallCost, 10, r.inside_ps, r.outside_ps, r.arguments_inside_ps, r.arguments_outside_ps,
              r.result_inside_ps, r.result_outside_ps, r.memory_ps, r.byte_ps);
TRACER_LAYOUT(Heartbeat, 11, r.time);
TRACER_LAYOUT(ValueType, 20, r.id, r.description);
TRACER_LAYOUT(ValueLayout, 21, r.id, r.description);
TRACER_LAYOUT(LaterValueLayout, 23, r.id, r.description);
TRACER_LAYOUT(CallSite, 24, r.id, r.module, r.address);
TRACER_LAYOUT(ProcessEnd, 15, r.pid, r.name, r.signal, r.time, r.crashed_tid, r.is_guess);

#undef TRACER_LAYOUT

} // namespace tracer::trace::format
