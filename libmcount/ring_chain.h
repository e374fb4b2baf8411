// Under --ring or --drop, gives a thread another ring when its own is full: see abi/ring.h. All of this runs
// with signals blocked.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

void begin_chain(Writer& writer, uint32_t slot);

/// Thins as much of the oldest spare ring as has been written of the current one, so that no call pays for
/// all of it.
void thin_in_step(Writer& writer, const Uninterrupted&);

/// Links a ring that is ready for its first event to the current one. Null if none can be had.
abi::Ring* link_next_ring(Writer& writer, const Uninterrupted& uninterrupted);

void ask_for_drain();

} // namespace tracer::runtime

#pragma GCC visibility pop
