#include "libmcount/probe.h"

#include "libmcount/clock.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"
#include "libmcount/values.h"

namespace tracer::runtime {

/// Calls the hook as a thunk does, and then itself, `depth` calls deep.
extern "C" [[gnu::visibility("hidden")]] void tracer_probe(uint32_t depth);
extern "C" [[gnu::visibility("hidden")]] const char tracer_probe_site[]; ///< Where the hook returns to.

// Leaves of the same kind.
#pragma GCC visibility push(hidden)
extern "C" void tracer_argument_probe(const char*), tracer_result_probe(const char*),
    tracer_string_probe(const char*);
extern "C" const char tracer_argument_probe_site[], tracer_result_probe_site[], tracer_string_probe_site[];
#pragma GCC visibility pop

namespace {

bool has_probed_values;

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

void add_value_probes() {
  struct Program {
    abi::CaptureProgram header;
    abi::Step steps[2];
  };
  constexpr uint32_t no_id = UINT32_MAX;
  constexpr uint8_t word = sizeof(uintptr_t);
  constexpr auto registers = abi::Source::general_registers;
  constexpr int32_t first = machine::first_argument * word;
  static constexpr Program argument{{no_id, 1, 0, false}, {{registers, word, 0, 0, first}}};
  static constexpr Program result{{no_id, 0, 1, true}, {{registers, word, 0, 0, 0}}};
  static constexpr Program string{
      {no_id, 2, 0, false},
      {{registers, word, 0, abi::first_pointer_variable, first},
       {abi::Source::string, abi::long_string_probe_size, abi::first_pointer_variable, 0, 0}}};
  const Uninterrupted uninterrupted;
  const ProcessLock lock(uninterrupted);
  const auto add = [&](const char* site, const Program& program) {
    add_site({address_of(site), machine::thunk_recipe, abi::Site::has_program, {abi::SiteActions::probe}},
             lock);
    set_program(address_of(site), reinterpret_cast<const uint8_t*>(&program), sizeof program, lock);
  };
  add(tracer_argument_probe_site, argument);
  add(tracer_result_probe_site, result);
  add(tracer_string_probe_site, string);
}

/// The size of a string's output includes its count and its zero byte.
void probe_string(uint32_t size) {
  static char text[abi::long_string_probe_size];
  if (!load(text[sizeof text - 2])) __builtin_memset(text, '.', sizeof text - 1);
  for (uint32_t i = 0; i < abi::value_probe_calls; i++) tracer_string_probe(text + sizeof text - (size - 1));
}

void probe_values() {
  if (!has_programs() || clock_in_use == abi::Clock::none) return;
  store(has_probed_values, true);
  if (!find_site(address_of(tracer_string_probe_site))) add_value_probes();
  for (uint32_t i = 0; i < abi::value_probe_calls; i++) tracer_argument_probe(nullptr);
  for (uint32_t i = 0; i < abi::value_probe_calls; i++) tracer_result_probe(nullptr);
  probe_string(abi::short_string_probe_size);
  probe_string(abi::long_string_probe_size);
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
  probe_values();
}

void probe_if_first() {
  if (!load(has_probed_values)) probe_values();
  if (load(session->wants_probe) && __atomic_exchange_n(&session->wants_probe, 0U, __ATOMIC_RELAXED)) probe();
}

} // namespace tracer::runtime
