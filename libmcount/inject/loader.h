// Loads a static program as the kernel would, for emulators, which have no ptrace.
#pragma once

#include "libmcount/inject/initial_stack.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Makes the auxiliary vector describe it. Returns false if it can't be loaded.
bool load_program(const char* path, const InitialStack& stack);

} // namespace tracer::runtime

#pragma GCC visibility pop
