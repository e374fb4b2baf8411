// Where a stack tracker sends a thread's calls, once they are strictly nested.
#pragma once

#include "trace/value_run.h"

#include <string_view>

namespace tracer::recorder {

/// A call's arguments or result, as the runtime copied them: see abi/values.h.
struct CapturedValues {
  bool is_result;
  uint32_t program;
  std::string_view bytes;
};

/// How all values of one edge can go into the trace: as they are, behind the id of a layout.
struct UsualLayout {
  static constexpr uint32_t unknown = UINT32_MAX; ///< Each needs `CallSink::attach`.
  static constexpr uint32_t unwanted = UINT32_MAX - 1;

  uint32_t id = unknown;
};

class CallSink {
public:
  virtual ~CallSink() = default;

  virtual void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) = 0;
  virtual void leave(uint64_t time, trace::Ending ending) = 0;
  virtual void append(trace::PlainRun run) = 0;
  virtual void append(const trace::ValueRun& run) = 0;
  /// For the innermost call: arguments right after `enter`, or a result right before `leave`. After a tail
  /// call, the program that has copied a result isn't the call's `own_program`.
  virtual UsualLayout attach(uint32_t own_program, uint64_t time, const CapturedValues& values) = 0;
  /// After those arguments: see `Edge::call_site`.
  virtual void attach_call_site(uint32_t id, uint64_t time) = 0;

  /// The time of the latest event that it was given.
  virtual uint64_t last_time() const = 0;
};

} // namespace tracer::recorder
