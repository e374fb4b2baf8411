// The pool of return stubs, and how to unwind through one: see arch/common/runtime/unwind_entries.h.
#include "arch/common/runtime/unwind_entries.h"

#define X16 16
#define X17 17
#define X30 30
#define SP 31
#define OP_PC 0x92, 32, 0
// x30 keeps its signature, above the low 48 bits.
#define OP_LINK OP_REGISTER(X30), OP_CONST8, 255, 255, 255, 255, 255, 255, 0, 0, OP_AND

// Most unwinders have the stub's address in x30, and crash if asked for the pc. LLVM's has only the pc, and an
// old value in x30. So this takes x30 if that is in the pool, by two numbers that `prepare_stubs` fills in.
// The nongnu libunwind can only load values, so the stub holds its edge's address.
.macro edge_address register, label
  .byte SAVED_AT, \register, .Lend\@ - . - 1, OP_LINK, OP_DUP, OP_CONST8
  .globl \label
  .hidden \label
\label:
  .8byte 0 // The pool's address.
  .byte OP_MINUS, OP_CONST8
  .8byte 0 // The bits that are zero in any offset into it.
  .byte OP_AND, OP_SMALL(0), OP_EQ, OP_SKIP_IF(4), OP_DROP, OP_PC
  .byte OP_NEGATIVE(TRACER_STUB_SIZE), OP_AND, OP_SMALL(TRACER_STUB_EDGE), OP_PLUS
.Lend\@:
.endm

// LLVM sets no register for the return column, so x16 gets a copy. The old x30 must not pass for the next stub.
.macro stub_frame
  cfa OP_REGISTER(SP), OP_SMALL(4), OP_PLUS
  rule SP, VALUE_IS, OP_REGISTER(SP), OP_SMALL(2), OP_PLUS
  edge_address X16, tracer_pool_test
  edge_address X17, tracer_second_pool_test
  rule X30, VALUE_IS, OP_SMALL(0)
.endm

.macro edge_frame
  made_up_frame SP, OP_REGISTER(X16)
  rule X30, SAVED_AT, OP_REGISTER(X16), OP_RETURN_FIELD
.endm

.macro direct_frame
  cfa OP_REGISTER(SP), OP_LINK, OP_EDGE, OP_IS_ORDINARY_CALL, OP_SMALL(8), OP_MUL, OP_PLUS
  rule SP, VALUE_IS, OP_REGISTER(SP)
  rule X30, SAVED_AT, OP_LINK, OP_EDGE, OP_RETURN_FIELD
.endm

// The same for the return of an ordinary call.
.macro usual_frame
  .byte CFA_REGISTER_PLUS, SP, 8
  .byte VALUE_IS_CFA_MINUS, SP, 8
  rule X30, SAVED_AT, OP_LINK, OP_EDGE, OP_RETURN_FIELD
.endm

  .section .eh_frame, "a", %progbits
  eh_entry tracer_stubs, X17, stub_frame
  eh_entry .Ledges, X30, edge_frame, has_personality=1
  table_for_libgcc tracer_direct_unwind_table, X30, direct_frame
  table_for_libgcc tracer_usual_unwind_table, X30, usual_frame
  entry_for_debuggers X30, direct_frame

  begin_stubs
  .skip TRACER_POOL_SIZE
  end_stubs
