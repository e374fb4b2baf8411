#include "libmcount/probe.h"

#include "libmcount/clock.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"

namespace tracer::runtime {

/// Calls the hook as a thunk does. Given 1 and not 0, it then calls itself once.
extern "C" [[gnu::visibility("hidden")]] void tracer_probe(int calls_itself);
extern "C" [[gnu::visibility("hidden")]] const char tracer_probe_site[]; ///< Where the hook returns to.

void probe() {
  this_thread().writer.cursor_at_probe = this_thread().writer.cursor;
  if (clock_in_use == abi::Clock::none) return;
  if (!find_site(address_of(tracer_probe_site)))
    add_site({address_of(tracer_probe_site), machine::thunk_recipe}, ProcessLock(Uninterrupted()));
  // A caller's return costs more than a leaf's, and in ordinary code about one call in three is a caller.
  static_assert(abi::probe_calls % 3 == 0);
  for (uint32_t call = 0; call < abi::probe_calls; call += 3) {
    tracer_probe(1);
    tracer_probe(0);
  }
}

void probe_if_first() {
  if (load(session->wants_probe) && __atomic_exchange_n(&session->wants_probe, 0U, __ATOMIC_RELAXED)) probe();
}

} // namespace tracer::runtime
