// Where one thread's calls go once they are strictly nested: through the filters, and into the trace.
#pragma once

#include "utils/select/stage.h"
#include "utils/trace/chunk_encoder.h"

#include <optional>

namespace tracer::capture {

class ThreadOutput {
public:
  ThreadOutput(trace::Writer& writer, trace::ThreadId thread, const select::Selection& selection)
      : encoder_(writer, thread) {
    if (selection.is_active()) stage_.emplace(selection);
  }

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening = trace::Opening::called) {
    if (stage_) [[unlikely]]
      return enter_filtered(function, time, opening);
    encoder_.enter(function, time, opening);
  }

  void leave(uint64_t time, trace::Ending ending = trace::Ending::returned) {
    if (stage_) [[unlikely]]
      return leave_filtered(time, ending);
    encoder_.leave(time, ending);
  }

  /// Returns false if the filters left it out.
  bool add_event(trace::FunctionId event, uint64_t start, uint64_t end);

  void flush() { encoder_.flush(); }
  /// Also of an event that was left out.
  uint64_t last_time() const { return std::max(encoder_.last_time(), last_filtered_time_); }

private:
  void enter_filtered(trace::FunctionId function, uint64_t time, trace::Opening opening);
  void leave_filtered(uint64_t time, trace::Ending ending);

  trace::ChunkEncoder encoder_;
  std::optional<select::Stage> stage_;
  uint64_t last_filtered_time_ = 0;
};

} // namespace tracer::capture
