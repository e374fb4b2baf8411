// One function for each way to start that makes patching hard. Each returns its argument plus 100.
// Those named moved_* must be patched, and those named refused_* must be refused.
#include <stdio.h>

#if defined(__thumb__)
#define MODE ".syntax unified; .thumb; .thumb_func\n"
#else
#define MODE ""
#endif
#define FUNCTION(name, ...)                                                                                  \
  __asm__(".text; .balign 16; .globl " #name "; .type " #name ", %function\n" MODE #name ":\n" __VA_ARGS__   \
          "\n.size " #name ", . - " #name);                                                                  \
  int name(int, int (*)(int));                                                                               \
  __attribute__((section("entries"), used)) static const struct entry entry_##name = {#name, name};

struct entry {
  const char* name;
  int (*function)(int, int (*)(int));
};
extern const struct entry __start_entries[], __stop_entries[];

__attribute__((visibility("hidden"))) int hundred = 100;
__attribute__((visibility("hidden"), noipa)) int add_hundred(int x) { return x + 100; }

#if defined(__x86_64__)
FUNCTION(moved_load, "mov hundred(%rip), %eax; add %edi, %eax; ret")
FUNCTION(moved_operand_before_constant, "cmpl $100, hundred(%rip); lea 100(%rdi), %eax; je 1f; ud2; 1: ret")
FUNCTION(moved_vector_load, "movd hundred(%rip), %xmm0; movd %xmm0, %eax; add %edi, %eax; ret")
FUNCTION(moved_short_branch, "test %edi, %edi; jz 1f; lea 100(%rdi), %eax; ret; 1: mov $100, %eax; ret")
FUNCTION(moved_long_branch, "test %edi, %edi; jnz add_hundred; mov $100, %eax; ret")
FUNCTION(moved_jump, "jmp add_hundred")
FUNCTION(moved_call, "push %rax; call add_hundred; pop %rcx; ret")
FUNCTION(moved_indirect_call, "sub $8, %rsp; call *%rsi; pop %rcx; ret")
FUNCTION(moved_library_call, "push %rdi; call *getpid@GOTPCREL(%rip); pop %rax; add $100, %eax; ret")
FUNCTION(moved_behind_endbr, "endbr64; mov %edi, %eax; add $100, %eax; ret")
FUNCTION(moved_with_padding, "lea 100(%rdi), %eax; ret")
FUNCTION(moved_with_avx512_later,
         "lea 100(%rdi), %eax; test %edi, %edi; js 1f; ret; 1: vpternlogd $1, 64(%rax), %zmm1, %zmm2; ret")
FUNCTION(refused_loop, "mov %edi, %eax; 1: inc %eax; lea -100(%rax), %ecx; cmp %edi, %ecx; jne 1b; ret")
FUNCTION(refused_loop_to_entry,
         "1: test $256, %edi; jnz 2f; add $256, %edi; jmp 1b; 2: lea -156(%rdi), %eax; ret")
FUNCTION(refused_other_path, "jmp 2f; 1: lea 100(%rdi), %eax; ret; 2: jmp 1b")
FUNCTION(refused_entered_from_afar, "xor %ecx, %ecx; .Lafar: lea 100(%rdi), %eax; ret")
FUNCTION(moved_jump_from_afar, "nopl 256(%rax); jmp .Lafar")
FUNCTION(refused_table,
         "xor %eax, %eax; 1: inc %eax; cmp $100, %eax; je 2f; lea 3f(%rip), %rdx; movslq (%rdx), %rcx; add "
         "%rdx, %rcx;"
         "jmp *%rcx; 2: add %edi, %eax; ret; .section .rodata; .balign 4; 3: .long 1b - 3b; .text")
FUNCTION(refused_pointer,
         "xor %eax, %eax; 1: inc %eax; cmp $100, %eax; je 2f; jmp *3f(%rip); 2: add %edi, %eax; ret;"
         ".data; .balign 8; 3: .quad 1b; .text")
FUNCTION(refused_early_call, "push %rax; call *%rsi; pop %rcx; ret")
FUNCTION(refused_jrcxz, "xor %ecx, %ecx; jrcxz 1f; nop; nop; 1: lea 100(%rdi), %eax; ret")
FUNCTION(refused_replacing, "lea 100(%rdi), %eax; test %edi, %edi; jns 1f; mov %rsi, (%rsp); 1: ret")
FUNCTION(refused_undecodable, "lea 100(%rdi), %eax; test %edi, %edi; js 1f; ret; 1: .byte 0x06")
#elif defined(__aarch64__)
FUNCTION(moved_page, "adrp x2, hundred; ldr w2, [x2, :lo12:hundred]; add w0, w0, w2; ret")
FUNCTION(moved_address, "adr x2, 1f; ldr w2, [x2]; add w0, w0, w2; ret; 1: .word 100")
FUNCTION(moved_literal, "ldr w2, 1f; add w0, w0, w2; ret; 1: .word 100")
FUNCTION(moved_signed_literal, "ldrsw x2, 1f; sub x0, x0, x2; ret; 1: .word -100")
FUNCTION(moved_cbz, "cbz w0, 1f; add w0, w0, #100; ret; 1: mov w0, #100; ret")
FUNCTION(moved_tbnz, "tbnz w0, #0, 1f; mov w0, #100; ret; 1: mov w0, #101; ret")
FUNCTION(moved_jump, "b add_hundred")
FUNCTION(moved_behind_bti, "hint #34; add w0, w0, #100; ret")
FUNCTION(moved_behind_pac,
         "hint #25; stp x29, x30, [sp, #-16]!; blr x1; ldp x29, x30, [sp], #16; hint #29; ret")
FUNCTION(refused_loop_to_entry, "1: add w0, w0, #128; tbz w0, #8, 1b; sub w0, w0, #156; ret")
FUNCTION(refused_table, "1: add w0, w0, #128; lsr w3, w0, #8; cmp w3, #1; adrp x2, 3f; add x2, x2, :lo12:3f; "
                        "ldrb w2, [x2, w3, uxtw];"
                        "adr x3, 2f; add x2, x3, w2, sxtb #2; br x2; 2: sub w0, w0, #156; ret; .section "
                        ".rodata; 3: .byte (1b - 2b) / 4, 0; .text")
FUNCTION(refused_replacing, "stp x29, x30, [sp, #-16]!; tbz w0, #8, 1f; str x1, [sp, #8]; 1: add w0, w0, "
                            "#100; ldp x29, x30, [sp], #16; ret")
#else
FUNCTION(moved_literal, "ldr r2, 1f; add r0, r2; bx lr; .balign 4; 1: .word 100")
FUNCTION(moved_literal_byte, "ldrb r2, 1f; add r0, r2; bx lr; .balign 4; 1: .word 100")
FUNCTION(moved_literal_pair, "ldrd r2, r3, 1f; add r0, r2; add r0, r3; bx lr; .balign 8; 1: .word 60, 40")
FUNCTION(moved_float_literal, "vldr d0, 1f; vmov r2, r3, d0; add r0, r3; bx lr; .balign 8; 1: .word 1, 100")
FUNCTION(moved_address, "adr r2, 1f; ldr r2, [r2]; add r0, r2; bx lr; .balign 4; 1: .word 100")
FUNCTION(moved_jump, "b add_hundred")
FUNCTION(moved_call, "push {r3, lr}; bl add_hundred; pop {r3, pc}")
FUNCTION(moved_indirect_call, "push {r3, lr}; blx r1; pop {r3, pc}")
FUNCTION(moved_branch, "cmp r0, #0; beq 1f; adds r0, #100; bx lr; 1: movs r0, #100; bx lr")
FUNCTION(refused_loop_to_entry, "1: adds r0, #128; cmp r0, #256; blo 1b; subs r0, #156; bx lr")
FUNCTION(refused_replacing,
         "push {r3, lr}; cmp r0, #9; bne 1f; str r1, [sp, #4]; 1: adds r0, #100; pop {r3, pc}")
#if defined(__thumb__)
FUNCTION(moved_mixed_widths, "movs r2, #50; add.w r0, r0, r2, lsl #1; bx lr")
FUNCTION(moved_add_pc,
         "ldr r2, 2f; 1: add r2, pc; ldr r2, [r2]; add r0, r2; bx lr; .balign 4; 2: .word hundred - (1b + 4)")
FUNCTION(moved_cbz, "cbz r0, 1f; adds r0, #100; bx lr; 1: movs r0, #100; bx lr")
FUNCTION(moved_wide_branch, "cmp r0, #0; bne.w add_hundred; movs r0, #100; bx lr")
FUNCTION(moved_it_block,
         "cmp r0, #0; itte eq; moveq r2, #7; addeq r0, r2, #93; ldrne r0, 1f; bx lr; .balign 4; 1: .word 101")
FUNCTION(moved_return_in_it_block, "cmp r0, #0; itt eq; moveq r0, #100; bxeq lr; adds r0, #100; bx lr")
FUNCTION(refused_loop, "movs r2, #100; 1: adds r0, #1; subs r2, #1; bne 1b; bx lr")
FUNCTION(refused_table, "movs r2, #0; 1: adds r2, #1; cmp r2, #100; beq 2f; adr r3, 3f; ldr r1, [r3]; add "
                        "r3, r1; bx r3; .balign 4;"
                        "3: .word 1b + 1 - 3b; 2: add r0, r2; bx lr")
FUNCTION(refused_tbb,
         "mov r2, r0; tbb [pc, r2]; 1: .byte (2f - 1b) / 2, (2f - 1b) / 2; 2: adds r0, #100; bx lr")
#endif
#endif

__attribute__((noipa)) void* reading(void) { return __builtin_return_address(0); }

int main(void) {
  for (const struct entry* entry = __start_entries; entry < __stop_entries; entry++)
    for (int x = 0; x < 2; x++)
      if (entry->function(x, add_hundred) != x + 100) printf("%s(%d) is wrong\n", entry->name, x);
  return reading() == NULL;
}
