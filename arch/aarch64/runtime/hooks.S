// The AArch64 entry hooks and the return path. They preserve every register but the flags: the runtime is built
// without floating point, so only the general registers need saving.
#include "abi/layout.h"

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

//    | sp, as on entry | sp + 248
//    | x30: the site   | sp + 240
//    | x0 to x29       | sp
.macro entry_hook name, hook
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
.endm

  .text
entry_hook _mcount, TRACER_HOOK_MCOUNT
entry_hook tracer_thunk_hook, TRACER_HOOK_THUNK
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
  mov w0, #0
  bl tracer_probe
1:
  ldp x17, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x30
  ret
end tracer_probe

// Called by a stub, once its function has returned. Goes on to the real return address.
//
//    | the caller's frame | sp + 160
//    | x30: stub + 4      | sp + 152
//    | x0 to x18          | sp
.macro return_path name, target, passes_registers
  .hidden \name
function \name
  sub sp, sp, #160
  .cfi_def_cfa_offset 160
  move_scratch_registers stp, str
  str x30, [sp, #152]
  .cfi_rel_offset x30, 152
  mov x0, x30
  add x1, sp, #160
  .if \passes_registers
  mov x2, sp
  .endif
  bl \target
  mov x30, x0
  .cfi_restore x30
  move_scratch_registers ldp, ldr
  add sp, sp, #160
  .cfi_def_cfa_offset 0
  ret
end \name
.endm

return_path tracer_return, tracer_leave, 0
return_path tracer_return_with_result, tracer_leave_with_result, 1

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

// One unwind entry covers all the stubs. A stub's frame is empty, but unwinders tell frames apart by their CFA,
// so it gets one that no real frame has.
  .bss
  .balign TRACER_PAGE
  .globl tracer_stubs
  .hidden tracer_stubs
  .type tracer_stubs, %function
tracer_stubs:
  .cfi_startproc simple
  .cfi_personality 0x1b, tracer_personality
  .cfi_def_cfa sp, 8
  // sp: val_expression(breg31 0)
  .cfi_escape 0x16, 31, 2, 0x8f, 0
  // x30: expression((breg30 0 & the low 48 bits & -TRACER_STUB_SIZE) + TRACER_POOL_SIZE + TRACER_EDGE_RETURN)
  .cfi_escape 0x10, 30, 18, 0x8e, 0, 0x0e, 256 - TRACER_STUB_SIZE, 255, 255, 255, 255, 255, 0, 0, 0x1a, 0x0c, TRACER_EDGE_RETURN, 0, 0, TRACER_POOL_SIZE >> 24, 0x22
  .skip TRACER_POOL_SIZE
  .cfi_endproc
  .size tracer_stubs, TRACER_POOL_SIZE
  .skip TRACER_POOL_SIZE

  .section .note.GNU-stack, "", %progbits
