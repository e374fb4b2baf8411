// What the portable runtime needs from 32-bit ARM. It is built as ARMv6 code, for Raspberry Pi OS.
#pragma once

#include "arch/common/runtime/call.h"

namespace tracer::runtime::machine {

inline constexpr uint32_t stack_pointer = 13;
inline constexpr uint32_t first_argument = 0;
/// The hooks pass registers by their DWARF numbers, with their own return address as lr.
inline constexpr uint32_t site_register = 14;
inline constexpr abi::Recipe thunk_recipe{{4, stack_pointer}, {8, stack_pointer}, 0};
inline constexpr char vdso_clock_gettime[] = "__vdso_clock_gettime";

inline bool is_armv7;

inline void start(unsigned long hardware_capabilities) {
  constexpr unsigned long vfp_v3 = 1U << 13;
  is_armv7 = hardware_capabilities & vfp_v3;
}

inline long syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r7 asm("r7") = number;
  register long r0 asm("r0") = a;
  register long r1 asm("r1") = b;
  register long r2 asm("r2") = c;
  register long r3 asm("r3") = d;
  register long r4 asm("r4") = e;
  register long r5 asm("r5") = f;
  asm volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5) : "memory");
  return r0;
}

/// ARMv6 has no `dmb`, and a 64-bit kernel may refuse ARMv6's way. So `start` must come first.
inline void fence() {
  if (is_armv7)
    asm volatile(".inst 0xf57ff05b" ::: "memory"); // dmb ish
  else
    asm volatile("mcr p15, 0, %0, c7, c10, 5" ::"r"(0) : "memory");
}

/// Atomic at least against this thread's signal handlers.
template <typename Word>
bool swap_if_unchanged(Word& word, Word expected, Word desired) {
  return __atomic_compare_exchange_n(&word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/// A program can't step through itself here.
struct SteppingPaused {};

inline bool suits_assembly(const Call& call) {
  if (call.hook == abi::Hook::thunk) return call.recipe == thunk_recipe;
  return call.recipe.return_slot.base_register == stack_pointer;
}

inline uint32_t registers_for_values(const Call& /*call*/) { return 0x1ff; }
inline uintptr_t site_key(const Call& call) { return call.site; }
inline uintptr_t site_in_key(uintptr_t key) { return key; }
inline uintptr_t sp_in_entry(const Call& call) { return call.return_slot; }
/// The hook's sp, once it has saved ten registers.
inline uintptr_t frame_base(const Call& call) { return call.registers[stack_pointer] - 40; }
inline uint32_t hash(uintptr_t site, uintptr_t caller) { return site / 2 + caller; }

inline uintptr_t code_address(uintptr_t return_address) { return return_address & ~1U; }
inline uintptr_t without_signature(uintptr_t return_address) { return return_address; }
inline bool can_sign(uint32_t /*recipe_flags*/) { return true; }
inline uintptr_t with_signature(uintptr_t address, uintptr_t /*frame_top*/, uint32_t /*recipe_flags*/) {
  return address;
}

inline constexpr uintptr_t stub_entry = 0;

///     +0   bl  tracer_return
///     +16  bl  tracer_return_with_result
inline void write_stub(uint8_t* stub) {
  const auto put_call = [](uint8_t* place, void (*target)()) {
    const uint32_t distance = reinterpret_cast<uintptr_t>(target) - reinterpret_cast<uintptr_t>(place) - 8;
    *reinterpret_cast<uint32_t*>(place) = 0xeb000000 | (distance >> 2 & 0xffffff);
  };
  put_call(stub + TRACER_ENTRY_SIZE, tracer_return_with_result);
  put_call(stub, tracer_return);
}

inline constexpr uint8_t argument_registers[] = {0, 1, 2, 3};
inline constexpr VectorArguments vector_arguments{0, 0};
inline constexpr LongDouble long_double = LongDouble::is_double;

/// A `va_list` is the address of the next argument.
template <typename Read>
bool read_va_list(uintptr_t list, Read /*read*/, VariadicAreas& areas) {
  areas = {0, 0, 0, 0, list};
  return true;
}

struct alignas(8) VectorRegisters {
  uint8_t bytes[128];
};

inline void read_vectors(VectorRegisters& vectors, uint32_t /*offset*/) {
  register VectorRegisters* r0 asm("r0") = &vectors;
  asm volatile(".inst 0xec800b20" : "=m"(vectors) : "r"(r0)); // vstmia r0, {d0-d15}
}

/// For libmcount/revocable_loads.h.
#define TRACER_LOAD_WORD "ldr %0, [%1]"
/// Makes it a `nop`.
inline void revoke_load(uintptr_t instruction) {
  *reinterpret_cast<volatile uint32_t*>(instruction) = 0xe1a00000;
}

inline void flush_instruction_cache(uintptr_t begin, uintptr_t end) {
  constexpr long cacheflush = 0xf0002;
  syscall(cacheflush, static_cast<long>(begin), static_cast<long>(end), 0, 0, 0, 0);
}

/// From the signal frame above a handler. Only that of `rt_sigreturn` starts with a `siginfo_t`, and has the
/// alternate stack filled in.
inline Interruption interruption_at(uintptr_t frame_top, uintptr_t return_address) {
  const auto* half = reinterpret_cast<const uint16_t*>(code_address(return_address));
  const bool has_info = (half[half[0] == 0xf04f] & 0xff) == 173;
  const auto* context = reinterpret_cast<const ucontext_t*>(frame_top + has_info * sizeof(siginfo_t));
  return {context->uc_mcontext.arm_sp, has_info ? context->uc_stack : stack_t{}};
}

// These two may read 8 bytes before a return address, and 12 from it on.

/// `mov r7, #SYS_sigreturn` or `#SYS_rt_sigreturn`, and `svc`.
inline bool is_signal_return(uintptr_t return_address) {
  const auto* half = reinterpret_cast<const uint16_t*>(code_address(return_address));
  const auto is_sigreturn = [](uint16_t number) { return number == 119 || number == 173; };
  if (!(return_address & 1))
    return is_sigreturn(half[0] ^ 0x7000) && half[1] == 0xe3a0 && half[3] >> 8 == 0xef;
  return (is_sigreturn(half[0] ^ 0x2700) && half[1] == 0xdf00) ||
         (half[0] == 0xf04f && is_sigreturn(half[1] ^ 0x0700) && half[2] == 0xdf00);
}

inline bool follows_call(uintptr_t return_address) {
  const auto* end = reinterpret_cast<const uint16_t*>(code_address(return_address));
  if (return_address & 1)
    return (end[-1] & 0xff87) == 0x4780 || ((end[-2] & 0xf800) == 0xf000 && (end[-1] & 0xc000) == 0xc000);
  const uint32_t last = uint32_t{end[-1]} << 16 | end[-2];
  const bool is_mov_lr_pc = end[-3] == 0xe1a0 && end[-4] == 0xe00f;
  return (last & 0x0f000000) == 0x0b000000 || last >> 25 == 0x7d || (last & 0x0ffffff0) == 0x012fff30 ||
         is_mov_lr_pc;
}

} // namespace tracer::runtime::machine
