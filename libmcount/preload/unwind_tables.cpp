// Unwinders ask the C library for the table that covers an address, also when they are linked statically. The
// runtime answers for its areas of thunks, and passes every other question on.
#include "abi/area.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/thunk_areas.h"

namespace tracer::runtime {
namespace {

const abi::AreaHeader& header_of(Range area) { return *reinterpret_cast<const abi::AreaHeader*>(area.begin); }

} // namespace

#ifdef __arm__

TRACER_EXPORT uintptr_t __gnu_Unwind_Find_exidx(uintptr_t address, int* count) {
  if (const Range area = area_around(address); area.end) {
    *count = static_cast<int>(header_of(area).unwind_table_size / 8);
    return area.begin + header_of(area).unwind_table;
  }
  static void* known;
  auto* next = find_next_once<uintptr_t(uintptr_t, int*)>(known, "__gnu_Unwind_Find_exidx");
  return next ? next(address, count) : 0;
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
  static void* known;
  auto* next = find_next_once<int(uintptr_t, FoundObject*)>(known, "_dl_find_object");
  return next ? next(address, found) : -1;
}

#endif

} // namespace tracer::runtime
