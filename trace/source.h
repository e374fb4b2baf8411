// What every reader sees of a trace, whatever format it is stored in.
#pragma once

#include "trace/format.h"
#include "utils/progress.h"

#include <memory>
#include <optional>
#include <span>

namespace tracer::trace {

class ValueLayouts;
class WaitBlocks;

struct FunctionInfo {
  ModuleId module = 0;
  uint64_t address = 0;
  FunctionKind kind = FunctionKind::ordinary;
  PseudoKind pseudo = PseudoKind::none;
  bool is_future = false; ///< Under --async: each of its calls is a future, from its first poll to its end.
  uint32_t size = 0;      ///< Zero if unknown.
  uint32_t source_line = 0;
  std::string symbol; ///< Mangled; empty if the trace has no name for it.
  std::string source_file;
  std::string library;
};

struct ThreadInfo : Thread {
  uint64_t first_time = 0; ///< No event of the thread is earlier.
  uint64_t last_time = 0;
  uint64_t calls = 0; ///< Pseudo functions included.
};

/// The -t and -D that apply where a reader is given none.
struct SavedFilters {
  uint64_t min_duration = 0;
  uint32_t depth = UINT32_MAX;
};

/// Everything but the events. Ids index these tables, and every id in a catalog or an event is valid.
struct Catalog {
  std::string name;   ///< Its path, for messages.
  std::string format; ///< Such as "tracer, version 1".
  uint64_t size = 0;  ///< In bytes.
  Session session;
  std::optional<SessionEnd> end;        ///< Of the last run.
  std::vector<ThreadId> run_starts;     ///< The first thread of each run, if it has a session record.
  std::vector<ProcessEnd> process_ends; ///< The first process is among these too.
  std::vector<Property> properties;
  std::vector<Module> modules;
  std::vector<FunctionInfo> functions;
  std::vector<CallSite> call_sites;
  std::vector<ThreadInfo> threads;
  std::vector<LeftOut> left_out;
  std::vector<Culled> culled;
  std::optional<CallCost> call_cost;
  SavedFilters saved_filters;
  std::shared_ptr<const ValueLayouts> value_layouts; ///< Null if it has none.
  std::shared_ptr<WaitBlocks> waits;                 ///< Likewise.
  uint64_t first_time = 0;                           ///< Of any event: where elapsed time counts from.
  uint64_t last_time = 0;
  bool is_async = false; ///< Its threads are tracks of tasks, and their tids count from 1.

  size_t runs() const { return run_starts.empty() ? 1 : run_starts.size(); }
  bool has_times() const { return session.clock != no_clock; }
};

struct Event {
  enum class Kind : uint8_t {
    exit, ///< Of the innermost open call.
    entry,
    caller,      ///< One line of the backtrace that a trigger asked for, before the entry. No file has these.
    arguments,   ///< Of the innermost open call, if there is one. `EventReader::bytes` has them.
    result,      ///< Likewise.
    hidden_time, ///< Likewise: see `format::hidden_time`.
    call_site,   ///< Likewise.
    color, ///< After an entry: `function` has the `Actions::conditions` that it has met. No file has these.
  };

  uint64_t time;
  FunctionId function; ///< Not for exits. For values, a number that only their reader understands.
  Kind kind;
  uint8_t how; ///< An Opening, an Ending, or for values a `format::Attachment`.

  static Event entry(FunctionId function, uint64_t time, Opening opening = Opening::called) {
    return {time, function, Kind::entry, static_cast<uint8_t>(opening)};
  }
  static Event exit(uint64_t time, Ending ending = Ending::returned) {
    return {time, 0, Kind::exit, static_cast<uint8_t>(ending)};
  }
  /// `place` is for the reader's `bytes`.
  static Event attachment(format::Attachment kind, uint64_t time, uint32_t place) {
    const Kind values = format::is_result(kind)     ? Kind::result
                        : kind == format::call_site ? Kind::call_site
                                                    : Kind::arguments;
    return {time, place, kind == format::hidden_time ? Kind::hidden_time : values,
            static_cast<uint8_t>(kind)};
  }
  Opening opening() const { return static_cast<Opening>(how); }
  Ending ending() const { return static_cast<Ending>(how); }
};

/// One thread's events. They are strictly nested, their times never decrease, and every call that opens
/// also ends: consumers rely on that, so a reader mends or refuses a file that says otherwise.
class EventReader {
public:
  virtual ~EventReader() = default;

  /// The next few events, valid until the next call. Empty only at the end.
  virtual std::span<const Event> next() = 0;
  /// What an `arguments` or `result` event among those holds. `ValueText` makes it readable.
  virtual std::string_view bytes(const Event&) const { return {}; }
};

/// Calls that the consumer will drop anyway. A source may leave any of them out to save time.
struct ReadHints {
  uint64_t shorter_than = 0;
  uint64_t ending_before = 0;
  uint64_t starting_after = UINT64_MAX;
  Progress* progress = nullptr; ///< To advance by the calls that are read or left out.
};

/// A stored trace. It and its readers belong to one thread at a time, and it must outlive them.
class Source {
public:
  virtual ~Source() = default;

  virtual const Catalog& catalog() const = 0;
  /// The id of a pseudo function that a reader makes calls of. The catalog gets it, unless it has it already.
  virtual FunctionId add_pseudo_function(PseudoKind kind) = 0;
  /// Any number of readers may be open at once.
  virtual std::unique_ptr<EventReader> read_thread(ThreadId thread, const ReadHints& hints) = 0;
  /// Sentences that say what is damaged, missing or skipped. Reading events may find more.
  virtual std::vector<std::string> problems() const = 0;
};

/// Opens a file, a pipe, a uftrace.data folder, or standard input for "-". Fails with the cause and the cure.
std::unique_ptr<Source> open_source(const std::string& path);

/// Opens a trace that is in memory. `name` stands for its path in messages.
std::unique_ptr<Source> open_source_in_memory(std::string bytes, const std::string& name);

} // namespace tracer::trace
