// The x86-64 entry hooks and the return path. They preserve every register but the flags.
// The usual call is dealt with here; anything else goes to libmcount/hooks.cpp.
#include "abi/layout.h"
#include "abi/ring.h"
#include "arch/x86_64/runtime/shortcuts.h"

.macro function name
  .p2align 6
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

.macro save registers:vararg
  .irp register, \registers
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
.endm

.macro restore registers:vararg
  .irp register, \registers
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
.endm

// A pop would stall on a slot that was last written in part.
.macro discard words
  add $8 * \words, %rsp
  .cfi_adjust_cfa_offset -8 * \words
.endm

.macro save_from base, offsets:vararg
  .irp offset, \offsets
  push \offset(%\base)
  .cfi_adjust_cfa_offset 8
  .endr
.endm

// Calls C++ on an aligned stack.
.macro call_aligned target
  save rbx
  .cfi_rel_offset rbx, 0
  mov %rsp, %rbx
  .cfi_def_cfa_register rbx
  and $-16, %rsp
  call \target
  mov %rbx, %rsp
  .cfi_def_cfa_register rsp
  restore rbx
  .cfi_restore rbx
.endm

// Puts the distance from the thread pointer to the thread's state into `register`. `low` is its low half.
.macro find_thread register, low
  mov tracer_thread_offset(%rip), %\register
#ifdef TRACER_INJECTED // See libmcount/inject/threads.h. This changes the flags.
  mov %fs:(%\register), %\low
  and $(1 << TRACER_THREAD_ID_BITS) - 1, %\low
  shl $2, %\low
  add tracer_threads_address(%rip), %\register
  mov TRACER_THREAD_TABLE(%\register), %\low
  add tracer_threads_address(%rip), %\register
  sub %fs:0, %\register
#endif
.endm

// Goes to `slow` unless the assembly may write at the cursor in rcx. Takes the thread's offset in r8. Uses rax.
.macro check_stretch slow
  mov %rcx, %rax
  sub %fs:TRACER_THREAD_STRETCH_START(%r8), %rax
  cmp $TRACER_STRETCH, %rax
  jae \slow
.endm

// The next two append an event, as try_commit_event() in libmcount/events.h does, or go to `slow` with nothing
// changed. Both take the thread's offset in r8.

// Takes the event's edge and kind in rsi, and its sp in rdi. Puts the cursor in rcx, and the event in rdx.
.macro make_event name, slow
.L\name\()_again:
  mov %fs:TRACER_THREAD_CURSOR(%r8), %rcx
  check_stretch \slow
  mov %rdi, %rax
  sub %fs:TRACER_THREAD_SP_BASE(%r8), %rax
  test $~TRACER_SP_MASK, %rax
  jnz .L\name\()_out_of_window
  shl $TRACER_SP_SHIFT - 2, %rax
  or %rax, %rsi

  cmpl $TRACER_TIME_FROM_COUNTER, tracer_process + TRACER_PROCESS_TIME_SOURCE(%rip)
  jne .L\name\()_without_counter
  rdtsc
  shl $32, %rdx
  or %rax, %rdx
  sub %fs:TRACER_THREAD_TIME_BASE(%r8), %rdx
  cmp $1 << TRACER_TIME_BITS, %rdx
  jae \slow
.L\name\()_has_time:
  shl $TRACER_TIME_SHIFT, %rdx
  or %rsi, %rdx
.endm

// Writes rdx at the cursor in rcx, which must be in the stretch, and advances that. Uses rax, rsi and rdi.
.macro commit slow
  bt $TRACER_RING_BITS, %ecx
  adc $0, %rdx
  mov %ecx, %edi
  and $(1 << TRACER_RING_BITS) - 1, %edi
  shl $3, %edi
  add %fs:TRACER_THREAD_WORDS(%r8), %rdi
  prefetchw 512(%rdi)
  mov (%rdi), %rax
  mov %eax, %esi
  xor %edx, %esi
  test $1, %sil
  jz \slow
  cmp %fs:TRACER_THREAD_CURSOR(%r8), %rcx
  jne \slow
  cmpxchg %rdx, (%rdi)
  jne \slow
  inc %rcx
  mov %rcx, %fs:TRACER_THREAD_CURSOR(%r8)
