// Where a detour's thunk jumps to, with the `abi::Detour` in ip: see libmcount/preload/detours.cpp.
//
//    | further arguments | sp + 24
//    | r0 to r3          | sp + 8
//    | r4, lr            | sp
  .text
  .arm
  .p2align 2
  .globl tracer_detour
  .hidden tracer_detour
  .type tracer_detour, %function
tracer_detour:
  .fnstart
  push {r0-r3}
  .pad #16
  push {r4, lr}
  .save {r4, lr}
  mov r0, ip
  add r1, sp, #8
  mov r2, lr
  bl tracer_forward_detour
  pop {r4, lr}
  add sp, sp, #16
  bx lr
  .fnend
  .size tracer_detour, . - tracer_detour

  .weak tracer_forward_detour
  .hidden tracer_forward_detour
  .section .note.GNU-stack, "", %progbits
