// Unwinders ask the C library for the table that covers an address, also when they are linked statically. The
// runtime answers for its areas of thunks and for its stubs, and passes every other question on.
#include "libmcount/preload/unwind_tables.h"

#include "abi/area.h"
#include "libmcount/edges.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/thunk_areas.h"

namespace tracer::runtime {

namespace {

const abi::AreaHeader& header_of(Range area) { return *reinterpret_cast<const abi::AreaHeader*>(area.begin); }

#ifdef __arm__
/// Unlike `__gnu_Unwind_Find_exidx`, this knows the namespaces from `dlmopen`, whose unwinders ask us too.
uintptr_t find_in_any_namespace(uintptr_t address, int& count) {
  struct {
    FoundObject start;
    int count;
    uint64_t reserved[8];
  } found{};
  static void* known;
  auto* find = find_next_once<int(uintptr_t, void*)>(known, "_dl_find_object");
  if constexpr (!is_injected)
    if (!find) {
      const Range table = segment_in_other_namespaces(address, PT_ARM_EXIDX);
      count = static_cast<int>(table.size() / 8);
      return table.begin;
    }
  if (!find || find(address, &found) != 0) return 0;
  count = found.count;
  return found.start.table;
}
#endif

using VisitModule = int(dl_phdr_info* module, size_t size, void* argument);

/// Without the counts of loads, so that an unwinder doesn't take its cache to be complete.
[[gnu::noinline]] int visit_runtime(VisitModule* visit, void* argument) {
  const uintptr_t start = own_image().begin;
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(start);
  dl_phdr_info runtime{};
  runtime.dlpi_addr = start;
  runtime.dlpi_name = "libmcount.so";
  runtime.dlpi_phdr = reinterpret_cast<const ElfW(Phdr)*>(start + header.e_phoff);
  runtime.dlpi_phnum = header.e_phnum;
  return visit(&runtime, offsetof(dl_phdr_info, dlpi_adds), argument);
}

} // namespace

/// The recorder binds `dl_iterate_phdr` to this after `dlmopen`, since that lists only its caller's
/// namespace. So it must be reached by a tail call.
TRACER_EXPORT int tracer_iterate_modules(VisitModule* visit, void* argument) {
  if (const int result = visit_runtime(visit, argument)) return result;
  static void* known;
  return find_next_once<decltype(tracer_iterate_modules)>(known, "dl_iterate_phdr")(visit, argument);
}

#ifdef __arm__

TRACER_EXPORT uintptr_t __gnu_Unwind_Find_exidx(uintptr_t address, int* count) {
  if (const Range area = area_around(address); area.end) {
    *count = static_cast<int>(header_of(area).unwind_table_size / 8);
    return area.begin + header_of(area).unwind_table;
  }
  static void* known;
  auto* next = find_next_once<uintptr_t(uintptr_t, int*)>(known, "__gnu_Unwind_Find_exidx");
  const uintptr_t table = next ? next(address, count) : 0;
  return table ? table : find_in_any_namespace(address, *count);
}

#else

extern "C" [[gnu::visibility("hidden")]] const uint8_t tracer_direct_unwind_table[],
    tracer_usual_unwind_table[];

/// An unwinder asks about the byte before a return address, and about the very pc after a signal.
static const uint8_t* direct_table_for(uintptr_t address) {
  return is_ordinary_return(address + 1) ? tracer_usual_unwind_table : tracer_direct_unwind_table;
}

// Under another name, since newer headers declare it with their own struct.
TRACER_EXPORT int tracer_find_object(uintptr_t address, FoundObject* found) asm("_dl_find_object");
int tracer_find_object(uintptr_t address, FoundObject* found) {
  if (const Range area = area_around(address); area.end) {
    *found = {0, area, nullptr, area.begin + header_of(area).unwind_table};
    return 0;
  }
  static void* known;
  auto* next = find_next_once<int(uintptr_t, FoundObject*)>(known, "_dl_find_object");
  if (!next) return -1;
  // See arch/common/runtime/unwind_entries.h.
  const uintptr_t asker = machine::without_signature(address_of(__builtin_return_address(0)));
  const bool is_direct = is_stub(address) && next(asker, found) == 0 && is_shared_libgcc(*found->module);
  const int status = next(address, found);
  if (is_direct) found->table = address_of(direct_table_for(address));
  return status;
}

#endif

} // namespace tracer::runtime
