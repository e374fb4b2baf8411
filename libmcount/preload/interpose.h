// The few functions of the C library that the runtime stands in for.
#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Has the program's first libraries patched, and arranges to hear of later ones. Only the first call counts.
void start_before_constructors();

/// The dynamic linker is changing its list of libraries.
void follow_dynamic_linker();

} // namespace tracer::runtime

#pragma GCC visibility pop
