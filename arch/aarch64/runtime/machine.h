// What the portable runtime needs from AArch64. The pointer authentication instructions used here are hints,
// which do nothing on a core without it.
#pragma once

#include "arch/common/runtime/call.h"

namespace tracer::runtime::machine {

inline constexpr uint32_t stack_pointer = 31;
inline constexpr uint32_t frame_pointer = 29;
inline constexpr uint32_t first_argument = 0;
/// The hooks pass registers by their DWARF numbers, with their own return address as x30.
inline constexpr uint32_t site_register = 30;
inline constexpr abi::Recipe thunk_recipe{{8, stack_pointer}, {16, stack_pointer}, 0};
inline constexpr char vdso_clock_gettime[] = "__kernel_clock_gettime";

[[gnu::visibility("hidden"), gnu::used]] inline bool has_sve asm("tracer_has_sve");

inline void start(unsigned long hardware_capabilities) {
  constexpr unsigned long sve = 1U << 22;
  has_sve = hardware_capabilities & sve;
}

inline long plain_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

extern "C" [[gnu::visibility("hidden")]] long tracer_call_keeping_sve(long (*function)(const long*),
                                                                      const long* words);

inline long syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (!has_sve) return plain_syscall(number, a, b, c, d, e, f);
  const long words[] = {number, a, b, c, d, e, f};
  return tracer_call_keeping_sve(
      [](const long* w) { return plain_syscall(w[0], w[1], w[2], w[3], w[4], w[5], w[6]); }, words);
}

inline void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

