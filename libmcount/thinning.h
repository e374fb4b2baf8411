// Reduces a full ring to the prelude of the next. A call that starts and ends in it becomes part of a gap.
// Everything else stays, so the recorder still learns of the open calls, and of forks, jumps and fibers.
//
//    a{ b{ } c{ d{ } } } }  e{ f{ } g{        ->        (gap) }  e{ (gap) g{
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Starts with the ring's own prelude, if it has one.
void begin_thinning(Thinning& thinning, const abi::Ring& ring, bool has_prelude, abi::Ring& next);
/// Goes on until it has taken the ring's first `words`, or all of them.
void thin(Thinning& thinning, uint32_t words, abi::Ring& next);

} // namespace tracer::runtime

#pragma GCC visibility pop
