// Whether the thread is running on the stack that it was started on.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// A fiber or a signal handler may run elsewhere, but then a hole or a guard page lies between.
bool extend_own_stack(OwnStack& stack, uintptr_t sp);

inline bool is_own_stack(OwnStack& stack, uintptr_t sp) {
  return stack.top - sp <= stack.known_depth || extend_own_stack(stack, sp);
}

} // namespace tracer::runtime

#pragma GCC visibility pop