/// Atomic at least against this thread's signal handlers.
template <typename Word>
bool swap_if_unchanged(Word& word, Word expected, Word desired) {
  return __atomic_compare_exchange_n(&word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/// A program can't step through itself here.
struct SteppingPaused {};

inline uintptr_t code_address(uintptr_t return_address) { return return_address; }

inline uintptr_t without_signature(uintptr_t return_address) {
  register uintptr_t x30 asm("x30") = return_address;
  asm("hint #7" : "+r"(x30)); // xpaclri
  return x30;
}

/// The stubs' unwind entry takes a signature off by keeping 48 bits, so it must lie above those.
inline bool can_sign(uint32_t recipe_flags) {
  constexpr uintptr_t bit_47 = uintptr_t{1} << 47;
  return !(recipe_flags & (abi::signed_with_key_a | abi::signed_with_key_b)) || without_signature(bit_47);
}

inline uintptr_t with_signature(uintptr_t address, uintptr_t frame_top, uint32_t recipe_flags) {
  register uintptr_t x17 asm("x17") = address;
  register uintptr_t x16 asm("x16") = frame_top;
  if (recipe_flags & abi::signed_with_key_a) asm("hint #8" : "+r"(x17) : "r"(x16));  // pacia1716
  if (recipe_flags & abi::signed_with_key_b) asm("hint #10" : "+r"(x17) : "r"(x16)); // pacib1716
  return x17;
}

/// Signing instructions do nothing on a core without pointer authentication, such as any Raspberry Pi's.
inline bool is_signed(const Call& call) {
  constexpr uintptr_t signature_bit = uintptr_t{1} << 54;
  return call.recipe.flags & (abi::signed_with_key_a | abi::signed_with_key_b) &&
         !without_signature(signature_bit);
}

/// The frame record: the saved x29, and above it the return address.
inline uintptr_t sp_in_entry(const Call& call) { return call.return_slot - 8; }
inline uintptr_t frame_base(const Call& call) { return sp_in_entry(call); }

inline bool suits_assembly(const Call& call) {
  if (call.hook == abi::Hook::thunk) return call.recipe == thunk_recipe;
  if (call.recipe.flags & abi::preserves_scratch_registers) return false;
  if (call.registers[frame_pointer] != sp_in_entry(call)) return false;
  constexpr uintptr_t largest_signed_frame = UINTPTR_MAX >> TRACER_KEY_FRAME_SHIFT;
  return !is_signed(call) || (call.recipe.flags & abi::signed_with_key_a &&
                              call.frame_top - sp_in_entry(call) <= largest_signed_frame);
}

/// Before it calls `_mcount`, a function moves its arguments to x19 and up.
inline uint32_t registers_for_values(const Call& call) {
  return call.hook == abi::Hook::thunk ? 0xff : 0x3ff << 19;
}

inline uintptr_t site_key(const Call& call) {
  return call.site | (is_signed(call) ? call.frame_top - sp_in_entry(call) : 0) << TRACER_KEY_FRAME_SHIFT;
}

inline uintptr_t site_in_key(uintptr_t key) { return key % (uintptr_t{1} << TRACER_KEY_FRAME_SHIFT); }
inline uint32_t hash(uintptr_t site, uintptr_t caller) { return (site + 2 * caller) / 4; }

extern "C" [[gnu::visibility("hidden")]] void tracer_return_preserving();

inline constexpr uintptr_t stub_entry = TRACER_PRESERVING_ENTRY;

///     +0   bl  tracer_return              After `_mcount`, which has changed x9 to x17 anyway.
///     +8   bl  tracer_return_preserving
///     +16  bl  tracer_return_with_result
///     +24  the edge's address             For unwinders.
inline void write_stub(uint8_t* stub) {
  const auto put_call = [](uint8_t* place, void (*target)()) {
    const uintptr_t distance = reinterpret_cast<uintptr_t>(target) - reinterpret_cast<uintptr_t>(place);
    *reinterpret_cast<uint32_t*>(place) = 0x94000000 | (distance >> 2 & 0x3ffffff);
  };
  *reinterpret_cast<uint8_t**>(stub + TRACER_STUB_EDGE) = stub + TRACER_POOL_SIZE;
  put_call(stub + TRACER_ENTRY_SIZE, tracer_return_with_result);
  put_call(stub + TRACER_PRESERVING_ENTRY, tracer_return_preserving);
  put_call(stub, tracer_return);
}

inline constexpr uint8_t argument_registers[] = {0, 1, 2, 3, 4, 5, 6, 7};
inline constexpr VectorArguments vector_arguments{0, 8 * 16};
inline constexpr LongDouble long_double = LongDouble::quad;

/// `list` is a `va_list` as a function is given it. `read(address, object)` may fail.
template <typename Read>
bool read_va_list(uintptr_t list, Read read, VariadicAreas& areas) {
  struct {
    uintptr_t stack, general_end, vector_end;
    int32_t general_offset, vector_offset;
  } at;
  if (!read(list, at)) return false;
  areas = {at.general_end + at.general_offset, at.general_end, at.vector_end + at.vector_offset,
           at.vector_end, at.stack};
  return true;
}

struct alignas(16) VectorRegisters {
  uint8_t bytes[256];
};

inline void read_vectors(VectorRegisters& vectors, uint32_t /*offset*/) {
  asm volatile(".arch_extension fp\n"
               ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
               "str q\\n, [%1, #16 * \\n]\n"
               ".endr"
               : "=m"(vectors)
               : "r"(&vectors));
}

/// For libmcount/revocable_loads.h.
#define TRACER_LOAD_WORD "ldr %0, [%1]"
/// Makes it a `nop`.
inline void revoke_load(uintptr_t instruction) {
  *reinterpret_cast<volatile uint32_t*>(instruction) = 0xd503201f;
}

inline void flush_instruction_cache(uintptr_t begin, uintptr_t end) {
  uint64_t cache_type;
  asm volatile("mrs %0, ctr_el0" : "=r"(cache_type));
  const uintptr_t data_line = 4U << (cache_type >> 16 & 15);
  const uintptr_t code_line = 4U << (cache_type & 15);
  for (uintptr_t line = begin & -data_line; line < end; line += data_line)
    asm volatile("dc cvau, %0" ::"r"(line) : "memory");
  asm volatile("dsb ish" ::: "memory");
  for (uintptr_t line = begin & -code_line; line < end; line += code_line)
    asm volatile("ic ivau, %0" ::"r"(line) : "memory");
  asm volatile("dsb ish; isb" ::: "memory");
}

/// From the signal frame above a handler.
inline Interruption interruption_at(uintptr_t frame_top, uintptr_t) {
  const auto* context = reinterpret_cast<const ucontext_t*>(frame_top + sizeof(siginfo_t));
  return {context->uc_mcontext.sp, context->uc_stack};
}

// These two may read 8 bytes before a return address, and 12 from it on.

/// `mov x8, #SYS_rt_sigreturn` and `svc`.
inline bool is_signal_return(uintptr_t return_address) {
  const auto* code = reinterpret_cast<const uint32_t*>(return_address);
  return code[0] == 0xd2801168 && code[1] == 0xd4000001;
}

inline bool follows_call(uintptr_t return_address) {
  const auto* code = reinterpret_cast<const uint32_t*>(return_address);
  const uint32_t last = code[-1];
  // glibc 2.41 starts a fiber with `bti c; blr x20`. A real function would first save its return address.
  if (code[-2] == 0xd503245f && last == 0xd63f0280) return false;
  return last >> 26 == 0x25 || (last & 0xfefff000) == 0xd63f0000;
}

} // namespace tracer::runtime::machine
