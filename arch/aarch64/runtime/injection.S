// Where the injected runtime starts, and the bootstrap: see recorder/inject/borrowed_thread.h.
#ifdef TRACER_INJECTED
#include "arch/common/runtime/entry_header.h"

//    | argc, argv, envp, auxv | sp
  entry_point
  mov x0, sp
  bl tracer_start
  mov x16, x0
  mov x0, #0 // No function for atexit.
  mov x30, #0
  br x16

// See `abi::WriteFrame`. No jump is possible without a register, so x17 is lost.
.Lwrite_finisher:
  .cfi_startproc
  .cfi_return_column x17
  .cfi_def_cfa_offset WRITE_FRAME(SIZE)
  .cfi_rel_offset x17, WRITE_FRAME(RETURN)
  svc 0
  mrs x1, nzcv
  cmn x0, #EINTR
  ccmn x0, #EAGAIN, #4, ne
  csel x0, xzr, x0, eq
  ldr x2, [sp, #WRITE_FRAME(DONE)]
  tbnz x0, #63, 1f
  add x0, x0, x2
1:
  msr nzcv, x1
  ldr x1, [sp, #WRITE_FRAME(ADDRESS)]
  ldr x2, [sp, #WRITE_FRAME(COUNT)]
  ldr x17, [sp, #WRITE_FRAME(RETURN)]
  add sp, sp, #WRITE_FRAME(SIZE)
  .cfi_def_cfa_offset 0
  .cfi_same_value x17
  ret x17
  .cfi_endproc

// It uses no stack, and leaves the flags alone.
  .balign 16
.Lbootstrap:
  svc 0
  cbnz x0, 1f
  ldr x0, THREAD_ENTRY
  br x0
.Lplain_call:
  svc 0
1:
  mov x8, #135 // rt_sigprocmask(SIG_SETMASK)
  mov x0, #2
  adr x1, SAVED_MASK
  mov x2, #0
  mov x3, #8
  svc 0
  adr x8, SAVED(0)
  ldp x0, x1, [x8]
  ldp x2, x3, [x8, #16]
  ldp x4, x5, [x8, #32]
  ldp x6, x7, [x8, #48]
  ldr x8, [x8, #64]
  nop // The injector puts a branch here if that reaches, since only then does x16 keep its value.
  ldr x16, SAVED_PC
  br x16
.Ldata:
#endif

  .section .note.GNU-stack, "", %progbits
