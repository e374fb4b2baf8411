// Looks up functions without dlsym, which takes a lock, may allocate, and resets dlerror().
#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

// These call the C library, and return null if there is no such function.

void* find_in_vdso(const char* name);

/// The definition that the program would use if libmcount had none.
void* find_next(const char* name);

} // namespace tracer::runtime

#pragma GCC visibility pop
