#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// An unwinder that is running at `sp` has left a traced call.
void append_unwind(uintptr_t sp);

} // namespace tracer::runtime

#pragma GCC visibility pop
