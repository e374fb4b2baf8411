// Announces each process and thread to the recorder, and notices fork and vfork.
#pragma once

#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// Each returns false if the caller isn't traced.

/// Gives the process its channel, if it has none yet.
bool prepare_process(const Uninterrupted&);
/// Only the announcing, for a front end that isn't ready for calls yet.
bool announce_early(const Uninterrupted&);
/// Also gives the calling thread a ring of its own.
bool prepare_thread(const Uninterrupted&);
/// Whether that would have nothing to do.
bool is_thread_prepared();

/// Ends a pause, if the recorder is back: see patience.h.
bool resume_tracing(const ProcessLock&);

void expect_vfork(uintptr_t sp);
/// A thread is about to forbid itself the processor's counter.
void expect_forbidden_counter();

// For pthread_atfork. Without them, a child's trace starts outside its parent's open calls.
void before_fork();
void after_fork_in_parent();
void after_fork_in_child();

} // namespace tracer::runtime

#pragma GCC visibility pop
