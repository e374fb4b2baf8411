// Unwinders ask the C library for the table that covers an address, also when they are linked statically. The
// runtime answers for its areas, and passes every other question on.
#include "libmcount/thunk_areas.h"

#include "abi/area.h"
#include "libmcount/state.h"
#include "libmcount/symbols.h"

namespace tracer::runtime {
namespace {

constexpr uint32_t max_areas = 1024;

/// An unused one ends at zero. Readers take no lock, as they may be in a signal handler.
Range areas[max_areas];
uint32_t areas_used;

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

const abi::AreaHeader& header_of(Range area) { return *reinterpret_cast<const abi::AreaHeader*>(area.begin); }

template <typename Function>
Function* real(Function*& known, const char* name) {
  if (!load(known)) store(known, reinterpret_cast<Function*>(find_next(name)));
  return load(known);
}

} // namespace

void remember_area(Range area) {
  uint32_t free = 0;
  while (free < areas_used && areas[free].end != 0) free++;
  if (free == max_areas) return;
  publish(areas[free].begin, area.begin);
  publish(areas[free].end, area.end);
  if (free == areas_used) publish(areas_used, free + 1);
}

void forget_area(Range area) {
  for (uint32_t i = 0; i < areas_used; i++)
    if (areas[i].begin == area.begin) store(areas[i].end, uintptr_t{0});
}

#ifdef __arm__

TRACER_EXPORT uintptr_t __gnu_Unwind_Find_exidx(uintptr_t address, int* count) {
  if (const Range area = area_around(address); area.end) {
    *count = static_cast<int>(header_of(area).unwind_table_size / 8);
    return area.begin + header_of(area).unwind_table;
  }
  static uintptr_t (*next)(uintptr_t, int*);
  return real(next, "__gnu_Unwind_Find_exidx") ? next(address, count) : 0;
}

#else

/// The start of glibc's `struct dl_find_object`, which came with 2.35.
struct FoundObject {
  uint64_t flags;
  Range mapping;
  void* link_map;
  uintptr_t eh_frame_header;
};

TRACER_EXPORT int _dl_find_object(uintptr_t address, FoundObject* found) {
  if (const Range area = area_around(address); area.end) {
    *found = {0, area, nullptr, area.begin + header_of(area).unwind_table};
    return 0;
  }
  static int (*next)(uintptr_t, FoundObject*);
  return real(next, "_dl_find_object") ? next(address, found) : -1;
}

#endif

} // namespace tracer::runtime
