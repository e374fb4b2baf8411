// One thread's latest events, held in memory until a snapshot.
//
//    in the trace          overwritten              in the ring
//    main { serve { ... }  serve { parse { ... }    handle { ... } } serve { ...
//    ^ open there          ^ hidden_callers_        ^ oldest                   ^ newest
//
// A call that is still open when its entry is overwritten keeps its start time, so every snapshot is whole.
#pragma once

#include "cmds/capture/drain/call_writer.h"

namespace tracer::capture {

class FlightRing {
public:
  FlightRing(Context& context, trace::ThreadId thread, uint64_t size)
      : context_(context), writer_(context, thread), capacity_(static_cast<size_t>(size / sizeof(Entry))) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
    put(Kind::enter, function << detail_bits | static_cast<uint32_t>(opening), time);
  }
  void leave(uint64_t time, trace::Ending ending) { put(Kind::leave, static_cast<uint32_t>(ending), time); }
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view text);

  /// Moves the events into the trace.
  void write_snapshot();
  /// Drops them, and only closes the calls that an earlier snapshot left open.
  void abandon();

  uint64_t bytes_held() const { return entries_.size() * sizeof(Entry); }
  /// Since this was last called.
  uint64_t take_overwritten_count();

private:
  enum class Kind : uint32_t { enter, leave, attachment, long_step };
  static constexpr int kind_bits = 2;
  static constexpr int detail_bits = 3;

  /// An attachment's text follows it, eight bytes to an entry.
  struct Entry {
    uint32_t step;      ///< Nanoseconds since the previous entry. For a `long_step`, 2^32 times as many.
    uint32_t operation; ///< A `Kind` in the low bits.
  };
  class Overwriter;

  void put(Kind kind, uint32_t operand, uint64_t time) {
    uint64_t step = time - std::min(time, newest_time_);
    newest_time_ += step;
    if (step > UINT32_MAX || count_ == entries_.size()) [[unlikely]]
      step = prepare(step, 1);
    push({static_cast<uint32_t>(step), operand << kind_bits | static_cast<uint32_t>(kind)});
  }

  void push(Entry entry) {
    entries_[next_] = entry;
    next_ = next_ + 1 == entries_.size() ? 0 : next_ + 1;
    count_++;
  }

  /// Makes room for this many entries, and returns what is left of the step.
  uint64_t prepare(uint64_t step, size_t entries);
  Entry pop();
  template <typename Sink>
  void pop_event(Sink& sink);

  Context& context_;
  CallWriter writer_;
  size_t capacity_;
  std::vector<Entry> entries_; ///< Grows up to `capacity_`, so that a quiet thread costs little.
  size_t oldest_ = 0;
  size_t next_ = 0;
  size_t count_ = 0;
  uint64_t oldest_time_ = 0;
  uint64_t newest_time_ = 0;

  std::vector<trace::OpenCall> hidden_callers_;
  uint64_t overwritten_ = 0;
  bool has_gap_ = false;
};

} // namespace tracer::capture
