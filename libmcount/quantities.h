// Gets the quantities of `read=` from the kernel.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The calling thread's, which must have its ring. A forked child doesn't get its parent's.
ThreadReadings& own_readings();

/// `wanted` has a bit for each `abi::Quantity`, and so has the result for each that could be read. The others
/// leave their errors in the session.
uint32_t read_quantities(uint32_t wanted, bool is_exit, uint64_t* values);

/// When the thread ends.
void release_counters();

} // namespace tracer::runtime

#pragma GCC visibility pop
