#pragma once

#include "abi/detour.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Hides the stand-ins for those walkers that none of the program's first libraries has. Only the dynamic
/// linker knows which definition a later library is to get, if any.
void hide_needless_walkers();

uintptr_t take_walk_detour(const abi::Detour& detour, const uintptr_t* arguments, uintptr_t caller);

} // namespace tracer::runtime

#pragma GCC visibility pop
