// What the runtime knows of the filters and triggers. The recorder's filter remains the truth: the runtime
// drops only calls that it would surely hide.
#pragma once

#include "abi/layout.h"

#include <stdint.h>

namespace tracer::abi {

/// In `Session::gate`. A hook that finds none of them records its call at once.
enum GateBit : uint32_t {
  gate_off = TRACER_GATE_OFF, ///< No new calls are recorded.
  /// A trigger has switched tracing off, so only the calls with `SiteAction`s are wanted.
  gate_asleep = TRACER_DROP_ANYWHERE,
  gate_filtered = 1U << 2, ///< Some calls may be dropped.
  /// Some function reads its callers' return addresses, so calls go to C++ even with `gate_off`.
  gate_readers = TRACER_GATE_READERS,
  /// The bits from this one up count the wakes, so that a late `sleep` can't undo one.
  gate_wake = 1U << 4,
};

/// Call it before the event that switches tracing on, and again after it.
inline void wake_gate(uint32_t& gate) {
  __atomic_add_fetch(&gate, gate_wake, __ATOMIC_RELAXED);
  __atomic_and_fetch(&gate, ~gate_asleep, __ATOMIC_RELAXED);
}

/// Call it after the event that switches tracing off. `before` is what the gate held before that event.
inline void put_gate_to_sleep(uint32_t& gate, uint32_t before) {
  __atomic_compare_exchange_n(&gate, &before, before | gate_asleep, false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
}

inline void set_gate_off(uint32_t& gate, bool is_off) {
  if (is_off)
    __atomic_or_fetch(&gate, gate_off, __ATOMIC_RELAXED);
  else
    __atomic_and_fetch(&gate, ~gate_off, __ATOMIC_RELAXED);
}

/// The deepest limit that the runtime counts down from.
inline constexpr uint8_t most_levels = 24;
inline constexpr uint8_t unlimited_levels = UINT8_MAX;

/// What the filters say of a site's function. One with `report`, a trigger or `probe` is never dropped.
struct SiteActions {
  enum Flag : uint16_t {
    hide = 1U << 0,
    report = 1U << 1, ///< It has an action that is the recorder's alone.
    filter = 1U << 2,
    notrace = 1U << 3,
    sets_levels = 1U << 4,
    trace_on = 1U << 5,
    trace_off = 1U << 6,
    // These two are for --ring.
    finish = 1U << 7,
    snapshot = 1U << 8,
    probe = 1U << 9, ///< The runtime's own empty function.
    // See readings.h.
    reads_memory = 1U << 12,
    reads_faults = 1U << 13,
    reads_counters = 1U << 14,
    sdt = 1U << 15, ///< The site is no call. Its `Probe` lies `Site::program` bytes before it.
  };
  static constexpr uint16_t changes_scope = filter | notrace | sets_levels;
  static constexpr uint16_t reads = reads_memory | reads_faults | reads_counters;
  static constexpr uint16_t triggers = trace_on | trace_off | finish | snapshot;

  uint16_t flags = 0;
  uint8_t levels = 0;
  uint8_t brief_calls = 0; ///< The runtime's own count of the latest that were brief.

  bool has(uint32_t any_of) const { return flags & any_of; }
};

struct Filter {
  uint32_t is_used;
  uint32_t starts_outside; ///< Calls are hidden, but for those beneath a function with `filter`.
  uint32_t levels;         ///< Of -D, or `unlimited_levels`.
  uint32_t sets_levels;    ///< Some function may have a limit of its own.
  uint32_t brief_ticks;    ///< A call that is shorter can't have slept.
  /// No call that is shorter takes a snapshot.
  alignas(8) uint64_t snapshot_ticks;
};

} // namespace tracer::abi
