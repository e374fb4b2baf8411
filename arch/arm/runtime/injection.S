// Where the injected runtime starts, and the bootstrap: see recorder/inject/borrowed_thread.h.
#ifdef TRACER_INJECTED
#include "arch/common/runtime/entry_header.h"

  .syntax unified
  .arm

//    | argc, argv, envp, auxv | sp
  entry_point
  mov r0, sp
  bl tracer_start
  mov r1, r0
  mov r0, #0 // No function for atexit.
  mov lr, #0
  bx r1

// See `abi::WriteFrame`.
  .fnstart
  .pad #(WRITE_FRAME(SIZE) - 4)
  .save {pc}
  nop // Unwinders look up the address before the one that a signal has interrupted.
.Lwrite_finisher:
  svc 0
  mrs r1, APSR
  cmn r0, #EINTR
  cmnne r0, #EAGAIN
  moveq r0, #0
  ldr r2, [sp, #WRITE_FRAME(DONE)]
  cmp r0, #0
  addge r0, r0, r2
  msr APSR_nzcvq, r1
  ldr r1, [sp, #WRITE_FRAME(ADDRESS)]
  ldr r2, [sp, #WRITE_FRAME(COUNT)]
  ldr pc, [sp], #WRITE_FRAME(SIZE)
  .fnend

// It uses no stack.
  .balign 16
.Lbootstrap:
  svc 0
  cmp r0, #0
  ldreq pc, THREAD_ENTRY
  b 1f
.Lplain_call:
  svc 0
1:
  mov r7, #175 // rt_sigprocmask(SIG_SETMASK)
  mov r0, #2
  adr r1, SAVED_MASK
  mov r2, #0
  mov r3, #8
  svc 0
  ldr r0, SAVED_FLAGS
  msr APSR_nzcvq, r0
  adr r0, SAVED(0)
  ldm r0, {r0-r8, pc}
  .balign 8
.Ldata:
#endif

  .section .note.GNU-stack, "", %progbits