.endm

// As abi::lap_stamp(), for the word in rdx at the cursor in rcx. Uses rax.
.macro stamp_lap
  mov %ecx, %eax
  shr $TRACER_RING_BITS, %eax
  shl $TRACER_STAMP_SHIFT, %rax
  xor %rax, %rdx
.endm

.macro append name, slow
  find_thread r8, r8d
  make_event \name, \slow
  commit \slow
.endm

// As tracer_move_window() in libmcount/events.cpp, for the sp in rdi and the cursor in rcx. Keeps rsi and rdi.
//
//    | rsi, rdi | rsp + 8
//    | the base | rsp
.macro move_window moved, failed
  cmpq $0, %fs:TRACER_THREAD_WORDS(%r8)
  je \failed
  mov %rdi, %rdx
  sub $1 << (TRACER_SP_BITS - 1), %rdx
  jb \failed
  and $-1 << TRACER_SP_BASE_SHIFT, %rdx
  save rsi, rdi, rdx
  lea tracer_stubs(%rip), %rax
  mov %rax, %fs:TRACER_THREAD_SP_BASE(%r8)
  shl $TRACER_DATA_SHIFT - TRACER_SP_BASE_SHIFT, %rdx
  or $TRACER_KIND_SP_BASE << TRACER_KIND_SHIFT, %rdx
  stamp_lap
  commit .Lends\@
  lea tracer_stubs(%rip), %rax
  mov (%rsp), %rdx
  cmpxchg %rdx, %fs:TRACER_THREAD_SP_BASE(%r8)
  jne .Lends\@
  .cfi_remember_state
  restore rdx, rdi, rsi
  jmp \moved
  .cfi_restore_state
.Lends\@:
  restore rdx, rdi, rsi
  jmp \failed
.endm

// The parts of `make_event` that are kept out of the usual call's way. Falls through if the event needs the slow path.
.macro rest_of_event name
.L\name\()_out_of_window:
  test $3, %dil
  jnz .L\name\()_has_failed
  cmpl $TRACER_TIME_FROM_COUNTER, tracer_process + TRACER_PROCESS_TIME_SOURCE(%rip)
  jne .L\name\()_move_slowly
  move_window .L\name\()_again, .L\name\()_has_failed
.L\name\()_move_slowly:
  save rsi, rdi, r8, r9, r10, r11
  call_aligned tracer_move_window
  restore r11, r10, r9, r8, rdi, rsi
  test %al, %al
  jnz .L\name\()_again
  jmp .L\name\()_has_failed
.L\name\()_without_counter:
  mov %ecx, %edx
  shr $TRACER_RING_BITS, %edx
  mov tracer_process + TRACER_PROCESS_TIME_SOURCE(%rip), %eax
  cmp $TRACER_TIME_FROM_LAP, %eax
  je .L\name\()_has_time
  cmp $TRACER_TIME_FROM_FUNCTION, %eax
  jne .L\name\()_has_failed
  save rcx, rsi, r8, r9, r10, r11
  mov %fs:0, %rdi
  add %r8, %rdi
  mov %rcx, %rsi
  call_aligned tracer_event_time
  mov %rax, %rdx
  restore r11, r10, r9, r8, rsi, rcx
  cmp $1 << TRACER_TIME_BITS, %rdx
  jb .L\name\()_has_time
.L\name\()_has_failed:
.endm

