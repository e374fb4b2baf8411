// For arch/ISA/runtime/stubs.S: the pool of stubs, and unwind entries that each cover all of it.
//
// A stub's frame is empty, so the sp in it is the sp in its caller. But when they throw, libgcc and LLVM's
// libunwind tell frames apart by that. libgcc goes by the CFA and restores sp by its rule, so it can be given
// a CFA that no real frame has. Others take sp from the CFA, so theirs must be true. One entry can't tell who
// reads it, and two in a row can:
//
//   frame     its pc     personality   its CFA                                its rule for sp
//   stub      the stub   none          sp + 4                                 sp + 2
//   made up   the edge   ours          sp + 6 if it got sp + 2, and else sp   sp
//
// LLVM takes the stub's frame for the handler's, and does no harm only because that has no personality.
//
// Debuggers and the shared libgcc are known to follow the rule for sp. They get a direct entry, with one
// frame.
//
// libgcc finds a signal's frame by the CFA, so the return of a signal handler always has the true one.
#pragma once

#include "abi/layout.h"

// clang-format off
#define CFA_UNDEFINED 0x07
#define CFA_REGISTER_PLUS 0x0c
#define CFA_DEFINITION 0x0f
#define VALUE_IS_CFA_MINUS 0x14 // Since the data alignment factor is -1.
#define SAVED_AT 0x10
#define VALUE_IS 0x16

#define OP_CONST8 0x0e
#define OP_DUP 0x12
#define OP_DROP 0x13
#define OP_AND 0x1a
#define OP_MINUS 0x1c
#define OP_MUL 0x1e
#define OP_PLUS 0x22
#define OP_XOR 0x27
#define OP_EQ 0x29
#define OP_LOAD_WORD 0x06
#define OP_LOAD_BYTE 0x94, 1
#define OP_SKIP_IF(bytes) 0x28, bytes, 0
#define OP_SMALL(number) 0x30 + number
#define OP_NEGATIVE(number) 0x09, 256 - number
#define OP_NUMBER(number) 0x0c, (number) & 255, (number) >> 8 & 255, (number) >> 16 & 255, (number) >> 24
#define OP_REGISTER(number) 0x70 + number, 0

// From a stub to its edge, and from an edge to its fields.
#define OP_EDGE OP_NEGATIVE(TRACER_STUB_SIZE), OP_AND, OP_NUMBER(TRACER_POOL_SIZE), OP_PLUS
#define OP_RETURN_FIELD OP_SMALL(TRACER_EDGE_RETURN), OP_PLUS
#define OP_IS_ORDINARY_CALL \
  OP_SMALL(TRACER_EDGE_FLAGS), OP_PLUS, OP_LOAD_BYTE, OP_SMALL(TRACER_CALLED_BY_KERNEL), OP_AND, OP_SMALL(0), OP_EQ

#if __SIZEOF_POINTER__ == 8
#define POINTER .8byte
#else
#define POINTER .4byte
#endif

.macro expression operations:vararg
  .byte .Lend\@ - . - 1, \operations
.Lend\@:
.endm

.macro cfa operations:vararg
  .byte CFA_DEFINITION
  expression \operations
.endm

.macro rule register, kind, operations:vararg
  .byte \kind, \register
  expression \operations
.endm

// The made-up frame's rules for the stack. `edge` gives the edge's address.
.macro made_up_frame sp, edge:vararg
  cfa OP_REGISTER(\sp), OP_NEGATIVE(8), OP_AND, OP_REGISTER(\sp), OP_SMALL(2), OP_AND, OP_SMALL(3), OP_MUL, \
    \edge, OP_IS_ORDINARY_CALL, OP_MUL, OP_PLUS
  rule \sp, VALUE_IS, OP_REGISTER(\sp), OP_NEGATIVE(8), OP_AND
.endm

// A CIE and an FDE for the pool at `start`, as .eh_frame has them. `rules` names a macro.
.macro eh_entry start, return_column, rules, has_personality=0, label
.Lcommon\@:
  .4byte .Lentry\@ - . - 4, 0
  .if \has_personality
  .byte 1, 'z', 'P', 'R', 0, 1, 0x7f, \return_column, 6, 0x1b
  .4byte tracer_personality - .
  .else
  .byte 1, 'z', 'R', 0, 1, 0x7f, \return_column, 1
  .endif
  .byte 0x1b // Addresses are relative, in four bytes.
  .balign __SIZEOF_POINTER__, 0
.Lentry\@:
  .ifnb \label
\label:
  .endif
  .4byte .Lend\@ - . - 4
  .4byte . - .Lcommon\@
  .4byte \start - .
  .4byte TRACER_POOL_SIZE
  .byte 0
  \rules
  .balign __SIZEOF_POINTER__, 0
.Lend\@:
.endm

// A direct entry as an .eh_frame_hdr of its own, for libmcount/preload/unwind_tables.cpp.
.macro table_for_libgcc name, return_column, rules
  .section .rodata
  .balign __SIZEOF_POINTER__
  .globl \name
  .hidden \name
\name:
  .byte 1, 0x1b, 0x03, 0x3b
  .4byte .L\name\()_entries - .
  .4byte 1, tracer_stubs - \name, .L\name\()_entry - \name
  .balign __SIZEOF_POINTER__, 0
.L\name\()_entries:
  eh_entry tracer_stubs, \return_column, \rules, has_personality=1, label=.L\name\()_entry
  .4byte 0
.endm

// The same in .debug_frame, which gdb prefers.
.macro entry_for_debuggers return_column, rules
  .section .debug_frame, "", %progbits
  .balign __SIZEOF_POINTER__
.Ldebug_common:
  .4byte .Ldebug_entry - . - 4, -1
  .byte 1, 0, 1, 0x7f, \return_column
  .balign __SIZEOF_POINTER__, 0
.Ldebug_entry:
  .4byte .Ldebug_end - . - 4
  .4byte .Ldebug_common
  POINTER tracer_stubs, TRACER_POOL_SIZE
  \rules
  .balign __SIZEOF_POINTER__, 0
.Ldebug_end:
.endm

.macro begin_stubs
  .section tracer_reserve, "a", %nobits // See libmcount/reserve.h.
  .balign TRACER_PAGE
  .globl tracer_stubs
  .hidden tracer_stubs
  .type tracer_stubs, %function
tracer_stubs:
.endm

// The edges follow: see abi/layout.h.
.macro end_stubs
  .size tracer_stubs, TRACER_POOL_SIZE
.Ledges:
  .skip TRACER_POOL_SIZE
  .section .note.GNU-stack, "", %progbits
.endm
// clang-format on
