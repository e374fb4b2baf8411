// The last step of a thread's calls on their way into the trace.
#pragma once

#include "recorder/modules/function_table.h"
#include "trace/chunk_encoder.h"

namespace tracer::recorder {

/// A thread's encoder, which also counts the pseudo functions among its calls.
class CallWriter {
public:
  CallWriter(trace::Writer& writer, const FunctionTable& functions, trace::ThreadId thread)
      : functions_(functions), encoder_(writer, thread) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
    pseudo_calls_ += functions_.is_event(function);
    encoder_.enter(function, time, opening);
  }
  void leave(uint64_t time, trace::Ending ending) { encoder_.leave(time, ending); }
  void append(trace::PlainRun run) { encoder_.append(run); }
  void append(const trace::ValueRun& run) { encoder_.append(run); }
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view text) {
    encoder_.attach(kind, time, text);
  }
  void flush() { encoder_.flush(); }

  /// `trace::Writer` counts these as calls, and the summary must not.
  uint64_t pseudo_calls() const { return pseudo_calls_; }

private:
  const FunctionTable& functions_;
  trace::ChunkEncoder encoder_;
  uint64_t pseudo_calls_ = 0;
};

} // namespace tracer::recorder
