// The ARM entry hooks and the return path, for ARM and Thumb callers. The usual call is dealt with here;
// anything else goes to libmcount/hooks.cpp. The runtime is built without floating point, so only core
// registers need saving. All but the flags are preserved, and in a hook ip, which the way there has used.
//
// Each path is assembled twice: once for the counter, and once for any other clock.
#include "abi/layout.h"
#include "abi/ring.h"

thread .req r1
edges  .req r2
edge   .req r8 // Its offset in the pool, which is also its field in an event.

  .syntax unified
  .arm
  .fpu vfp

.macro function name
  .p2align 2
  .globl \name
  .type \name, %function
\name:
  .fnstart
.endm

.macro end name
  .fnend
  .size \name, . - \name
.endm

// Puts the address of `symbol` into `register`.
.macro address_of register, symbol
  ldr \register, .Ldistance\@
.Lorigin\@:
  add \register, pc, \register
  .subsection 1
.Ldistance\@:
  .word \symbol - (.Lorigin\@ + 8)
  .previous
.endm

// Takes the thread's offset in `thread`, and puts the address of its state into `state`.
.macro find_thread state, scratch
  mrc p15, 0, \scratch, c13, c0, 3
#ifdef TRACER_INJECTED // See libmcount/inject/threads.h.
  ldr \scratch, [\scratch, thread]
  lsl \scratch, \scratch, #32 - TRACER_THREAD_ID_BITS
  address_of \state, (tracer_threads+TRACER_THREAD_TABLE)
  ldr \scratch, [\state, \scratch, lsr #32 - TRACER_THREAD_ID_BITS - 2]
  sub \state, \state, #TRACER_THREAD_TABLE
  add \state, \state, \scratch
#else
  add \state, thread, \scratch
#endif
.endm

// These two take `thread`, and load from it the cursor (r0), the words (r3) and the sp base (r6). They put the
// time since the time base in r5:r4. The cursor is read first: see `commit`.

// As on x86-64 no barrier precedes the reading, which may thus be early by a few dozen instructions.
.macro read_counter
  ldm thread, {r0, r3-r6}
  mrrc p15, 1, r7, lr, c14
  subs r4, r7, r4
  sbc r5, lr, r5
.endm

.macro read_any_clock
  ldr r0, [thread, #TRACER_THREAD_CURSOR]
  address_of r5, tracer_process
  ldr r5, [r5, #TRACER_PROCESS_TIME_SOURCE]
  cmp r5, #TRACER_TIME_FROM_LAP
  lsreq r4, r0, #TRACER_RING_BITS
  blne tracer_call_event_time
  mov r5, #0
  ldr r3, [thread, #TRACER_THREAD_WORDS]
  ldr r6, [thread, #TRACER_THREAD_SP_BASE]
.endm

// Puts the event for `edge`, with ip as its sp, into r5:r4, or goes to `slow`. Takes the thread's offset in
// `thread`. Leaves the cursor in r0 and the words in r3, and keeps r2, r8 and ip.
.macro make_event clock, slow
  find_thread thread, r0
  read_\clock
  sub r6, ip, r6
  orr r5, r5, r4, lsr #TRACER_TIME_BITS
  orrs r5, r5, r6, lsr #TRACER_SP_BITS
  bne \slow

  lsl r5, r4, #TRACER_TIME_SHIFT - 32
  orr r5, r5, r6, lsr #32 - (TRACER_SP_SHIFT - 2)
.endm

// Writes a word at the cursor, or goes to `slow` with nothing changed. Its high half is r5, and its low half
// `low` + r6 << `shift`. Changes r3, r4, r6 and r7, and advances r0.
//
// If a signal handler has appended events since the cursor was read, then the word is written or the stretch
// has moved on. Both are tested after the exclusive load, and any later signal makes the store fail.
.macro commit low, shift, slow
  lsls r7, r0, #32 - TRACER_RING_BITS // The lap bit falls into the carry.
  adc r4, \low, r6, lsl #\shift
  add r3, r3, r7, lsr #32 - TRACER_RING_BITS - 3

  ldrexd r6, r7, [r3]
  ldr r7, [thread, #TRACER_THREAD_STRETCH_START]
  sub r7, r0, r7
  eor r6, r6, r4
  and r6, r6, #1
  cmp r7, r6, lsl #TRACER_STRETCH_BITS // With the word written, the limit is zero.
  strexdlo r6, r4, r5, [r3]
  cmplo r6, #1
  bhs \slow

  // See `advance_cursor` in libmcount/events.h.
  ldrex r3, [thread]
  cmp r3, r0
  add r0, r0, #1
  strexeq r3, r0, [thread]
.endm

.macro append clock, slow
  make_event \clock, \slow
  commit edge, TRACER_SP_SHIFT-2, \slow
.endm

// The rest of `enter` for a call with values: appends the argument registers that the program with
// handle r6 names, and then the entry.
//
//    | r0 to r8, lr  | sp + 16, as `enter` has them
//    | r2, r9 to r11 | sp
.macro enter_with_arguments name, clock, hook
  .hidden \name\()_\clock\()_with_arguments
function \name\()_\clock\()_with_arguments
  describe_hook_frame \hook
  push {r2, r9-r11}
  .save {r2, r9-r11}
  address_of r9, (tracer_programs-4*TRACER_FIRST_PROGRAM)
  add r9, r9, r6, lsl #2
  make_event \clock, .Lfailed\@
  add r10, edge, r6, lsl #TRACER_SP_SHIFT - 2
  mov r11, r5
  ldr r2, [r9, #TRACER_PROGRAM_WANTS_RESULT]
  add edge, edge, r2, lsl #4
  ldrh r2, [r9, #TRACER_PROGRAM_ENTRY_STEPS]
  mov lr, #TRACER_KIND_FIRST_DATA << TRACER_KIND_SHIFT
  cmp r2, #0
  beq .Lentry\@
.Lnext\@:
  ldrb r4, [r9, #TRACER_PROGRAM_SIZE + TRACER_STEP_BYTES]
  ldr r6, [r9, #TRACER_PROGRAM_SIZE + TRACER_STEP_OFFSET]
  add r6, sp, r6
  ldr r6, [r6, #16]
  orr r4, lr, r4, lsl #TRACER_EDGE_SHIFT
  lsr r5, r0, #TRACER_RING_BITS
  lsl r5, r5, #TRACER_STAMP_SHIFT - 32
  orr r5, r5, r6, lsr #32 - TRACER_DATA_SHIFT
  commit r4, TRACER_DATA_SHIFT, .Lfailed\@
  ldr r3, [thread, #TRACER_THREAD_WORDS]
  add r9, r9, #TRACER_STEP_SIZE
  mov lr, #TRACER_KIND_MORE_DATA << TRACER_KIND_SHIFT
  subs r2, r2, #1
  bne .Lnext\@
.Lentry\@:
  mov r5, r11
  mov r6, #TRACER_KIND_WITH_VALUES
  commit r10, TRACER_KIND_SHIFT, .Lfailed\@
  pop {r2, r9-r11}
  hook_return \hook
.Lfailed\@:
  pop {r2, r9-r11}
  pop {r0-r8, lr}
  b \name\()_slowly
end \name\()_\clock\()_with_arguments
.endm

// Records an entry and returns from the hook, or goes to `slow`. r1 to r5 hold the `Addresses`.
//
// Only the site's recipe knows where a function keeps its return address. Its offset is assumed to count from
// sp. That is safe because only edges whose recipe says the same can be found from here.
//
//    __gnu_mcount_nc                            a thunk's hook
//    | return address | sp + 40 + the offset
//    | locals         |                         | return address | sp + 44
//    | the pushed lr  | sp + 40                 | ip             | sp + 40
//    | lr: the site   | sp + 36                 | lr: the site   | sp + 36
//    | r0 to r8       | sp                      | r0 to r8       | sp
.macro enter name, clock, hook, slow
  bic lr, lr, #1
  lsl r0, lr, #32 - TRACER_BUCKET_BITS - 1
  .if \hook == TRACER_HOOK_THUNK
  add ip, sp, #44
  ldr r4, [ip]
  .else
  add ip, sp, #40
  ldr r8, [r4, r0, lsr #32 - TRACER_BUCKET_BITS - 2]
1:
  ldrd r6, r7, [r5, r8]
  cmp r6, lr
  bne 5f
  ldr r4, [ip, r7]!
  .endif
2:
  add r5, r0, r4, lsl #32 - TRACER_BUCKET_BITS
  ldr edge, [r3, r5, lsr #32 - TRACER_BUCKET_BITS - 2]
3:
  ldrd r6, r7, [edges, edge]
  cmp r6, lr
  cmpeq r7, r4
  bne 4f
  append \clock, \slow
  hook_return \hook
4:
  eor r6, r6, #1 << TRACER_KEY_MARK_BIT
  cmp r6, lr
  cmpeq r7, r4
  add r6, edges, edge
  bne .Lnext_edge\@
  ldr r6, [r6, #TRACER_EDGE_FLAGS]
  lsrs r6, r6, #TRACER_EDGE_PROGRAM_SHIFT
  bne \name\()_\clock\()_with_arguments
  b \slow
.Lnext_edge\@:
  ldr edge, [r6, #TRACER_EDGE_NEXT]
  cmp edge, #0
  bne 3b
  // A stub in the slot means a tail call, whose key is the complement of the real return address.
  // One that records a result is left to C++.
  add r4, r4, #TRACER_POOL_SIZE
  sub r6, r4, edges
  cmp r6, #TRACER_POOL_SIZE
  bhs \slow
  tst r4, #TRACER_STUB_SIZE - 1
  bne \slow
  ldr r4, [r4, #TRACER_EDGE_RETURN]
  mvn r4, r4
  b 2b
  .if \hook != TRACER_HOOK_THUNK
5:
  add r6, r5, r8
  ldr r8, [r6, #TRACER_SITE_NEXT]
  cmp r8, #0
  bne 1b
  b \slow
  .endif
.endm

// Has the function return to the stub at `edge`, by the slot at ip.
.macro hook_return hook
  add r0, edges, edge
  sub r0, r0, #TRACER_POOL_SIZE
  str r0, [ip]
  return_from_hook \hook
.endm

// `__gnu_mcount_nc` also pops the lr that its caller pushed.
.macro return_from_hook hook
  .if \hook == TRACER_HOOK_THUNK
  pop {r0-r8, pc}
  .else
  pop {r0-r8}
  ldr lr, [sp, #4]
  ldr pc, [sp], #8
  .endif
.endm

// Goes to `dropped` if the call may be: see libmcount/filter.h. Otherwise it falls through, or during a silent
// call goes to `slow`. Takes the gate in r0, and `tracer_process` in ip. Keeps the `Addresses`. The stack is as
// for `enter`.
.macro test_droppable dropped, slow
  ldr r6, [ip, #TRACER_PROCESS_DROPPABLE]
  bic lr, lr, #1
  lsl r7, lr, #32 - TRACER_DROPPABLE_BITS
  lsr r7, r7, #32 - TRACER_DROPPABLE_BITS + 2
  ldr r6, [r6, r7, lsl #2]
  find_thread r7, r8
  eor r6, r6, lr
  cmp r6, #TRACER_DROP_FRAME_LIMIT
  bhs .Lnot_dropped\@
  orr r0, r0, r6
  lsls r0, r0, #30 // The class, with `TRACER_DROP_ANYWHERE` as the sign.
  add r8, r7, r0, lsr #30 - 2
  ldr r8, [r8, #TRACER_THREAD_DROP_CEILINGS]
  add r6, sp, r6
  bpl .Lhas_ceiling\@
  // The ceiling comes down to just above the last event's sp. Only a ring that has one has a ceiling.
  cmp r8, #0
  beq .Lhas_ceiling\@
  ldr r0, [r7, #TRACER_THREAD_CURSOR]
  sub r0, r0, #1
  lsl r0, r0, #32 - TRACER_RING_BITS
  ldr lr, [r7, #TRACER_THREAD_WORDS]
  add r0, lr, r0, lsr #32 - TRACER_RING_BITS - 3
  ldr r0, [r0, #2] // Bits 16 to 47.
  lsl r0, r0, #48 - TRACER_TIME_SHIFT
  lsr r0, r0, #32 - (TRACER_SP_BITS - 2)
  ldr lr, [r7, #TRACER_THREAD_SP_BASE]
  add r0, lr, r0, lsl #2
  ldr lr, [sp, #36]
  cmp r0, r8
  addlo r8, r0, #4
.Lhas_ceiling\@:
  ldr r0, [r7, #TRACER_THREAD_DROP_FLOOR]
  cmp r6, r0
  cmphs r8, r6
  bhi \dropped
  ldr r8, [r7, #TRACER_THREAD_SILENT_TOP]
  cmp r6, r0
  cmphs r8, r6
  bhi \dropped
.Lnot_dropped\@:
  ldr r0, [r7, #TRACER_THREAD_SILENT_TOP]
  cmp r0, #0
  bne \slow
.endm

.macro describe_hook_frame hook
  .if \hook == TRACER_HOOK_THUNK
  .save {ip, lr} // Skips the thunk, and so undoes its push.
  .pad #4
  .save {r0-r8}
  .else
  .pad #4
  .save {r0-r8, lr}
  .endif
.endm

.macro entry_hook name, hook
  .section .text.\name, "ax", %progbits // Keeps the words of `address_of` within reach.
function \name
  push {r0-r8, lr}
  describe_hook_frame \hook
  address_of ip, tracer_process
  ldm ip, {r0-r5}
  cmp r0, #0
  beq 6f
  ldr r0, [r0]
  cmp r0, #0
  bne 7f
.L\name\()_with_counter:
  enter \name, counter, \hook, 8f
6:
  ldr r0, [ip, #TRACER_PROCESS_GATE]
  cmp r0, #0
  beq 8f
  ldr r0, [r0]
  cmp r0, #0
  bne 7f
.L\name\()_with_any_clock:
  enter \name, any_clock, \hook, 8f
7:
  tst r0, #TRACER_GATE_OFF
  bne .L\name\()_is_off
  test_droppable 9f, 8f
  ldr r0, [ip, #TRACER_PROCESS_COUNTER_GATE]
  cmp r0, #0
  bne .L\name\()_with_counter
  b .L\name\()_with_any_clock
.L\name\()_is_off:
  tst r0, #TRACER_GATE_READERS
  bne 8f
9:
  return_from_hook \hook
8:
  pop {r0-r8, lr}
  b \name\()_slowly
end \name
enter_with_arguments \name, counter, \hook
enter_with_arguments \name, any_clock, \hook
.endm

// Passes the registers to C++.
//
//    | what was pushed   | sp + 60: lr for __gnu_mcount_nc, ip and lr by a thunk
//    | lr: the site      | sp + 56
//    | sp, as on entry   | sp + 52
//    | r0 to r12         | sp
.macro enter_slowly hook
  push {lr}
  .if \hook == TRACER_HOOK_THUNK
  .save {ip, lr} // Skips the thunk, and so undoes its push.
  .pad #4
  .else
  .save {lr}
  .endif
  sub sp, #4
  .pad #4
  push {r0-r12}
  .save {r0-r12}
  add r0, sp, #60
  str r0, [sp, #52]
  mov r4, sp
  .movsp r4
  bic sp, r4, #7
  mov r0, r4
  mov r1, #\hook
  bl tracer_enter
  mov sp, r4
  pop {r0-r12}
  add sp, #4
.endm

  .text
entry_hook __gnu_mcount_nc, TRACER_HOOK_MCOUNT
entry_hook tracer_thunk_hook, TRACER_HOOK_THUNK
  .hidden tracer_thunk_hook, __gnu_mcount_nc_slowly, tracer_thunk_hook_slowly

function __gnu_mcount_nc_slowly
  .pad #4
  enter_slowly TRACER_HOOK_MCOUNT
  ldr lr, [sp, #4]
  ldr pc, [sp], #8
end __gnu_mcount_nc_slowly

function tracer_thunk_hook_slowly
  enter_slowly TRACER_HOOK_THUNK
  pop {pc}
end tracer_thunk_hook_slowly

// The hook of the old ABI.
function mcount
  enter_slowly TRACER_HOOK_MCOUNT
  pop {pc}
end mcount
  .globl _mcount
  .type _mcount, %function
  .set _mcount, mcount

// Puts `tracer_event_time(thread, r0)` in r4, and keeps r0 to r2 and ip.
//
//    | r0 to r2, r5, ip, lr | r5
  .hidden tracer_call_event_time
function tracer_call_event_time
  push {r0-r2, r5, ip, lr}
  .save {r0-r2, r5, ip, lr}
  mov r5, sp
  .movsp r5
  bic sp, r5, #7
  mov r0, thread
  ldr r1, [r5]
  bl tracer_event_time
  mov r4, r0
  mov sp, r5
  pop {r0-r2, r5, ip, pc}
end tracer_call_event_time

// See libmcount/probe.cpp. It has the hook call of a thunk, whose stack is in arch/patch_plan.h.
  .globl tracer_probe_site
  .hidden tracer_probe, tracer_probe_site
function tracer_probe
  push {ip, lr}
  .save {ip, lr}
  bl tracer_thunk_hook
tracer_probe_site:
  subs r0, #1
  blhs tracer_probe
  pop {ip, lr}
  bx lr
end tracer_probe

.irp name, tracer_argument_probe, tracer_result_probe, tracer_string_probe
  .globl \name\()_site
  .hidden \name, \name\()_site
function \name
  push {ip, lr}
  .save {ip, lr}
  bl tracer_thunk_hook
\name\()_site:
  pop {ip, lr}
  bx lr
end \name
.endr

// Records an exit and goes on to the real return address, or goes to `slow`. ip points to `tracer_process`.
.macro leave clock, slow
  ldrd r4, r5, [ip, #TRACER_PROCESS_LEAVE_BASE]
  sub edge, lr, r4
  ldr r2, [lr, r5]
  add ip, sp, #44
  append \clock, \slow
  mov lr, r2
  str lr, [sp, #40]
  pop {r0-r8, ip, pc}
.endm

// Called by a stub, once its function has returned.
//
//    | the caller's frame | sp + 44
//    | lr: stub + 4       | sp + 40
//    | r0 to r8, ip       | sp
  .hidden tracer_return
function tracer_return
  push {r0-r8, ip, lr}
  .save {r0-r8, ip, lr}
  address_of ip, tracer_process
  ldrd r0, thread, [ip]
  cmp r0, #0
  beq 1f
  leave counter, 2f
1:
  ldr r0, [ip, #TRACER_PROCESS_TIME_SOURCE]
  cmp r0, #0
  beq 2f
  leave any_clock, 2f
2:
  pop {r0-r8, ip, lr}
  b tracer_return_slowly
end tracer_return

// The same through C++.
//
//    | the caller's frame | sp + 28
//    | lr: in the stub    | sp + 24
//    | r0 to r4, ip       | sp
.macro return_slowly name, target
  .hidden \name
function \name
  push {r0-r4, ip, lr}
  .save {r0-r4, ip, lr}
  mov r4, sp
  .movsp r4
  bic sp, r4, #7
  mov r0, lr
  add r1, r4, #28
  mov r2, r4
  bl \target
  mov lr, r0
  mov sp, r4
  pop {r0-r4, ip}
  add sp, #4
  bx lr
end \name
.endm

return_slowly tracer_return_slowly, tracer_leave
return_slowly tracer_return_with_result, tracer_leave_with_result

// The real function must find its caller's return address, so these jump to it.
//
//    | lr       | sp + 12
//    | r0 to r2 | sp
  .set forwarded, 0
.irp name, TRACER_FORWARDED
function \name
  push {r0-r2, lr}
  .save {r0-r2, lr}
  mov r0, #forwarded
  add r1, sp, #12
  add r2, sp, #16
  bl tracer_forward
  mov ip, r0
  pop {r0-r2, lr}
  bx ip
end \name
  .set forwarded, forwarded + 1
.endr

// Calls r0(r1), which may use the C library, and keeps the floating-point arguments and status.
//
//    | r4, lr   | sp + 64
//    | d0 to d7 | sp
  .hidden tracer_call_saving_vectors
function tracer_call_saving_vectors
  push {r4, lr}
  .save {r4, lr}
  vpush {d0-d7}
  .pad #64
  vmrs r4, fpscr
  mov r2, r0
  mov r0, r1
  blx r2
  vmsr fpscr, r4
  vpop {d0-d7}
  pop {r4, pc}
end tracer_call_saving_vectors

// Unwind tables name these, but an unwinder uses its own.
.irp name, __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
  .globl \name
  .hidden \name
  .set \name, tracer_personality_unused
.endr
tracer_personality_unused:
  udf #0

  .section .note.GNU-stack, "", %progbits
