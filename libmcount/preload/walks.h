#pragma once

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Hides the stand-ins for those walkers that none of the program's first libraries has. Only the dynamic
/// linker knows which definition a later library is to get, if any.
void hide_needless_walkers();

} // namespace tracer::runtime

#pragma GCC visibility pop
