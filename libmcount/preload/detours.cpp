// Takes the calls that the recorder's patches have diverted: see abi/detour.h.
#include "libmcount/preload/interpose.h"
#include "libmcount/preload/mappings.h"
#include "libmcount/preload/walks.h"

namespace tracer::runtime {

/// Called by arch/ISA/runtime/detour.S.
extern "C" uintptr_t tracer_forward_detour(const abi::Detour& detour, const uintptr_t* arguments,
                                           uintptr_t caller) {
  if (abi::takes_memory(detour.kind)) return take_mapping_detour(detour, arguments);
  if (detour.kind != abi::DetourKind::libraries_changed) return take_walk_detour(detour, arguments, caller);
  follow_dynamic_linker();
  return 0;
}

} // namespace tracer::runtime
