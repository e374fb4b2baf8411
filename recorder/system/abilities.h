// What a machine offers a recording, found by trying it. For `doctor`.
#pragma once

#include "recorder/system/host.h"

namespace tracer::recorder {

struct Abilities {
  uint64_t counter_cost_ps = 0; ///< Of one reading. Zero if the counter can't be used.
  uint64_t monotonic_cost_ps = 0;
  std::string why_no_schedule; ///< Empty if there are schedule events.
  std::string why_no_slots;    ///< Empty if the shared memory can grow.
  bool has_procfs = false;
  bool has_gdbserver = false;
};

/// `host` is this machine.
Abilities probe_abilities(Host& host);

} // namespace tracer::recorder
