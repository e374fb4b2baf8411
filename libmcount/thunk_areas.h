// Lets unwinders find the tables that the recorder wrote for its thunks, which are in no module.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// For one thread at a time. An area starts with an `abi::AreaHeader`.

/// `key` stands for its contents, unless it is zero.
void remember_area(Range area, uint64_t key);
/// Zero if there is none.
uintptr_t area_with(uint64_t key);
void forget_area(Range area);

/// For any thread or signal handler. Empty if there is none.
Range area_around(uintptr_t address);

} // namespace tracer::runtime

#pragma GCC visibility pop
