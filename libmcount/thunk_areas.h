// Lets unwinders find the tables that the recorder wrote for its thunks, which are in no module.
#pragma once

#include "libmcount/range.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// For one thread at a time. An area starts with an `abi::AreaHeader`.

void remember_area(Range area);
void forget_area(Range area);

} // namespace tracer::runtime

#pragma GCC visibility pop
