// Where a detour's thunk jumps to, with the `abi::Detour` in r11: see libmcount/preload/detours.cpp.
//
//    | return address   | rsp + 56
//    | rax, 6 arguments | rsp
  .text
  .globl tracer_detour
  .hidden tracer_detour
  .type tracer_detour, @function
tracer_detour:
  .cfi_startproc
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r11, %rdi
  mov %rsp, %rsi
  mov 56(%rsp), %rdx
  call tracer_forward_detour
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size tracer_detour, . - tracer_detour

  .weak tracer_forward_detour
  .hidden tracer_forward_detour
  .section .note.GNU-stack, "", @progbits
