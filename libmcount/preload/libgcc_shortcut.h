#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Finds the shared libgcc among the program's first libraries. Without one, it hides its stand-in.
void prepare_libgcc_shortcut();

} // namespace tracer::runtime

#pragma GCC visibility pop
