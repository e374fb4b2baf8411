// Where the injected runtime starts, and the bootstrap: see recorder/inject/borrowed_thread.h.
#ifdef TRACER_INJECTED
#include "arch/common/runtime/entry_header.h"

//    | argc, argv, envp, auxv | rsp
  entry_point
  mov %rsp, %rdi
  call tracer_start
  xor %edx, %edx // No function for atexit.
  jmp *%rax

// A handler of the runtime's returns here. Unwinders know a signal's frame by these very instructions, if no table
// covers the byte before them.
  nop
  .globl tracer_signal_return
  .hidden tracer_signal_return
tracer_signal_return:
  mov $15, %rax // rt_sigreturn
  syscall

// See `abi::WriteFrame`. It leaves the flags alone.
.Lwrite_finisher:
  .cfi_startproc
  .cfi_def_cfa_offset WRITE_FRAME(SIZE)
  .cfi_rel_offset %rip, WRITE_FRAME(RETURN)
  syscall
  lea EINTR(%rax), %rcx
  jrcxz 1f
  lea EAGAIN(%rax), %rcx
  jrcxz 1f
  mov %rax, %rcx
  bswap %rcx
  movzbl %cl, %ecx // Zero unless the result is negative.
  jrcxz 2f
  jmp 3f
1:
  mov $0, %eax
2:
  mov WRITE_FRAME(DONE)(%rsp), %rcx
  lea (%rax, %rcx), %rax
3:
  mov WRITE_FRAME(ADDRESS)(%rsp), %rsi
  mov WRITE_FRAME(COUNT)(%rsp), %rdx
  ret $(WRITE_FRAME(SIZE) - 8)
  .cfi_endproc

// It uses no stack, and leaves the flags alone.
  .balign 16
.Lbootstrap:
  syscall
  mov %rax, %rcx
  jrcxz 1f
  jmp 2f
1:
  jmp *THREAD_ENTRY(%rip)
.Lplain_call:
  syscall
2:
  mov $14, %eax // rt_sigprocmask(SIG_SETMASK)
  mov $2, %edi
  lea SAVED_MASK(%rip), %rsi
  mov $0, %edx
  mov $8, %r10d
  syscall
  .set number, 0
  .irp register, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11
  mov SAVED(number)(%rip), %\register
  .set number, number + 1
  .endr
  jmp *SAVED_PC(%rip)
  .balign 8
.Ldata:
#endif

  .section .note.GNU-stack, "", @progbits
