// One thread's latest events, held in memory until a snapshot.
//
//    in the trace    overwritten                                   in the ring
//    main {          serve { ... } ... serve { parse { ... } ...   handle { ... } } serve { ...
//                    '-- its gap ----' ^       '-- gap_ -------'   ^ oldest                   ^ newest
//                                      open_callers_
//
// A call that is still open when its entry is overwritten keeps its start time, so every snapshot is whole.
// Of the calls that have ended, each level keeps the time from the first entry to the last exit, as a gap.
#pragma once

#include "recorder/control/call_writer.h"

namespace tracer::recorder {

class FlightRing {
public:
  FlightRing(trace::Writer& writer, FunctionTable& functions, trace::ThreadId thread, uint64_t size)
      : functions_(functions), writer_(writer, functions, thread),
        capacity_(static_cast<size_t>(size / sizeof(Entry))) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening);
  void leave(uint64_t time, trace::Ending ending);
  void append(trace::PlainRun run);
  void append(const trace::ValueRun& run) { run.send_to(*this); }
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view text);

  /// Moves the events into the trace.
  void write_snapshot();
  /// Drops them, and only closes the calls that an earlier snapshot left open.
  void abandon();

  uint64_t bytes_held() const { return entries_.size() * sizeof(Entry); }
  /// Since this was last called.
  uint64_t take_overwritten_count();
  uint64_t pseudo_calls() const { return writer_.pseudo_calls(); }

private:
  /// An event that is no plain entry or exit has the bit `special` in its subject: see `put`. An attachment's
  /// text follows it, eight bytes to an entry.
  using Entry = trace::PlainEvent;
  enum class Kind : uint8_t { enter, leave, attachment, long_step };
  class Overwriter;
  class SnapshotWriter;

  struct Span {
    uint64_t start;
    uint64_t end;
  };

  /// A call whose entry has been overwritten, and whose exit has not.
  struct OpenCaller {
    trace::OpenCall call;
    std::optional<Span> gap_before;
  };

  void put(Kind kind, uint32_t detail, uint32_t operand, uint64_t time);
  void push(std::span<const Entry> entries);
  void grow(size_t size);
  void make_room(size_t entries);

  /// Up to `most` of the oldest entries, as they lie side by side.
  std::span<const Entry> oldest(size_t most) const;
  void drop(size_t entries);
  Entry pop();
  template <typename Sink>
  void pop_event(Sink& sink);
  void write_plain_events();
  void overwrite_plain_events(size_t most);
  void overwrite(size_t entries);
  void extend_gap(Span span);
  void write_gap(std::optional<Span> gap);

  FunctionTable& functions_;
  CallWriter writer_;
  size_t capacity_;
  std::unique_ptr<Entry[]> memory_;
  std::span<Entry> entries_;  ///< Grows up to `capacity_`, so that a quiet thread costs little.
  std::vector<Entry> pieces_; ///< Of the attachment that is being added.
  size_t oldest_ = 0;
  size_t count_ = 0;
  uint64_t oldest_time_ = 0;
  uint64_t newest_time_ = 0;

  std::vector<OpenCaller> open_callers_;
  std::optional<Span> gap_; ///< Beneath the innermost of those.
  uint64_t overwritten_ = 0;
};

} // namespace tracer::recorder
