// The pool of return stubs, and how to unwind through one: see arch/common/runtime/unwind_entries.h.
#include "arch/common/runtime/unwind_entries.h"

#define RSP 7
#define RIP 16

// A signal can also come at a primer, which has yet to call and has the hook's site on top of the stack.
#define OP_IS_PRIMER OP_REGISTER(RIP), OP_SMALL(TRACER_ENTRY_SIZE - 1), OP_AND, OP_SMALL(TRACER_PRIMER), OP_EQ
#define OP_SP_PLUS(usually) OP_REGISTER(RSP), OP_SMALL(usually), OP_PLUS, OP_IS_PRIMER, OP_SMALL(8 - usually), OP_MUL, OP_PLUS
#define EDGE_SIZE 11 // Of `OP_REGISTER(RIP), OP_EDGE`.

.macro stub_frame
  cfa OP_SP_PLUS(4)
  rule RSP, VALUE_IS, OP_SP_PLUS(2)
  rule RIP, VALUE_IS, OP_REGISTER(RIP), OP_EDGE, OP_IS_PRIMER, OP_SMALL(0), OP_EQ, OP_SKIP_IF(4), \
    OP_DROP, OP_REGISTER(RSP), OP_LOAD_WORD
.endm

// The return address is taken from its old slot if that has it again: see libmcount/personality.cpp.
#define OP_SLOT OP_REGISTER(RSP), OP_NEGATIVE(8), OP_AND, OP_SMALL(8), OP_MINUS
.macro edge_frame
  made_up_frame RSP, OP_REGISTER(RIP)
  rule RIP, SAVED_AT, OP_SLOT, OP_DUP, OP_LOAD_WORD, OP_REGISTER(RIP), OP_RETURN_FIELD, OP_LOAD_WORD, OP_EQ, \
    OP_SKIP_IF(5), OP_DROP, OP_REGISTER(RIP), OP_RETURN_FIELD
.endm

.macro direct_frame
  cfa OP_REGISTER(RSP), OP_REGISTER(RIP), OP_EDGE, OP_IS_ORDINARY_CALL, OP_SMALL(4), OP_MUL, OP_PLUS
  rule RSP, VALUE_IS, OP_SP_PLUS(0)
  rule RIP, SAVED_AT, OP_REGISTER(RSP), OP_IS_PRIMER, OP_SKIP_IF(1 + EDGE_SIZE + 2), \
    OP_DROP, OP_REGISTER(RIP), OP_EDGE, OP_RETURN_FIELD
.endm

// The same for the return of an ordinary call. It takes an unwinder half the time.
.macro usual_frame
  .byte CFA_REGISTER_PLUS, RSP, 4
  .byte VALUE_IS_CFA_MINUS, RSP, 4
  rule RIP, SAVED_AT, OP_REGISTER(RIP), OP_EDGE, OP_RETURN_FIELD
.endm

  .section .eh_frame, "a", @unwind
  eh_entry tracer_stubs, RIP, stub_frame
  eh_entry .Ledges, RIP, edge_frame, has_personality=1
  table_for_libgcc tracer_direct_unwind_table, RIP, direct_frame
  table_for_libgcc tracer_usual_unwind_table, RIP, usual_frame
  entry_for_debuggers RIP, direct_frame

  begin_stubs
  .skip TRACER_POOL_SIZE
  end_stubs
