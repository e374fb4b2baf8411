#include "libmcount/own_stack.h"

#include "libmcount/system.h"

namespace tracer::runtime {

bool extend_own_stack(OwnStack& stack, uintptr_t sp) {
  constexpr uintptr_t longest_step = 8 << 20;
  if (sp < stack.hole || stack.top - sp - stack.known_depth > longest_step) return false;
  const uintptr_t bottom = sp & -smallest_page;
  for (uintptr_t page = bottom; page < stack.top - stack.known_depth; page += smallest_page)
    if (!can_read(page, 1)) {
      stack.hole = page;
      return false;
    }
  stack.known_depth = stack.top - bottom;
  return true;
}

} // namespace tracer::runtime
