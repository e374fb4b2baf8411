#include "libmcount/probe.h"

#include "libmcount/clock.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"

namespace tracer::runtime {

/// Calls the hook as a thunk does, and then itself, `depth` calls deep.
extern "C" [[gnu::visibility("hidden")]] void tracer_probe(uint32_t depth);
extern "C" [[gnu::visibility("hidden")]] const char tracer_probe_site[]; ///< Where the hook returns to.

namespace {

/// How many of the thread's last `abi::probe_calls` calls have made calls of their own.
uint32_t recent_callers(const Writer& writer) {
  constexpr uint32_t most_callers = abi::probe_calls * 7 / 8; // Keeps the probe's stack small.
  uint32_t calls = 0;
  uint32_t callers = 0;
  bool is_before_entry = false;
  for (uintptr_t back = 1; back <= 3 * abi::probe_calls && back <= writer.cursor - writer.cursor_at_probe;
       back++) {
    const abi::Event event{writer.words[(writer.cursor - back) % abi::ring_words]};
    if (!event.is_call()) continue;
    const bool is_entry = event.is_entry();
    callers += is_entry && is_before_entry;
    calls += is_entry;
    is_before_entry = is_entry;
    if (calls == abi::probe_calls || callers == most_callers) break;
  }
  return callers;
}

} // namespace

/// A caller's return costs more than a leaf's, so the probe has as many callers as the program has just had.
void probe() {
  Writer& writer = this_thread().writer;
  const uint32_t callers = recent_callers(writer);
  writer.cursor_at_probe = writer.cursor;
  if (clock_in_use == abi::Clock::none) return;
  if (!find_site(address_of(tracer_probe_site)))
    add_site({address_of(tracer_probe_site), machine::thunk_recipe, 0, {abi::SiteActions::probe}},
             ProcessLock(Uninterrupted()));
  // Spreads the callers evenly above the leaves, without a division.
  const uint32_t leaves = abi::probe_calls - callers;
  for (uint32_t leaf = 0, owed = 0; leaf < leaves; leaf++) {
    uint32_t depth = 0;
    for (owed += callers; owed >= leaves; owed -= leaves) depth++;
    tracer_probe(depth);
  }
}

void probe_if_first() {
  if (load(session->wants_probe) && __atomic_exchange_n(&session->wants_probe, 0U, __ATOMIC_RELAXED)) probe();
}

} // namespace tracer::runtime
