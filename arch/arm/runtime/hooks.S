// The ARM entry hooks and the return path. They preserve every register but the flags: the runtime is built
// without floating point, so only the core registers need saving.
#include "abi/layout.h"

  .syntax unified
  .arm
  .fpu vfp
  .cfi_sections .debug_frame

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

//    | what was pushed   | sp + 60: lr for __gnu_mcount_nc, ip and lr by a thunk
//    | lr: the site      | sp + 56
//    | sp, as on entry   | sp + 52
//    | r0 to r12         | sp
.macro enter hook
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
function __gnu_mcount_nc
  .pad #4
  enter TRACER_HOOK_MCOUNT
  ldr lr, [sp, #4]
  ldr pc, [sp], #8
end __gnu_mcount_nc

function mcount
  enter TRACER_HOOK_MCOUNT
  pop {pc}
end mcount
  .globl _mcount
  .type _mcount, %function
  .set _mcount, mcount

  .hidden tracer_thunk_hook
function tracer_thunk_hook
  enter TRACER_HOOK_THUNK
  pop {pc}
end tracer_thunk_hook

// See libmcount/probe.cpp. It has the hook call of a thunk, whose stack is in arch/patch_plan.h.
  .globl tracer_probe_site
  .hidden tracer_probe, tracer_probe_site
function tracer_probe
  push {ip, lr}
  .save {ip, lr}
  bl tracer_thunk_hook
tracer_probe_site:
  subs r0, #1
  bleq tracer_probe
  pop {ip, lr}
  bx lr
end tracer_probe

// Called by a stub, once its function has returned. Goes on to the real return address.
//
//    | the caller's frame | sp + 28
//    | lr: stub + 4       | sp + 24
//    | r0 to r4, r12      | sp
.macro return_path name, target, passes_registers
  .hidden \name
function \name
  push {r0-r4, r12, lr}
  .save {r0-r4, r12, lr}
  mov r4, sp
  .movsp r4
  bic sp, r4, #7
  mov r0, lr
  add r1, r4, #28
  .if \passes_registers
  mov r2, r4
  .endif
  bl \target
  mov lr, r0
  mov sp, r4
  pop {r0-r4, r12}
  add sp, #4
  bx lr
end \name
.endm

return_path tracer_return, tracer_leave, 0
return_path tracer_return_with_result, tracer_leave_with_result, 1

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

// One unwind entry covers all the stubs: the personality routine for the program, and CFI for debuggers.
  .section .bss.stubs, "aw", %nobits
  .balign TRACER_PAGE
  .globl tracer_stubs
  .hidden tracer_stubs
tracer_stubs:
  .fnstart
  .personality tracer_personality
  .cfi_startproc simple
  .cfi_def_cfa sp, 2
  // sp: val_expression(breg13 0)
  .cfi_escape 0x16, 13, 2, 0x7d, 0
  // lr: expression((breg15 0 & -TRACER_STUB_SIZE) + TRACER_POOL_SIZE + TRACER_EDGE_RETURN)
  .cfi_escape 0x10, 14, 11, 0x7f, 0, 0x09, 256 - TRACER_STUB_SIZE, 0x1a, 0x0c, TRACER_EDGE_RETURN, 0, TRACER_POOL_SIZE >> 16, 0, 0x22
  .skip TRACER_POOL_SIZE
  .cfi_endproc
  .fnend
  .size tracer_stubs, TRACER_POOL_SIZE
  .skip TRACER_POOL_SIZE

  .section .note.GNU-stack, "", %progbits
