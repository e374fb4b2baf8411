// The AArch64 entry hooks and the return path. The usual call is dealt with here; anything else goes to
// libmcount/hooks.cpp. The runtime is built without floating point, so only general registers need saving.
//
// Compilers take `_mcount` for an ordinary call, so x9 to x17 are free in it, and when its caller returns.
// The callers of a patched function may rely on any register, so for thunks all but the flags are preserved.
//
// Each path is assembled twice. The first copy reads the counter and does nothing else. What it can't take
// goes to the second, which has any clock and knows signed return addresses, and from there to C++.
#include "abi/layout.h"
#include "abi/ring.h"

process .req x9
thread  .req x10
cursor  .req x11
word    .req x12
event   .req x13
edge    .req x16 // Its offset in the pool, which is also its field in an event.
caller  .req x17

.macro function name
  .p2align 4
  .globl \name
  .type \name, %function
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

// The registers that C++ may change, each at 8 times its number.
.macro move_scratch_registers pair, single
  \pair x0, x1, [sp]
  \pair x2, x3, [sp, #16]
  \pair x4, x5, [sp, #32]
  \pair x6, x7, [sp, #48]
  \pair x8, x9, [sp, #64]
  \pair x10, x11, [sp, #80]
  \pair x12, x13, [sp, #96]
  \pair x14, x15, [sp, #112]
  \pair x16, x17, [sp, #128]
  \single x18, [sp, #144]
.endm

// x9 to x16, in `PRESERVED` bytes. A thunk has saved x17 itself, and the return path doesn't touch it.
#define PRESERVED 64
.macro push_if preserves
  .if \preserves
  stp x9, x10, [sp, #-PRESERVED]!
  .cfi_adjust_cfa_offset PRESERVED
  stp x11, x12, [sp, #16]
  stp x13, x14, [sp, #32]
  stp x15, x16, [sp, #48]
  .endif
.endm

// Ends a path with `instruction`. What follows still has the frame.
.macro pop_if preserves, instruction:vararg
  .cfi_remember_state
  .if \preserves
  ldp x11, x12, [sp, #16]
  ldp x13, x14, [sp, #32]
  ldp x15, x16, [sp, #48]
  ldp x9, x10, [sp], #PRESERVED
  .cfi_adjust_cfa_offset -PRESERVED
  .endif
  \instruction
  .cfi_restore_state
.endm

// What must survive `tracer_event_time`.
//
//    | x17, x30         | sp + 96
//    | thread, cursor   | sp + 80
//    | x0 to x8, x18    | sp
.macro move_live_registers pair
  \pair x0, x1, [sp]
  \pair x2, x3, [sp, #16]
  \pair x4, x5, [sp, #32]
  \pair x6, x7, [sp, #48]
  \pair x8, x18, [sp, #64]
  \pair thread, cursor, [sp, #80]
  \pair x17, x30, [sp, #96]
.endm

// Takes the thread's offset in `thread`, and puts the address of its state into `state`. Uses register number
// `scratch`.
.macro find_thread state, scratch
  mrs x\scratch, tpidr_el0
#ifdef TRACER_INJECTED // See libmcount/inject/threads.h.
  ldr w\scratch, [x\scratch, thread]
  ubfiz x\scratch, x\scratch, #2, #TRACER_THREAD_ID_BITS
  adrp \state, tracer_threads
  add x\scratch, \state, x\scratch
  ldr w\scratch, [x\scratch, #TRACER_THREAD_TABLE]
  add \state, \state, x\scratch
#else
  add \state, thread, x\scratch
#endif
.endm

// These two take `process`, and the thread's offset in `thread`. They load the thread's `Writer`, with its
// sp base in `event`, and put the time since its time base in x14. The cursor is read first: see `commit`.

// As on x86-64 no barrier precedes the reading, which may thus be early by a few dozen instructions.
.macro read_counter slow
  find_thread thread, 14
  ldp cursor, word, [thread, #TRACER_THREAD_CURSOR]
  ldp x14, event, [thread, #TRACER_THREAD_TIME_BASE]
  mrs x15, cntvct_el0
  sub x14, x15, x14
.endm

.macro read_any_clock slow
  ldr w15, [process, #TRACER_PROCESS_TIME_SOURCE]
  cbz w15, \slow
  find_thread thread, 14
  ldr cursor, [thread, #TRACER_THREAD_CURSOR]
  ubfx x14, cursor, #TRACER_RING_BITS, #32 - TRACER_RING_BITS
  cmp w15, #TRACER_TIME_FROM_LAP
  b.eq .Lhas_time\@
  sub sp, sp, #112
  .cfi_adjust_cfa_offset 112
  move_live_registers stp
  .cfi_rel_offset x30, 104
  mov x0, thread
  mov x1, cursor
  bl tracer_event_time
  mov x14, x0
  move_live_registers ldp
  .cfi_restore x30
  add sp, sp, #112
  .cfi_adjust_cfa_offset -112
  adrp process, tracer_process
.Lhas_time\@:
  ldr word, [thread, #TRACER_THREAD_WORDS]
  ldr event, [thread, #TRACER_THREAD_SP_BASE]
  cbz word, \slow
.endm

// Puts the time and `base` + `offset`, as the sp, into `event`, or goes to `slow` if either is out of its window.
.macro begin_event clock, base, offset, slow
  read_\clock \slow
  sub event, \base, event
  .if \offset
  add event, event, #\offset
  .endif
  orr x15, x14, event, lsl #TRACER_TIME_BITS - TRACER_SP_BITS
  cmp x15, #1 << TRACER_TIME_BITS
  b.hs \slow
  add event, event, x14, lsl #TRACER_SP_BITS
.endm

// Writes `event` at the cursor and advances that, or goes to `slow` with nothing changed. Changes `word`.
//
// If a signal handler has appended events since the cursor was read, then the word is written or the stretch
// has moved on. Both are tested after the exclusive load, and any later signal makes the store fail.
.macro commit_word slow
  bfxil event, cursor, #TRACER_RING_BITS, #1
  and x14, cursor, #(1 << TRACER_RING_BITS) - 1
  add word, word, x14, lsl #3
  ldxr x14, [word]
  ldr x15, [thread, #TRACER_THREAD_STRETCH_START]
  sub x15, cursor, x15
  cmp x15, #TRACER_STRETCH
  b.hs \slow
  eor x14, x14, event
  tbz x14, #0, \slow
  stxr w14, event, [word]
  cbnz w14, \slow
  add cursor, cursor, #1
  str cursor, [thread, #TRACER_THREAD_CURSOR]
.endm

// The same for what `begin_event` has made, with `edge`.
.macro commit slow
  add event, edge, event, lsl #TRACER_SP_SHIFT - 2
  commit_word \slow
.endm

// The same, behind the argument registers that the program at x9 names. A value that doesn't fit into a data
// word is left to C++. If the program wants the result, `to_second_half` is added to `edge`.
//
//    _mcount                     a thunk's hook
//    | x19 to x28 | sp + 16
//    | x0, x1     | sp           | x0 to x7 | sp
#define SPILLED 96
.macro commit_with_arguments to_second_half, preserves, slow
  stp x0, x1, [sp, #-SPILLED]!
  .cfi_adjust_cfa_offset SPILLED
  .if \preserves
  stp x2, x3, [sp, #16]
  stp x4, x5, [sp, #32]
  stp x6, x7, [sp, #48]
  .else
  stp x19, x20, [sp, #16]
  stp x21, x22, [sp, #32]
  stp x23, x24, [sp, #48]
  stp x25, x26, [sp, #64]
  stp x27, x28, [sp, #80]
  .endif
  add event, edge, event, lsl #TRACER_SP_SHIFT - 2
  orr x0, event, #TRACER_KIND_WITH_VALUES << TRACER_KIND_SHIFT
  ldr w14, [x9, #TRACER_PROGRAM_WANTS_RESULT]
  cbz w14, .Lhas_edge\@
  add edge, edge, #\to_second_half
.Lhas_edge\@:
  mov x1, #TRACER_KIND_FIRST_DATA << TRACER_KIND_SHIFT
  ldrh w17, [x9, #TRACER_PROGRAM_ENTRY_STEPS]
  cbz w17, .Lentry\@
.Lnext\@:
  ldr w14, [x9, #TRACER_PROGRAM_SIZE + TRACER_STEP_OFFSET]
  .ifeq \preserves
  sub x14, x14, #8 * 19 - 16
  .endif
  ldr x14, [sp, x14]
  ldrb w15, [x9, #TRACER_PROGRAM_SIZE + TRACER_STEP_BYTES]
  orr event, x1, x14, lsl #TRACER_DATA_SHIFT
  cmp x14, event, asr #TRACER_DATA_SHIFT
  ccmp w15, #8, #0, ne
  b.eq .Lfailed\@
  bfi event, x15, #TRACER_EDGE_SHIFT, #3
  lsr x14, cursor, #TRACER_RING_BITS
  eor event, event, x14, lsl #TRACER_STAMP_SHIFT
  commit_word .Lfailed\@
  ldr word, [thread, #TRACER_THREAD_WORDS]
  add x9, x9, #TRACER_STEP_SIZE
  mov x1, #TRACER_KIND_MORE_DATA << TRACER_KIND_SHIFT
  sub w17, w17, #1
  cbnz w17, .Lnext\@
.Lentry\@:
  mov event, x0
  commit_word .Lfailed\@
  .cfi_remember_state
  ldp x0, x1, [sp], #SPILLED
  .cfi_adjust_cfa_offset -SPILLED
  b .Ldone\@
  .cfi_restore_state
.Lfailed\@:
  ldp x0, x1, [sp], #SPILLED
  .cfi_adjust_cfa_offset -SPILLED
  b \slow
.Ldone\@:
.endm

// Records an entry and returns from the hook, or goes to `slow`. The frame record is assumed to be at `base` +
// `offset`. That is safe to read once it is known to be in the thread's window of stack pointers, and safe to
// rely on because only edges whose frame is like that can be found from here.
//
//    _mcount                          a thunk's hook
//    | return address | x29 + 8       | return address | sp + 72
//    | caller's x29   | x29           | x17            | sp + 64
//    | locals, if any |               | x9 to x16      | sp
.macro enter clock, base, offset, preserves, signs, slow
  begin_event \clock, \base, \offset, \slow
  ldr caller, [\base, #\offset + 8]
  .if \signs
  mov x14, x30
  .cfi_register x30, x14
  mov x30, caller
  hint #7 // xpaclri
  mov caller, x30
  mov x30, x14
  .cfi_restore x30
  .endif
1:
  ldp x9, x15, [process, #TRACER_PROCESS_EDGES]
  add x14, x30, caller, lsl #1
  and x14, x14, #(4 << TRACER_BUCKET_BITS) - 4
  ldr w16, [x15, x14]
2:
  add x14, x9, edge
  ldp x14, x15, [x14, #TRACER_EDGE_SITE]
  .if \signs
  and x14, x14, #(1 << TRACER_KEY_FRAME_SHIFT) - 1
  .endif
  cmp x14, x30
  ccmp x15, caller, #0, eq
  b.ne 4f
  commit \slow
.Lhook_return\@:
  adrp x17, tracer_stubs
  add x17, x17, edge
  .if \preserves
  add x17, x17, #TRACER_PRESERVING_ENTRY
  .endif
  .if \signs
  and x14, edge, #-TRACER_STUB_SIZE
  ldr x14, [x9, x14]
  lsr x14, x14, #TRACER_KEY_FRAME_SHIFT
  cbz x14, 3f
  add x16, \base, x14
  hint #8 // pacia1716
3:
  .endif
  str x17, [\base, #\offset + 8]
  pop_if \preserves, ret
4:
  eor x14, x14, #1 << TRACER_KEY_MARK_BIT
  cmp x14, x30
  ccmp x15, caller, #0, eq
  add x14, x9, edge
  b.ne .Lnext_edge\@
  ldr w14, [x14, #TRACER_EDGE_FLAGS]
  lsr w14, w14, #TRACER_EDGE_PROGRAM_SHIFT
  cbz w14, \slow
  adrp x9, tracer_programs
  add x9, x9, x14, lsl #2
  sub x9, x9, #4 * TRACER_FIRST_PROGRAM
  commit_with_arguments (TRACER_ENTRY_SIZE-\preserves*TRACER_PRESERVING_ENTRY), \preserves, \slow
  .if \signs
  adrp x9, tracer_stubs + TRACER_POOL_SIZE
  .endif
  b .Lhook_return\@
.Lnext_edge\@:
  ldr w16, [x14, #TRACER_EDGE_NEXT]
  cbnz w16, 2b
  // A stub in the slot means a tail call, whose key is the complement of the real return address.
  // One that records a result is left to C++.
  adrp x14, tracer_stubs
  sub x14, caller, x14
  and x14, x14, #~TRACER_PRESERVING_ENTRY
  tst x14, #~(TRACER_POOL_SIZE - TRACER_STUB_SIZE)
  b.ne \slow
  add x14, x9, x14
  ldr caller, [x14, #TRACER_EDGE_RETURN]
  mvn caller, caller
  adrp process, tracer_process
  b 1b
.endm

// Passes the registers to C++, and returns from the hook.
//
//    | sp, as on entry | sp + 248
//    | x30: the site   | sp + 240
//    | x0 to x29       | sp
.macro enter_slowly name, hook
function \name
  sub sp, sp, #256
  .cfi_adjust_cfa_offset 256
  move_scratch_registers stp, str
  stp x19, x20, [sp, #152]
  stp x21, x22, [sp, #168]
  stp x23, x24, [sp, #184]
  stp x25, x26, [sp, #200]
  stp x27, x28, [sp, #216]
  stp x29, x30, [sp, #232]
  .cfi_rel_offset x30, 240
  add x0, sp, #256
  str x0, [sp, #248]
  mov x0, sp
  mov w1, #\hook
  bl tracer_enter
  move_scratch_registers ldp, ldr
  ldr x30, [sp, #240]
  .cfi_restore x30
  add sp, sp, #256
  .cfi_adjust_cfa_offset -256
  ret
end \name
  .hidden \name
.endm

// Goes to `dropped` if the call may be: see libmcount/filter.h. Otherwise it falls through, or during a silent
// call goes to `slow`. Takes the gate in w14, `process`, and the thread's offset in `thread`. The stack is as for
// `enter`.
.macro test_droppable base, offset, dropped, slow
  find_thread x16, 15
  adrp x15, tracer_droppable
  and x11, x30, #TRACER_DROPPABLE_MASK
  ldr x15, [x15, x11]
  ldr x11, [x16, #TRACER_THREAD_SILENT_TOP]
  eor x15, x15, x30
  cmp x15, #TRACER_DROP_FRAME_LIMIT
  b.hs .Lnot_dropped\@
  orr w14, w14, w15
  and x14, x14, #TRACER_DROP_CLASS_MASK
  add x12, x16, x14, lsl #3
  ldr x12, [x12, #TRACER_THREAD_DROP_CEILINGS]
  cmp x14, #TRACER_DROP_ANYWHERE
  ccmp x12, #0, #4, hs
  b.eq .Lhas_ceiling\@
  // The ceiling comes down to just above the last event's sp. Only a ring that has one has a ceiling.
  ldp x13, x14, [x16, #TRACER_THREAD_CURSOR]
  sub x13, x13, #1
  and x13, x13, #(1 << TRACER_RING_BITS) - 1
  ldr x13, [x14, x13, lsl #3]
  ubfx x13, x13, #TRACER_SP_SHIFT, #TRACER_SP_BITS - 2
  ldr x14, [x16, #TRACER_THREAD_SP_BASE]
  add x13, x14, x13, lsl #2
  cmp x13, x12
  add x13, x13, #4
  csel x12, x13, x12, lo
.Lhas_ceiling\@:
  ldr x16, [x16, #TRACER_THREAD_DROP_FLOOR]
  add x15, \base, x15
  .if \offset
  add x15, x15, #\offset
  .endif
  cmp x11, x12
  csel x14, x11, x12, hi
  cmp x15, x16
  ccmp x14, x15, #0, hs
  b.hi \dropped
.Lnot_dropped\@:
  cbnz x11, \slow
.endm

.macro entry_hook name, hook, base, offset, preserves, signs
function \name
  push_if \preserves
  adrp process, tracer_process
  ldp x14, thread, [process, #TRACER_PROCESS_COUNTER_GATE]
  cbz x14, 6f
  ldr w14, [x14]
  cbnz w14, 7f
.L\name\()_with_counter:
  enter counter, \base, \offset, \preserves, 0, 5f
5:
  adrp process, tracer_process
  ldr thread, [process, #TRACER_PROCESS_COUNTER_GATE + 8]
  b .L\name\()_with_any_clock
6:
  ldr x14, [process, #TRACER_PROCESS_GATE]
  cbz x14, 8f
  ldr w14, [x14]
  cbnz w14, 7f
.L\name\()_with_any_clock:
  enter any_clock, \base, \offset, \preserves, \signs, 8f
7:
  tst w14, #TRACER_GATE_OFF
  b.ne .L\name\()_is_off
  test_droppable \base, \offset, 9f, 8f
  ldr x14, [process, #TRACER_PROCESS_COUNTER_GATE]
  cbnz x14, .L\name\()_with_counter
  b .L\name\()_with_any_clock
.L\name\()_is_off:
  tst w14, #TRACER_GATE_READERS
  b.ne 8f
9:
  pop_if \preserves, ret
8:
  pop_if \preserves, b \name\()_slowly
end \name
enter_slowly \name\()_slowly, \hook
.endm

  .text
entry_hook _mcount, TRACER_HOOK_MCOUNT, x29, 0, preserves=0, signs=1
entry_hook tracer_thunk_hook, TRACER_HOOK_THUNK, sp, PRESERVED, preserves=1, signs=0
  .hidden tracer_thunk_hook
  .globl mcount
  .type mcount, %function
  .set mcount, _mcount

// See libmcount/probe.cpp. It has the hook call of a thunk, whose stack is in arch/patch_plan.h.
  .globl tracer_probe_site
  .hidden tracer_probe, tracer_probe_site
function tracer_probe
  stp x17, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x30, -8
  bl tracer_thunk_hook
tracer_probe_site:
  cbz w0, 1f
  sub w0, w0, #1
  bl tracer_probe
1:
  ldp x17, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x30
  ret
end tracer_probe

.irp name, tracer_argument_probe, tracer_result_probe, tracer_string_probe
  .globl \name\()_site
  .hidden \name, \name\()_site
function \name
  stp x17, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x30, -8
  bl tracer_thunk_hook
\name\()_site:
  ldp x17, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x30
  ret
end \name
.endr

// Records an exit and goes on to the real return address, or goes to `slow`.
.macro leave clock, preserves, slow
  begin_event \clock, sp, (\preserves*PRESERVED), \slow
  ldp x14, x9, [process, #TRACER_PROCESS_LEAVE_BASE]
  sub edge, x30, x14
  commit \slow
  ldr x30, [x30, x9]
  pop_if \preserves, ret
.endm

// Called by a stub, once its function has returned. x30 points behind the stub's call.
.macro return_path name, preserves
  .hidden \name
function \name
  push_if \preserves
  .if \preserves
  sub x30, x30, #TRACER_PRESERVING_ENTRY
  .endif
  adrp process, tracer_process
  ldp x14, thread, [process, #TRACER_PROCESS_COUNTER_GATE]
  cbz x14, 1f
  leave counter, \preserves, 2f
1:
  leave any_clock, \preserves, 2f
2:
  pop_if \preserves, b tracer_return_slowly
end \name
.endm

return_path tracer_return, preserves=0
return_path tracer_return_preserving, preserves=1

// The same through C++.
//
//    | the caller's frame | sp + 160
//    | x30: in the stub   | sp + 152
//    | x0 to x18          | sp
.macro return_slowly name, target
  .hidden \name
function \name
  sub sp, sp, #160
  .cfi_def_cfa_offset 160
  move_scratch_registers stp, str
  str x30, [sp, #152]
  .cfi_rel_offset x30, 152
  mov x0, x30
  add x1, sp, #160
  mov x2, sp
  bl \target
  mov x30, x0
  .cfi_restore x30
  move_scratch_registers ldp, ldr
  add sp, sp, #160
  .cfi_def_cfa_offset 0
  ret
end \name
.endm

return_slowly tracer_return_slowly, tracer_leave
return_slowly tracer_return_with_result, tracer_leave_with_result

// The real function must find its caller's return address, so these jump to it.
//
//    | x30      | sp + 24
//    | x0 to x2 | sp
  .set forwarded, 0
.irp name, TRACER_FORWARDED
function \name
  stp x0, x1, [sp, #-32]!
  .cfi_def_cfa_offset 32
  stp x2, x30, [sp, #16]
  .cfi_rel_offset x30, 24
  mov w0, #forwarded
  add x1, sp, #24
  add x2, sp, #32
  bl tracer_forward
  mov x16, x0
  ldp x2, x30, [sp, #16]
  .cfi_restore x30
  ldp x0, x1, [sp], #32
  .cfi_def_cfa_offset 0
  br x16
end \name
  .set forwarded, forwarded + 1
.endr

// Calls x0(x1), which may use the C library, and keeps the vector registers.
//
//    | v0 to v31 | sp + 16
//    | x30       | sp
.macro move_vectors single
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  \single q\n, [sp, #16 + 16 * \n]
  .endr
.endm

  .hidden tracer_call_saving_vectors
function tracer_call_saving_vectors
  adrp x2, tracer_has_sve
  ldrb w2, [x2, #:lo12:tracer_has_sve]
  cbnz w2, tracer_call_keeping_sve
  sub sp, sp, #528
  .cfi_def_cfa_offset 528
  str x30, [sp]
  .cfi_rel_offset x30, 0
  move_vectors str
  mov x2, x0
  mov x0, x1
  blr x2
  move_vectors ldr
  ldr x30, [sp]
  .cfi_restore x30
  add sp, sp, #528
  .cfi_def_cfa_offset 0
  ret
end tracer_call_saving_vectors

  .section .note.GNU-stack, "", %progbits
