// A hand-written switch, as fiber libraries have: no library function tells a tracer about it.
#pragma once

/// Pushes the registers that calls preserve, stores the stack pointer in `*from`, and pops them from `to`.
void switch_stack(void** from, void* to);

// A new stack starts with FRAME_WORDS words, and the switch returns to the address in RETURN_WORD.
#if defined(__x86_64__)
enum { FRAME_WORDS = 8, RETURN_WORD = 6 };
#define SWITCH_STACK                                                                                         \
  "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi);"                      \
  "mov %rsi, %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret;"
#elif defined(__arm__)
enum { FRAME_WORDS = 26, RETURN_WORD = 25 };
#define SWITCH_STACK                                                                                         \
  "push {r4-r12, lr}; vpush {d8-d15}; mov r2, sp; str r2, [r0];"                                             \
  "mov sp, r1; vpop {d8-d15}; pop {r4-r12, pc};"
#else
enum { FRAME_WORDS = 20, RETURN_WORD = 1 };
#define SAVED(op)                                                                                            \
  op " x29, x30, [sp];" op " x19, x20, [sp, 16];" op " x21, x22, [sp, 32];" op " x23, x24, [sp, 48];" op     \
     " x25, x26, [sp, 64];" op " x27, x28, [sp, 80];" op " d8, d9, [sp, 96];" op " d10, d11, [sp, 112];" op  \
     " d12, d13, [sp, 128];" op " d14, d15, [sp, 144];"
#define SWITCH_STACK                                                                                         \
  "sub sp, sp, 160;" SAVED("stp") "mov x2, sp; str x2, [x0]; mov sp, x1;" SAVED("ldp") "add sp, sp, 160; "   \
                                                                                       "ret;"
#endif

__asm__(".text; .balign 4; .type switch_stack, %function; switch_stack:" SWITCH_STACK
        ".size switch_stack, . - switch_stack");
