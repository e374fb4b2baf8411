#pragma once

#include "abi/ring.h"
#include "recorder/system/clock.h"

namespace tracer::recorder {

/// What a ring's events count from since its last `rebase`.
struct RingWindow {
  uint64_t time = 0;
  uint64_t position = 0;
  Clock::Scale scale;

  uint64_t time_of(abi::Event event) const { return time + scale(event.time()); }
  uint64_t position_of(abi::Event event) const { return position + event.position(); }
};

} // namespace tracer::recorder
