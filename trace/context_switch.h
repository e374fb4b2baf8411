// The kernel's PERF_RECORD_SWITCH, which the recorder gets from perf_event_open(2) and uftrace stores as it
// is.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>

namespace tracer::trace {

/// Ends every record of an event that has `sample_id_all`, PERF_SAMPLE_TID and PERF_SAMPLE_TIME.
struct PerfSampleId {
  uint32_t pid;
  uint32_t tid;
  uint64_t time;
};

struct ContextSwitch {
  enum class Kind : uint8_t { in, out, preempted, exit };

  uint64_t time;
  uint32_t tid;
  Kind kind;
};

inline ContextSwitch decode_switch(const perf_event_header& header, const PerfSampleId& id) {
  using enum ContextSwitch::Kind;
  if (!(header.misc & PERF_RECORD_MISC_SWITCH_OUT)) return {id.time, id.tid, in};
  return {id.time, id.tid, header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? preempted : out};
}

} // namespace tracer::trace
