#include "libmcount/probe.h"

#include "libmcount/clock.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"

namespace tracer::runtime {

/// An empty function that calls the hook as a thunk does, and the place that the hook returns to.
extern "C" [[gnu::visibility("hidden")]] void tracer_probe();
extern "C" [[gnu::visibility("hidden")]] const char tracer_probe_site[];

void probe() {
  tracer_thread.writer.cursor_at_probe = tracer_thread.writer.cursor;
  if (clock_in_use == abi::Clock::none) return;
  if (!find_site(address_of(tracer_probe_site)))
    add_site({address_of(tracer_probe_site), machine::thunk_recipe}, ProcessLock(Uninterrupted()));
  for (uint32_t call = 0; call < abi::probe_calls; call++) tracer_probe();
}

void probe_if_first() {
  if (load(session->wants_probe) && __atomic_exchange_n(&session->wants_probe, 0U, __ATOMIC_RELAXED)) probe();
}

} // namespace tracer::runtime
