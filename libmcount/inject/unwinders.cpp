// Shows the runtime to unwinders as one more module, though no dynamic linker lists it.
#include "libmcount/inject/originals.h"
#include "libmcount/preload/loaded_module.h"
#include "libmcount/preload/symbols.h"

namespace tracer::runtime {
namespace {

const Segment* own_segments() {
  return reinterpret_cast<const Segment*>(own_image().begin + __ehdr_start.e_phoff);
}

/// .eh_frame_hdr, or on ARM .ARM.exidx.
Range own_unwind_table() {
#ifdef __arm__
  constexpr uint32_t type = PT_ARM_EXIDX;
#else
  constexpr uint32_t type = PT_GNU_EH_FRAME;
#endif
  const Segment* segment = own_segments();
  while (segment->p_type != type) segment++;
  const uintptr_t start = own_image().begin + segment->p_vaddr;
  return {start, start + segment->p_memsz};
}

} // namespace

#ifdef __arm__

uintptr_t find_table_or_ours(uintptr_t address, int* count) {
  static void* known;
  if (!own_image().contains(address)) {
    auto* original = find_original_once<uintptr_t(uintptr_t, int*)>(known, "__gnu_Unwind_Find_exidx");
    return original ? original(address, count) : 0;
  }
  *count = static_cast<int>(own_unwind_table().size() / 8);
  return own_unwind_table().begin;
}

extern "C" uintptr_t __gnu_Unwind_Find_exidx(uintptr_t address, int* count);

/// In a static program, libgcc asks nobody, and searches the program's table for any address.
TRACER_EXPORT uintptr_t search_EIT_table(uintptr_t table, int count, uintptr_t address) {
  static void* known;
  int found_count = 0;
  const uintptr_t found = __gnu_Unwind_Find_exidx(address, &found_count);
  return find_original_once<uintptr_t(uintptr_t, int, uintptr_t)>(known, "search_EIT_table")(
      found ? found : table, found ? found_count : count, address);
}

#else

int find_object_or_ours(uintptr_t address, FoundObject* found) {
  static void* known;
  if (!own_image().contains(address))
    return find_original_once<int(uintptr_t, FoundObject*)>(known, "_dl_find_object")(address, found);
  *found = {0, own_image(), nullptr, own_unwind_table().begin};
  return 0;
}

#endif

using VisitModule = int(dl_phdr_info* module, size_t size, void* data);

// Under another name, since the header says more of it than holds here.
TRACER_EXPORT int visit_modules(VisitModule* visit, void* data) asm("dl_iterate_phdr");
int visit_modules(VisitModule* visit, void* data) {
  static void* known;
  if (const int result = find_original_once<int(VisitModule*, void*)>(known, "dl_iterate_phdr")(visit, data))
    return result;
  dl_phdr_info module = {};
  module.dlpi_addr = own_image().begin;
  module.dlpi_name = "[tracer]";
  module.dlpi_phdr = own_segments();
  module.dlpi_phnum = __ehdr_start.e_phnum;
  // Without the counts of loads, which would spoil libgcc's cache.
  return visit(&module, offsetof(dl_phdr_info, dlpi_adds), data);
}

} // namespace tracer::runtime
