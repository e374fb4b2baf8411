// Gives each thread a `ThreadState`, where no loader has set thread-local storage aside. The C library keeps
// a thread's id at a fixed distance from its thread pointer, `tracer_thread_offset`, and the hooks look that
// up in a table:
//
//    tracer_threads   + TRACER_THREAD_TABLE
//    | no state yet   | for each id: its state's distance from tracer_threads, or zero | the states |
//
// The first holds only zeros, which send the assembly to C++.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

bool make_thread_table(uintptr_t first_stack_top);

/// Finds `tracer_thread_offset`. False until the C library has set up the calling thread.
bool find_thread_id();

} // namespace tracer::runtime

#pragma GCC visibility pop
