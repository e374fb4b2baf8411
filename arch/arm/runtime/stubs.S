// The pool of return stubs, and how to unwind through one. libgcc and LLVM's libunwind leave that to the
// personality routine. The nongnu libunwind calls none, but reads .eh_frame, and throws nothing on ARM.
#include "arch/common/runtime/unwind_entries.h"

#define SP 13
#define LR 14
#define PC 15

.macro walker_frame
  cfa OP_REGISTER(SP)
  rule LR, SAVED_AT, OP_REGISTER(LR), OP_EDGE, OP_RETURN_FIELD
.endm

// A debugger can also stop in the stub, after a return that left lr alone.
.macro debugger_frame
  cfa OP_REGISTER(SP), OP_SMALL(2), OP_PLUS
  rule SP, VALUE_IS, OP_REGISTER(SP)
  rule LR, SAVED_AT, OP_REGISTER(PC), OP_EDGE, OP_RETURN_FIELD
.endm

  .section .eh_frame, "a", %progbits
  eh_entry tracer_stubs, LR, walker_frame
  entry_for_debuggers LR, debugger_frame

  begin_stubs
  .fnstart
  .personality tracer_personality
  .skip TRACER_POOL_SIZE
  .fnend
  // An entry lasts until the next, and glibc hands this table out for a later library that has none.
  .fnstart
  .cantunwind
  .fnend
  end_stubs
