// Where a stack tracker sends a thread's calls, once they are strictly nested.
#pragma once

#include "trace/plain_event.h"

#include <string_view>

namespace tracer::recorder {

/// A call's arguments or result, as the runtime copied them: see abi/values.h.
struct CapturedValues {
  bool is_result;
  uint32_t program;
  std::string_view bytes;
};

class CallSink {
public:
  virtual ~CallSink() = default;

  virtual void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) = 0;
  virtual void leave(uint64_t time, trace::Ending ending) = 0;
  virtual void append(trace::PlainRun run) = 0;
  /// For the innermost call, which is of `function`: arguments right after `enter`, or a result right before
  /// `leave`.
  virtual void attach(trace::FunctionId function, uint64_t time, const CapturedValues& values) = 0;

  /// The time of the latest event that it was given.
  virtual uint64_t last_time() const = 0;
};

} // namespace tracer::recorder
