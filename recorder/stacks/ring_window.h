#pragma once

#include "abi/ring.h"
#include "recorder/system/clock.h"

namespace tracer::recorder {

/// What a ring's events count from since its last `rebase`.
struct RingWindow {
  uint64_t time = 0;
  uint64_t sp = 0;
  Clock::Scale scale;

  uint64_t time_of(abi::Event event) const { return time + scale(event.time()); }
  uint64_t sp_of(abi::Event event) const { return sp + event.sp(); }
};

} // namespace tracer::recorder
