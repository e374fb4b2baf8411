// Stands in for `clone`: see libmcount/clones.h.
#include "libmcount/clones.h"
#include "libmcount/edges.h"
#include "libmcount/preload/symbols.h"

namespace tracer::runtime {

// Under another name, since the C library's headers give it other types.
TRACER_EXPORT int stand_in_for_clone(void*, uintptr_t, uint32_t, void*, void*, void*, void*) asm("clone");
int stand_in_for_clone(void* function, uintptr_t stack_top, uint32_t flags, void* argument, void* parent_tid,
                       void* tls, void* child_tid) {
  static void* known;
  auto* real = find_next_once<decltype(stand_in_for_clone)>(known, "clone");
  const uintptr_t return_address = machine::without_signature(address_of(__builtin_return_address(0)));
  expect_clone(flags, stack_top, sp_in_caller(return_address, address_of(__builtin_dwarf_cfa())));
  return real(function, stack_top, flags, argument, parent_tid, tls, child_tid);
}

} // namespace tracer::runtime
