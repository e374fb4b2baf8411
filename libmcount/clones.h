// A task from `clone(CLONE_VM)` without `CLONE_SETTLS` has its parent's thread pointer, and so would have its
// `ThreadState`. That one is then closed to the assembly, and each task's own is found by its id.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The calling task is about to call `clone`, from `sp`. The child's stack starts at `stack_top`.
void expect_clone(uintptr_t flags, uintptr_t stack_top, uintptr_t sp);

/// Whether tasks that the C library doesn't know of may share the process's memory.
extern bool has_bare_clones;

} // namespace tracer::runtime

#pragma GCC visibility pop