// Passes the registers to C++, and returns from the hook.
//
//    | site                     | rsp + 144
//    | rax                      | rsp + 136
//    | registers 16 (site) to 0 | rsp, in DWARF's order
.macro enter_slowly hook
  push 8(%rsp)
  .cfi_adjust_cfa_offset 8
  mov 8(%rsp), %rax
  save r15, r14, r13, r12, r11, r10, r9, r8, rsp, rbp, rdi, rsi, rbx, rcx, rdx, rax
  lea 152(%rsp), %rax
  mov %rax, 56(%rsp)
  mov %rsp, %rdi
  mov $\hook, %esi
  call_aligned tracer_enter
  restore rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r8, r9, r10, r11
  discard 6
  ret
.endm

// Goes to `target` if the top of the frame, at `offset`(`base`), is not below rcx. Sets the zero flag if it
// is at rcx. Changes rcx.
.macro unless_beneath offset, base, target
  sub $\offset, %rcx
  cmp %rcx, %\base
  jge \target
.endm

// Returns from the hook if the call may be dropped: see libmcount/filter.h. Otherwise it goes to `wanted`, or
// during a silent call to `slow`. Takes the gate in eax. The usual dropped call takes no branch.
//
//    | site     | rsp + 16
//    | rax, rcx | rsp
.macro drop_if_filtered offset, base, wanted, slow
  mov 16(%rsp), %ecx
  and $TRACER_DROPPABLE_MASK, %ecx
  add tracer_process + TRACER_PROCESS_DROPPABLE(%rip), %rcx
  mov (%rcx), %rcx
  xor 16(%rsp), %rcx
  and $TRACER_DROP_ANYWHERE, %eax
  or %rax, %rcx
  find_thread rax, eax
  cmp %fs:TRACER_THREAD_DROP_FLOOR(%rax), %\base
  jb .Lnot_dropped\@
  cmp $TRACER_DROP_ANYWHERE, %rcx
  jae .Lhidden_or_unlisted\@
  mov %fs:TRACER_THREAD_DROP_CEILINGS(%rax,%rcx,8), %rcx
.Lhas_ceiling\@:
  cmp %fs:TRACER_THREAD_SILENT_TOP(%rax), %rcx
  cmovb %fs:TRACER_THREAD_SILENT_TOP(%rax), %rcx
  unless_beneath \offset, \base, .Lnot_beneath\@
.Ldropped\@:
  .cfi_remember_state
  restore rcx, rax
  ret
  .cfi_restore_state

  // A call right at the ceiling is beneath it too, if it has a stub in its slot: it is a tail call.
.Lnot_beneath\@:
  jne .Lnot_dropped\@
  mov \offset - 8(%\base), %rcx
  sub tracer_process + TRACER_PROCESS_EDGES(%rip), %rcx
  cmp $-TRACER_POOL_SIZE, %rcx
  jae .Ldropped\@
  jmp .Lnot_dropped\@

.Lhidden_or_unlisted\@:
  cmp $TRACER_DROP_CLASS_MASK, %rcx
  ja .Lnot_dropped\@
  mov %fs:TRACER_THREAD_DROP_CEILINGS(%rax,%rcx,8), %rcx
  unless_beneath \offset, \base, .Lno_ceiling\@
  mov %fs:TRACER_THREAD_CURSOR(%rax), %ecx
  dec %ecx
  and $(1 << TRACER_RING_BITS) - 1, %ecx
  shl $3, %ecx
  add %fs:TRACER_THREAD_WORDS(%rax), %rcx
  mov (%rcx), %rcx
  test $TRACER_KIND_LEAVE << TRACER_KIND_SHIFT, %cl
  jnz .Lafter_exit\@
  sp_of_event
  jmp .Lhas_ceiling\@
.Lafter_exit\@:
  sp_of_event
  unless_beneath (\offset-1), \base, .Lno_ceiling\@
  jmp .Ldropped\@
.Lno_ceiling\@:
  xor %ecx, %ecx
  jmp .Lhas_ceiling\@

.Lnot_dropped\@:
  cmpq $0, %fs:TRACER_THREAD_SILENT_TOP(%rax)
  je \wanted
  jmp \slow
.endm

