// Gives real return addresses to the functions that read more than their own, as by
// `__builtin_return_address(1)`. The callers' stubs are taken out at such a function's entry, and put back at
// its exit. If that never comes, the callers return unseen.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Does what `abi::reader_flags` ask for.
void show_real_callers(const machine::Call& call);

/// For a reader whose call isn't recorded. Its callers lose their stubs for good, and the recorder is told.
void give_back_callers(const machine::Call& call);

/// For the exit of any call.
void rehook_callers(uintptr_t frame_top);

} // namespace tracer::runtime

#pragma GCC visibility pop
