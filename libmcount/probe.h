// Traces calls of an empty function, from which the recorder learns what a call costs.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

void probe();

/// Once in a session, and for values once in each program that has any.
void probe_if_first();

/// The cost changes with the processor's clock and with what else runs on its core.
inline void probe_if_due() {
  constexpr uintptr_t events_between_probes = 1 << 18;
  const Writer& writer = this_thread().writer;
  if (writer.cursor - writer.cursor_at_probe >= events_between_probes) [[unlikely]]
    probe();
}

} // namespace tracer::runtime

#pragma GCC visibility pop