// Of the one in rcx, with the thread's offset in rax.
.macro sp_of_event
  shr $TRACER_SP_SHIFT - 2, %rcx
  and $TRACER_SP_MASK, %ecx
  add %fs:TRACER_THREAD_SP_BASE(%rax), %rcx
.endm

// Puts the program whose handle is in rdx into `register`.
.macro find_program register
  lea tracer_programs - 4 * TRACER_FIRST_PROGRAM(%rip), %\register
  lea (%\register,%rdx,4), %\register
.endm

// As `append`, with the registers that the steps at r10 name in front. Takes their count in rax, and uses r10 and
// r11 too. A value that doesn't fit into a data word is left to C++.
//
//    | the 7 registers    | rsp + 48, as `entry_hook` saves them
//    | r10, r11, rbx      | rsp + 24
//    | a future's address | rsp + 16
//    | the event          | rsp + 8
//    | steps left         | rsp
.macro append_with_values name, slow, with_futures
  mov %rax, (%rsp)
  make_event \name, \slow
  mov %rdx, 8(%rsp)
  mov $TRACER_KIND_FIRST_DATA << TRACER_KIND_SHIFT, %r11d
.L\name\()_next_word:
  mov 8(%rsp), %rdx
  subl $1, (%rsp)
  jb .L\name\()_has_word
  mov TRACER_STEP_OFFSET(%r10), %eax
  .if \with_futures
  cmpb $0, TRACER_STEP_SOURCE(%r10)
  jne .L\name\()_read_future
  .endif
  shr $3, %eax
  lea saved_register_offsets(%rip), %rdx
  movzbl (%rdx,%rax), %eax
  mov (%rsp,%rax), %rax
  .if \with_futures
  cmpb $0, TRACER_STEP_TARGET(%r10)
  jne .L\name\()_keep_future
  .endif
.L\name\()_has_register:
  movzbl TRACER_STEP_BYTES(%r10), %esi
.L\name\()_has_value:
  mov %rax, %rdx
  shl $TRACER_DATA_SHIFT, %rdx
  and $7, %esi
  jnz .L\name\()_fits
  mov %rdx, %rdi
  sar $TRACER_DATA_SHIFT, %rdi
  cmp %rdi, %rax
  jne \slow
.L\name\()_fits:
  shl $TRACER_EDGE_SHIFT, %esi
  or %r11d, %esi
  or %rsi, %rdx
  stamp_lap
  add $TRACER_STEP_SIZE, %r10
  mov $TRACER_KIND_MORE_DATA << TRACER_KIND_SHIFT, %r11d
.L\name\()_has_word:
  check_stretch \slow
  commit \slow
  cmpl $0, (%rsp)
  jge .L\name\()_next_word
.endm

// The steps of `append_with_values` that only a poll has. `top`(`base`) is the top of its frame.
.macro steps_for_future name, top, base
.L\name\()_keep_future: // As ResultAddresses::keep() in libmcount/values.cpp, for the address in rax.
  mov %rax, 16(%rsp)
  lea \top(%\base), %rdi
  not %rdi
  mov %rdi, %rsi
  shr $4, %rsi
  mov %rsi, %rdx
  shr $TRACER_RESULT_INDEX_BITS, %rdx
  imul $TRACER_HASH_FACTOR, %edx, %edx
  add %edx, %esi
  and $(1 << TRACER_RESULT_INDEX_BITS) - 1, %esi
  lea (%rsi,%rsi,2), %esi
  lea tracer_result_addresses(%rip), %rdx
  imul $TRACER_HASH_FACTOR, %rdi, %rdi
  imul $TRACER_HASH_FACTOR, %rdi, %rdi
  add %rax, %rdi
  mov %rax, (%rdx,%rsi,8)
  movq $0, 8(%rdx,%rsi,8)
  mov %rdi, 16(%rdx,%rsi,8)
  jmp .L\name\()_has_register

