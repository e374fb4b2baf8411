// Stands in for the C library's `syscall`: see libmcount/preload/syscall.cpp. It jumps to the function that is
// chosen there, with the stack and the arguments as they came, since clone and vfork return on two stacks.
//
//    | x30      | sp + 64
//    | x0 to x7 | sp
  .text
  .p2align 2
  .globl syscall
  .type syscall, %function
syscall:
  .cfi_startproc
  stp x0, x1, [sp, #-80]!
  .cfi_def_cfa_offset 80
  stp x2, x3, [sp, #16]
  stp x4, x5, [sp, #32]
  stp x6, x7, [sp, #48]
  str x30, [sp, #64]
  .cfi_rel_offset x30, 64
  bl tracer_forward_syscall
  mov x16, x0
  ldr x30, [sp, #64]
  .cfi_restore x30
  ldp x6, x7, [sp, #48]
  ldp x4, x5, [sp, #32]
  ldp x2, x3, [sp, #16]
  ldp x0, x1, [sp], #80
  .cfi_def_cfa_offset 0
  br x16
  .cfi_endproc
  .size syscall, . - syscall

  .section .note.GNU-stack, "", %progbits
