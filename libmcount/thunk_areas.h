// Lets unwinders find the tables that the recorder wrote for its thunks, which are in no module.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// For one thread at a time. An area starts with an `abi::AreaHeader`.

void remember_area(Range area);
void forget_area(Range area);

/// For any thread or signal handler. Empty if there is none.
Range area_around(uintptr_t address);

} // namespace tracer::runtime

#pragma GCC visibility pop