.L\name\()_read_future: // A count, and then up to one byte, or else four, from the offset in rax.
  add 16(%rsp), %rax
  movzbl TRACER_STEP_BYTES(%r10), %esi
  movzbl (%rax), %edx
  cmp $1, %esi
  jbe .L\name\()_has_bytes
  mov (%rax), %edx
.L\name\()_has_bytes:
  shl $8, %rdx
  lea (%rdx,%rsi), %rax
  inc %esi
  jmp .L\name\()_has_value
.endm

// Has C++ append an entry with its values, for the stub in r9 and the top of the frame in rdx. Sets the zero flag if
// that has failed.
//
//    | site                     | rsp + 200
//    | the 7 registers          | rsp + 144, as `entry_hook` saves them
//    | the stub                 | rsp + 136
//    | registers 16 (site) to 0 | rsp, in DWARF's order
.macro enter_with_values
  mov %rsp, %rax
  lea 64(%rax), %rcx
  save r9
  save_from rax, 56
  save r15, r14, r13, r12, r11, r10
  save_from rax, 0, 8
  save rcx, rbp
  save_from rax, 16, 24
  save rbx
  save_from rax, 40, 32, 48
  mov %rsp, %rdi
  mov %r9, %rsi
  call_aligned tracer_enter_with_values
  mov 80(%rsp), %r10
  mov 88(%rsp), %r11
  discard 17
  restore r9
  test %al, %al
.endm

// The function's return address is assumed to be at `offset`(`base`). That is safe because only edges whose
// recipe says the same can be found from here.
//
//    mcount                      __fentry__ and thunks
//    | return address | rbp + 8  | return address | rsp + 64
//    | caller's rbp   | rbp      |                |
//    | locals         |          |                |
//    | site           | rsp + 56 | site           | rsp + 56
//    | 7 registers    | rsp      | 7 registers    | rsp
//    | the primer     | rsp - 8  | the primer     | rsp - 8
//
// It goes back by way of the primer, a call just before the stub. The processor then expects the function to
// return to the stub. That holds until the next traced call, so it serves the leaves, which are most calls.
.macro entry_hook name, hook, offset, base
function \name
  .if \hook == TRACER_HOOK_THUNK
  .cfi_def_cfa_offset 16 // Skips the thunk, whose own entry older unwinders don't find.
  .endif
  save rax
  mov tracer_process + TRACER_PROCESS_GATE(%rip), %rax
  test %rax, %rax
  jz 7f
  mov (%rax), %eax
  test %eax, %eax
  jz 4f
  test $TRACER_GATE_OFF, %al
  jnz 3f
  save rcx
  .ifc \base, rsp
  drop_if_filtered 32, rsp, 8f, 11f
  .else
  drop_if_filtered 16, rbp, 8f, 11f
  .endif
  .cfi_adjust_cfa_offset -8
3:
  test $TRACER_GATE_READERS, %al
  jnz 7f
  .cfi_remember_state
  restore rax
  ret
  .cfi_restore_state
  .p2align 4
4:
  save rcx
8:
  save rdx, rsi, rdi, r8, r9
  mov 56(%rsp), %rdi
  mov \offset(%\base), %rsi
  lea tracer_stubs(%rip), %r9
1:
  lea (%rdi,%rsi,8), %eax
  imul $TRACER_HASH_FACTOR, %eax, %eax
  shr $32 - TRACER_BUCKET_BITS, %eax
  lea tracer_edge_buckets(%rip), %rdx
  mov (%rdx,%rax,4), %eax
2:
  cmp TRACER_POOL_SIZE + TRACER_EDGE_CALLER(%r9,%rax), %rsi
  jne 5f
  cmp TRACER_POOL_SIZE + TRACER_EDGE_SITE(%r9,%rax), %rdi
  jne 10f
  lea \offset + 8(%\base), %rdi
15:
  add %rax, %r9
  mov %eax, %esi
  append \name, 6f
