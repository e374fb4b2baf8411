// For arch/ISA/runtime/injection.S: an `abi::EntryHeader`, and the start of the bootstrap's data.
#pragma once

#include "abi/layout.h"

// clang-format off
.macro entry_point
  .text
  .balign 16
  .4byte tracer_injection - tracer_entry
  .4byte tracer_stubs - tracer_entry
  .4byte TRACER_POOL_SIZE
  .4byte .Lbootstrap - tracer_entry
  .4byte .Lplain_call - tracer_entry
  .4byte .Ldata - tracer_entry
  .4byte .Lwrite_finisher - tracer_entry
  .globl tracer_entry
  .hidden tracer_entry
  .type tracer_entry, %function
tracer_entry:
.endm

#define WRITE_FRAME(field) (TRACER_WRITE_##field * __SIZEOF_POINTER__)
#define EINTR 4
#define EAGAIN 11

// The injector puts these behind its copy of the code.
#define SAVED_MASK .Ldata
#define THREAD_ENTRY (.Ldata + 8)
#define SAVED_FLAGS (THREAD_ENTRY + __SIZEOF_POINTER__)
#define SAVED(number) (SAVED_FLAGS + (1 + number) * __SIZEOF_POINTER__)
#define SAVED_PC SAVED(9)
                            // clang-format on
