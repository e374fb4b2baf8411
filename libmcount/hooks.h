#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// For a function that looks at its caller. If a traced function jumped to it, that one's exit goes unseen.
void give_back_return_address(uintptr_t& slot, uintptr_t frame_top, uint32_t recipe_flags = 0);

/// For a jump out of calls, which lands with this stack pointer.
void report_jump(uintptr_t sp);

} // namespace tracer::runtime

#pragma GCC visibility pop
