#include "libmcount/thunk_areas.h"

namespace tracer::runtime {
namespace {

constexpr uint32_t max_areas = 1024;

/// An unused one ends at zero. Readers take no lock, as they may be in a signal handler.
TRACER_LASTING Range areas[max_areas];
TRACER_LASTING uint64_t area_keys[is_injected ? max_areas : 1];
TRACER_LASTING uint32_t areas_used;

} // namespace

Range area_around(uintptr_t address) {
  for (uint32_t i = 0, count = load(areas_used); i < count; i++) {
    const uintptr_t end = load(areas[i].end);
    if (address >= end) continue;
    machine::fence();
    if (const uintptr_t begin = load(areas[i].begin); address >= begin && end == load(areas[i].end))
      return {begin, end};
  }
  return {};
}

uintptr_t area_with(uint64_t key) {
  for (uint32_t i = 0; is_injected && key && i < areas_used; i++)
    if (areas[i].end && area_keys[i] == key) return areas[i].begin;
  return 0;
}

void remember_area(Range area, uint64_t key) {
  uint32_t free = 0;
  while (free < areas_used && areas[free].end != 0) free++;
  if (free == max_areas) return;
  if (is_injected) area_keys[free] = key;
  publish(areas[free].begin, area.begin);
  publish(areas[free].end, area.end);
  if (free == areas_used) publish(areas_used, free + 1);
}

void forget_area(Range area) {
  for (uint32_t i = 0; i < areas_used; i++)
    if (areas[i].begin == area.begin) store(areas[i].end, uintptr_t{0});
}

} // namespace tracer::runtime