9:
  mov %r9, \offset(%\base)
  sub $TRACER_ENTRY_SIZE - TRACER_PRIMER, %r9
  mov %r9, -8(%rsp)
  .cfi_remember_state
  restore r9, r8, rdi, rsi, rdx, rcx, rax
  jmp *-64(%rsp)
  .cfi_restore_state
5:
  mov TRACER_POOL_SIZE + TRACER_EDGE_NEXT(%r9,%rax), %eax
  test %eax, %eax
  jnz 2b
  // A stub in the slot means a tail call, whose key is the complement of the real return address.
  // One that records a result is left to C++.
  sub %r9, %rsi
  test $~(TRACER_POOL_SIZE - TRACER_STUB_SIZE), %rsi
  jnz 6f
  mov TRACER_POOL_SIZE + TRACER_EDGE_RETURN(%r9,%rsi), %rsi
  not %rsi
  jmp 1b

10:
  // The key may be marked, which makes this 1, or scoped, which makes it 2, or both.
  mov TRACER_POOL_SIZE + TRACER_EDGE_SITE(%r9,%rax), %rdx
  xor %rdi, %rdx
  ror $TRACER_KEY_MARK_BIT, %rdx
  cmp $3, %rdx
  ja 5b
  find_thread r8, r8d
  lea \offset + 8(%\base), %rdi
  cmp $1, %edx
  je 16f
  cmp %fs:TRACER_THREAD_SCOPE_TOP(%r8), %rdi
  jae 6f
  cmp $2, %edx
  je 15b
16:
  add %rax, %r9
  mov TRACER_POOL_SIZE + TRACER_EDGE_FLAGS(%r9), %edx
  shr $TRACER_EDGE_PROGRAM_SHIFT, %edx
  jnz 12f
  // As begin_silent_call() in libmcount/filter.h.
  cmp %fs:TRACER_THREAD_DROP_FLOOR(%r8), %rdi
  jb 6f
  cmp %fs:TRACER_THREAD_DROP_CEILINGS + 8 * TRACER_DROP_ANYWHERE(%r8), %rdi
  jae 6f
  mov %rax, %fs:TRACER_THREAD_SILENT_EDGE(%r8)
  mov %rdi, %fs:TRACER_THREAD_SILENT_TOP(%r8)
  add $TRACER_ENTRY_SIZE, %r9
  jmp 9b
12:
  lea TRACER_KIND_WITH_VALUES << TRACER_KIND_SHIFT(%rax), %esi
  find_program rcx
  lea TRACER_ENTRY_SIZE(%r9), %rax
  cmpl $0, TRACER_PROGRAM_WANTS_RESULT(%rcx)
  cmovne %rax, %r9
  testb $TRACER_COPIES_ARGUMENTS, TRACER_PROGRAM_SHORTCUTS(%rcx)
  jz 14f
  save r10, r11, rbx, rax, rax, rax
  lea TRACER_PROGRAM_SIZE(%rcx), %r10
  movzwl TRACER_PROGRAM_ENTRY_STEPS(%rcx), %eax
  append_with_values \name\()_with_values, 13f, 1
  .cfi_remember_state
  discard 4
  restore r11, r10
  jmp 9b
  .cfi_restore_state
  .ifc \base, rsp
  steps_for_future \name\()_with_values, (\offset+56), rsp
  .else
  steps_for_future \name\()_with_values, (\offset+8), rbp
  .endif
  rest_of_event \name\()_with_values
13:
  discard 4
  restore r11, r10
14:
  mov %fs:TRACER_THREAD_CURSOR(%r8), %rcx
  check_stretch 6f
  lea \offset + 8(%\base), %rdx
  enter_with_values
  jnz 9b
  jmp 6f

  rest_of_event \name
6:
  restore r9, r8, rdi, rsi, rdx
11:
  restore rcx
7:
  enter_slowly \hook
end \name
.endm

// By DWARF's numbers: where `append_with_values` has each register for an argument or a result, and rbx. LLVM moves
// an argument there before it calls mcount.
  .section .rodata
