#pragma once

#include "abi/counter.h"
#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

extern abi::Clock clock_in_use;

/// Calls the C library.
void start_clock(abi::Clock clock);

uint64_t monotonic_time();

inline uint64_t now() { return clock_in_use == abi::Clock::counter ? abi::read_counter() : monotonic_time(); }

} // namespace tracer::runtime

#pragma GCC visibility pop
