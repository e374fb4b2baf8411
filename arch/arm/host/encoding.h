// The pieces that ARM and Thumb thunks are made of.
#pragma once

#include "arch/common/patcher.h"

namespace tracer::arch::arm {

/// Starts a thunk, in Thumb code if `mode` has the Thumb bit. So does the entry that it returns.
Thunk put_hook_call(Assembler& area, const Placement& placement, uint64_t mode);

/// `b` or `b.w`, in the mode of `target`.
void put_jump(Assembler& out, uint64_t target);

} // namespace tracer::arch::arm
