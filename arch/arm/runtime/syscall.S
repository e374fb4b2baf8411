// Stands in for the C library's `syscall`: see libmcount/preload/syscall.cpp. It jumps to the function that is
// chosen there, with the stack and the arguments as they came, since clone and vfork return on two stacks.
//
//    | lr       | sp + 20
//    | r0 to r4 | sp
  .text
  .arm
  .p2align 2
  .globl syscall
  .type syscall, %function
syscall:
  .fnstart
  push {r0-r4, lr}
  .save {r0-r4, lr}
  bl tracer_forward_syscall
  mov ip, r0
  pop {r0-r4, lr}
  bx ip
  .fnend
  .size syscall, . - syscall

  .section .note.GNU-stack, "", %progbits
