// Where a detour's thunk jumps to, with the `abi::Detour` in x17: see libmcount/preload/detours.cpp.
//
//    | x0 to x7 | sp + 16
//    | x29, x30 | sp
  .text
  .p2align 2
  .globl tracer_detour
  .hidden tracer_detour
  .type tracer_detour, %function
tracer_detour:
  .cfi_startproc
  stp x29, x30, [sp, #-80]!
  .cfi_def_cfa_offset 80
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  stp x0, x1, [sp, #16]
  stp x2, x3, [sp, #32]
  stp x4, x5, [sp, #48]
  stp x6, x7, [sp, #64]
  mov x0, x17
  add x1, sp, #16
  mov x2, x30
  bl tracer_forward_detour
  ldp x29, x30, [sp], #80
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size tracer_detour, . - tracer_detour

  .weak tracer_forward_detour
  .hidden tracer_forward_detour
  .section .note.GNU-stack, "", %progbits
