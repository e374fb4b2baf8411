// Stands in for the C library's `syscall`: see libmcount/preload/syscall.cpp. It jumps to the function that is
// chosen there, with the stack and the arguments as they came, since clone and vfork return on two stacks.
//
//    | return address   | rsp + 56
//    | rax, 6 arguments | rsp
  .text
  .globl syscall
  .type syscall, @function
syscall:
  .cfi_startproc
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  call tracer_forward_syscall
  mov %rax, %r11
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size syscall, . - syscall

  .section .note.GNU-stack, "", @progbits
