#pragma once

#include "recorder/session/context.h"
#include "trace/chunk_encoder.h"

namespace tracer::recorder {

/// A thread's encoder, which also counts the pseudo functions among its calls.
class CallWriter {
public:
  CallWriter(Context& context, trace::ThreadId thread)
      : context_(context), encoder_(context.writer, thread) {}

  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
    context_.events_written += context_.catalog.is_event(function);
    encoder_.enter(function, time, opening);
  }
  void leave(uint64_t time, trace::Ending ending) { encoder_.leave(time, ending); }
  void append(trace::PlainRun run) { encoder_.append(run); }
  void attach(trace::format::Attachment kind, uint64_t time, std::string_view text) {
    encoder_.attach(kind, time, text);
  }

  trace::ChunkEncoder& encoder() { return encoder_; }
  const trace::ChunkEncoder& encoder() const { return encoder_; }

private:
  Context& context_;
  trace::ChunkEncoder encoder_;
};

} // namespace tracer::recorder