saved_register_offsets:
  .byte 96, 80, 88, 24, 72, 64, 0, 0, 56, 48

  .text
entry_hook mcount, TRACER_HOOK_MCOUNT, 8, rbp
entry_hook __fentry__, TRACER_HOOK_FENTRY, 64, rsp
entry_hook tracer_thunk_hook, TRACER_HOOK_THUNK, 64, rsp
  .hidden tracer_thunk_hook
  .globl _mcount
  .type _mcount, @function
  .set _mcount, mcount

// Called by a primer.
//
//    | site | rsp + 8
//    | stub | rsp
  .hidden tracer_resume
function tracer_resume
  .cfi_def_cfa_offset 16
  add $16, %rsp
  .cfi_def_cfa_offset 0
  jmp *-8(%rsp)
end tracer_resume

// See libmcount/probe.cpp. It has the hook call of a thunk, whose stack is in arch/patch_plan.h.
  .globl tracer_probe_site
  .hidden tracer_probe, tracer_probe_site
function tracer_probe
  call tracer_thunk_hook
tracer_probe_site:
  sub $1, %edi
  jb 1f
  call tracer_probe
1:
  ret
end tracer_probe

.irp name, tracer_argument_probe, tracer_result_probe, tracer_string_probe
  .globl \name\()_site
  .hidden \name, \name\()_site
function \name
  call tracer_thunk_hook
\name\()_site:
  ret
end \name
.endr

// Called by a stub, once its function has returned.
//
//    | the caller's frame | rsp + 56
//    | stub + 5           | rsp + 48
//    | 6 registers        | rsp
  .hidden tracer_return
function tracer_return
  save rax, rcx, rdx, rsi, rdi, r8
  mov 48(%rsp), %rsi
  lea tracer_stubs + 5 - (TRACER_KIND_LEAVE << TRACER_KIND_SHIFT)(%rip), %rax
  sub %rax, %rsi
  lea 56(%rsp), %rdi
  append tracer_return, 2f
1:
  .cfi_remember_state
  restore r8, rdi, rsi, rdx, rcx, rax
  ret
  .cfi_restore_state
  rest_of_event tracer_return
2:
  mov 48(%rsp), %rdi
  lea 56(%rsp), %rsi
  save r9, r10, r11
  call_aligned tracer_leave
  restore r11, r10, r9
  jmp 1b
end tracer_return

// The same, from a stub's second half.
//
//    for the assembly                       for C++
//    | the caller's frame      | rsp + 112  | the caller's frame   | rsp + 80
//    | inside the stub         | rsp + 104  | inside the stub      | rsp + 72
//    | as `append_with_values` | rsp        | rax, rdx, and 7 more | rsp
  .hidden tracer_return_with_result
function tracer_return_with_result
  // As end_silent_call() in libmcount/filter.h.
  save rax, rcx, rdx
  find_thread rcx, ecx
  lea 32(%rsp), %rax
  cmp %rax, %fs:TRACER_THREAD_SILENT_TOP(%rcx)
  jne 4f
  xor %edx, %edx
  cmpxchg %rdx, %fs:TRACER_THREAD_SILENT_TOP(%rcx)
  je 1f
