// Calls x0(x1), and keeps the SVE registers. A system call clears all but their lowest 128 bits, and so does
// any write to those. The program may count on them, if its compiler knows that a callee leaves them alone.
//
//    | x29, x30  | x29
//    | p0 to p15 | sp + 32 vectors
//    | z0 to z31 | sp
  .arch armv8-a+sve

.macro move_sve_registers single
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  \single z\n, [sp, #\n, mul vl]
  .endr
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
  \single p\n, [x29, #\n - 16, mul vl]
  .endr
.endm

  .text
  .p2align 2
  .globl tracer_call_keeping_sve
  .hidden tracer_call_keeping_sve
  .type tracer_call_keeping_sve, %function
tracer_call_keeping_sve:
  .cfi_startproc
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  .cfi_def_cfa_register x29
  addvl sp, sp, #-2
  addvl sp, sp, #-32
  move_sve_registers str
  mov x2, x0
  mov x0, x1
  blr x2
  move_sve_registers ldr
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size tracer_call_keeping_sve, . - tracer_call_keeping_sve

  .section .note.GNU-stack, "", %progbits
