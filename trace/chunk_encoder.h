#pragma once

#include "trace/value_differences.h"
#include "trace/value_run.h"
#include "trace/writer.h"

#include <algorithm>
#include <span>

namespace tracer::trace {

/// Turns one thread's strictly nested events into chunks. Its buffers grow with use, so an idle thread
/// costs little. A time before the previous event's is raised to it, and a leave with no open call is
/// ignored. The destructor doesn't flush.
class ChunkEncoder {
public:
  ChunkEncoder(Writer& writer, ThreadId thread) : writer_(&writer), thread_(thread) {}

  void enter(FunctionId function, uint64_t time, Opening opening = Opening::called) {
    if (opening == Opening::called && function < format::op::short_function_ids) [[likely]]
      time = put(static_cast<uint16_t>(format::op::call + function), time);
    else
      time = put_long_entry(function, time, opening);
    if (depth_ == stack_capacity_) [[unlikely]]
      grow_stack();
    OpenCall& call = stack_[depth_++];
    call.start = time;
    call.function = function;
    call.opening = opening;
  }

  void leave(uint64_t time, Ending ending = Ending::returned) {
    if (depth_ == floor_ || count_ == limit_) [[unlikely]]
      return leave_at_boundary(time, ending);
    time = put_in_room(format::op::leave + static_cast<uint16_t>(ending), time);
    longest_call_ = std::max(longest_call_, time - stack_[--depth_].start);
  }

  void append(PlainRun run);
  void append(const ValueRun& run);

  /// Adds a record at this point of the thread, cut to `format::max_attachment_size`.
  void attach(uint32_t kind, uint64_t time, std::string_view bytes);

  /// Writes the events so far, if there are any, as a chunk.
  void flush();

  /// Outermost first.
  std::span<const OpenCall> open_calls() const { return {stack_.data(), depth_}; }
  uint64_t last_time() const { return time_; }

private:
  /// Not a character type, whose stores would make the compiler reload every member.
  enum class Step : uint8_t {};

  /// A call from an earlier chunk that ended in this one.
  struct ClosedCall {
    OpenCall call;
    uint64_t end;
    Ending ending;
  };

  /// Returns the time as it was recorded.
  uint64_t put(uint16_t operation, uint64_t time) {
    if (count_ == limit_) [[unlikely]]
      make_room(time);
    return put_in_room(operation, time);
  }

  uint64_t put_in_room(uint16_t operation, uint64_t time) {
    const uint32_t index = count_++;
    operations_[index] = operation;
    const uint64_t step = time - time_;
    if (step >= format::long_step) [[unlikely]]
      return put_long_step(index, time);
    steps_[index] = static_cast<Step>(step);
    return time_ = time;
  }

  template <bool with_values>
  void put_run(ValueRun run);
  template <bool with_values>
  size_t put_short_events(std::span<const PlainEvent> events, std::span<const ValueRun::Values>& all_values);
  char* write_values(char* out, uint32_t kind, const ValueRun::Values& values);
  uint64_t put_long_step(uint32_t index, uint64_t time);
  uint64_t put_long_entry(FunctionId function, uint64_t time, Opening opening);
  void leave_at_boundary(uint64_t time, Ending ending);
  void make_room(uint64_t time);
  /// Makes room behind the extras, and returns where that starts. `end_extras` says how much was used.
  char* begin_extras(size_t most);
  void end_extras(const char* end) { extras_size_ = static_cast<size_t>(end - extras_.data()); }
  void put_extra_number(uint64_t number);
  void grow_extras(size_t size);
  void grow_stack();
  void write_chunk();
  format::ChunkSummary summary() const;
  std::string outline() const;

  uint64_t time_ = 0;
  uint64_t longest_call_ = 0;
  uint32_t count_ = 0;
  uint32_t limit_ = 0; ///< Zero between chunks, so that a chunk's first event goes through make_room().
  uint32_t depth_ = 0;
  uint32_t floor_ = 0; ///< The lowest depth in this chunk: the calls below it are from earlier ones.
  uint32_t stack_capacity_ = 0;
  std::vector<uint16_t> operations_;
  std::vector<Step> steps_;
  std::vector<OpenCall> stack_;

  std::vector<char> extras_;
  size_t extras_size_ = 0;
  size_t extras_limit_ = 0;
  ValueDifferences differences_;
  std::vector<ClosedCall> closed_; ///< Innermost first.
  uint64_t start_ = 0;
  uint64_t sequence_ = 0;
  uint32_t attachments_ = 0;
  uint32_t reopened_ = 0; ///< Entries that aren't new calls.
  Writer* writer_;
  ThreadId thread_;
};

} // namespace tracer::trace