4:
  mov 24(%rsp), %rdx
  and $-TRACER_STUB_SIZE, %rdx
  mov TRACER_POOL_SIZE + TRACER_EDGE_FLAGS(%rdx), %edx
  shr $TRACER_EDGE_PROGRAM_SHIFT, %edx
  jz 3f
  find_program rax
  testb $TRACER_COPIES_RESULT, TRACER_PROGRAM_SHORTCUTS(%rax)
  jz 3f
  mov tracer_process + TRACER_PROCESS_GATE(%rip), %rdx
  test %rdx, %rdx
  jz 3f
  testb $TRACER_GATE_READERS, (%rdx)
  jnz 3f

  save rsi, rdi, r8, r9, r10, r11, rbx, rax, rax, rax
  mov %rcx, %r8
  movzwl TRACER_PROGRAM_ENTRY_STEPS(%rax), %ecx
  lea TRACER_PROGRAM_SIZE(%rax,%rcx,TRACER_STEP_SIZE), %r10
  movzwl TRACER_PROGRAM_EXIT_STEPS(%rax), %eax
  mov 104(%rsp), %rsi
  lea tracer_stubs + TRACER_ENTRY_SIZE + 5(%rip), %rcx
  sub %rcx, %rsi
  or $(TRACER_KIND_WITH_VALUES | TRACER_KIND_LEAVE) << TRACER_KIND_SHIFT, %esi
  lea 112(%rsp), %rdi
  append_with_values tracer_return_with_result, 2f, 0
  .cfi_remember_state
  discard 4
  restore r11, r10, r9, r8, rdi, rsi
1:
  restore rdx, rcx, rax
  ret
  .cfi_restore_state
  rest_of_event tracer_return_with_result
2:
  discard 4
  restore r11, r10, r9, r8, rdi, rsi
3:
  restore rdx, rcx, rax
  save r11, r10, r9, r8, rdi, rsi, rcx, rdx, rax
  mov 72(%rsp), %rdi
  lea 80(%rsp), %rsi
  mov %rsp, %rdx
  call_aligned tracer_leave_with_result
  restore rax, rdx, rcx, rsi, rdi, r8, r9, r10, r11
  ret
end tracer_return_with_result

// The real function must find its caller's return address, so these jump to it.
//
//    | return address | rsp + 24
//    | 3 arguments    | rsp
  .set forwarded, 0
.irp name, TRACER_FORWARDED
function \name
  save rdx, rsi, rdi
  mov $forwarded, %edi
  lea 24(%rsp), %rsi
  lea 32(%rsp), %rdx
  call tracer_forward
  restore rdi, rsi, rdx
  jmp *%rax
end \name
  .set forwarded, forwarded + 1
.endr

// gcc's built-in functions for the flags move the stack pointer without telling an unwinder.
//
//    | return address | rsp + 8
//    | the flags      | rsp
#define TRAP_FLAG_BIT 8
  .hidden tracer_set_trap_flag
function tracer_set_trap_flag
  pushf
  .cfi_adjust_cfa_offset 8
  btrq $TRAP_FLAG_BIT, (%rsp)
  setc %al
  or %dil, 1(%rsp)
  popf
  .cfi_adjust_cfa_offset -8
  ret
end tracer_set_trap_flag

// Calls rdi(rsi), which may use the C library, and keeps the x87, SSE, AVX and AVX-512 state.
//
//    | rbp, rbx       | rbp - 8
//    | the XSAVE area | rsp, aligned to 64
#define XSAVE_COMPONENTS 0xe7
#define XSAVE_SIZE 2688
  .hidden tracer_call_saving_vectors
function tracer_call_saving_vectors
  save rbp
  .cfi_rel_offset rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  push %rbx
  .cfi_offset rbx, -24
  sub $XSAVE_SIZE, %rsp
  and $-64, %rsp
  mov $1, %eax
  cpuid
  bt $27, %ecx // OSXSAVE
  jnc 1f
  .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
  movq $0, \offset(%rsp)
  .endr
  mov $XSAVE_COMPONENTS, %eax
  xor %edx, %edx
  xsave (%rsp)
  xchg %rdi, %rsi
  call *%rsi
  mov $XSAVE_COMPONENTS, %eax
  xor %edx, %edx
  xrstor (%rsp)
  jmp 2f
1:
  fxsave (%rsp)
  xchg %rdi, %rsi
  call *%rsi
  fxrstor (%rsp)
2:
  mov -8(%rbp), %rbx
  leave
  .cfi_def_cfa rsp, 8
  ret
end tracer_call_saving_vectors

  .section .note.GNU-stack, "", @progbits
