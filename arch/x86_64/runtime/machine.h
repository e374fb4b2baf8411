// What the portable runtime needs from x86-64.
#pragma once

#include "arch/common/runtime/call.h"
#include "arch/x86_64/runtime/shortcuts.h"

namespace tracer::runtime::machine {

inline constexpr uint32_t stack_pointer = 7;
inline constexpr uint32_t frame_pointer = 6;
inline constexpr uint32_t first_argument = 5;
/// The hooks pass registers by their DWARF numbers. The hook's own return address follows them.
inline constexpr uint32_t site_register = 16;
inline constexpr abi::Recipe thunk_recipe{{0, stack_pointer}, {8, stack_pointer}, 0};
inline constexpr char vdso_clock_gettime[] = "__vdso_clock_gettime";

inline void start(unsigned long /*hardware_capabilities*/) {}

inline long syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

inline void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

/// Atomic against this thread's signal handlers, though not against other threads.
template <typename Word>
bool swap_if_unchanged(Word& word, Word expected, Word desired) {
  bool swapped;
  asm volatile("cmpxchg %3, %1" : "=@ccz"(swapped), "+m"(word), "+a"(expected) : "r"(desired) : "memory");
  return swapped;
}

/// Returns the old setting.
extern "C" [[gnu::visibility("hidden")]] bool tracer_set_trap_flag(bool is_set);

/// A program that steps through itself would be killed by the first trap while SIGTRAP is blocked.
class SteppingPaused {
public:
  ~SteppingPaused() {
    if (was_stepping_) tracer_set_trap_flag(true);
  }

private:
  bool was_stepping_ = tracer_set_trap_flag(false);
};

/// A bit for each register that the assembly can copy. It has C++ copy other values.
inline constexpr uint32_t saved_arguments = 0b11'0011'1110;
inline constexpr uint32_t saved_results = 0b11;

inline bool suits_assembly(const Call& call) {
  const uint32_t base = call.hook == abi::Hook::mcount ? frame_pointer : stack_pointer;
  const int32_t offset = call.hook == abi::Hook::mcount ? 8 : 0;
  return call.recipe == abi::Recipe{{offset, base}, {offset + 8, base}, 0};
}

inline uintptr_t site_key(const Call& call) { return call.site; }
inline uintptr_t site_in_key(uintptr_t key) { return key; }
inline uintptr_t sp_in_entry(const Call& call) { return call.frame_top; }
inline uintptr_t frame_base(const Call& call) { return call.frame_top; }

inline uint32_t hash(uintptr_t site, uintptr_t caller) {
  return static_cast<uint32_t>(site + 8 * caller) * TRACER_HASH_FACTOR >> (32 - TRACER_BUCKET_BITS);
}

inline uintptr_t code_address(uintptr_t return_address) { return return_address; }
inline uintptr_t without_signature(uintptr_t return_address) { return return_address; }
inline bool can_sign(uint32_t /*recipe_flags*/) { return true; }
inline uintptr_t with_signature(uintptr_t address, uintptr_t /*frame_top*/, uint32_t /*recipe_flags*/) {
  return address;
}

extern "C" [[gnu::visibility("hidden")]] void tracer_resume();

inline constexpr uintptr_t stub_entry = 0;

///     call  tracer_return               In the second half, tracer_return_with_result.
///     jmp   *real_return_address(%rip)
///     call  tracer_resume               The primer of the half that follows: see hooks.S.
inline void write_stub(uint8_t* stub) {
  const auto put_offset = [](uint8_t* field, auto* target) {
    const auto offset =
        static_cast<uint32_t>(reinterpret_cast<uintptr_t>(target) - reinterpret_cast<uintptr_t>(field + 4));
    __builtin_memcpy(field, &offset, 4);
  };
  const auto write_half = [&](uint8_t* half, void (*return_path)()) {
    half[0] = 0xe8;
    put_offset(half + 1, return_path);
    half[5] = 0xff;
    half[6] = 0x25;
    put_offset(half + 7, stub + TRACER_POOL_SIZE + TRACER_EDGE_RETURN);
    half[TRACER_PRIMER] = 0xe8;
    put_offset(half + TRACER_PRIMER + 1, tracer_resume);
  };
  write_half(stub + TRACER_ENTRY_SIZE, tracer_return_with_result);
  write_half(stub, tracer_return);
}

inline constexpr uint8_t argument_registers[] = {5, 4, 1, 2, 8, 9};
inline constexpr VectorArguments vector_arguments{160, 8 * 16};
inline constexpr LongDouble long_double = LongDouble::x87_on_stack;

/// `list` is a `va_list` as a function is given it. `read(address, object)` may fail.
template <typename Read>
bool read_va_list(uintptr_t list, Read read, VariadicAreas& areas) {
  struct {
    uint32_t general_offset, vector_offset;
    uintptr_t stack, saved;
  } at;
  if (!read(list, at)) return false;
  areas = {at.saved + at.general_offset, at.saved + 48, at.saved + at.vector_offset, at.saved + 176,
           at.stack};
  return true;
}

struct alignas(16) VectorRegisters {
  uint8_t bytes[512];
};

/// Reads at least the register at `offset`. FXSAVE is slow, and only a `long double` needs it.
inline void read_vectors(VectorRegisters& vectors, uint32_t offset) {
  constexpr uint32_t xmm0 = 160;
  if (offset - xmm0 >= 16 * 16)
    asm volatile("fxsave %0" : "=m"(vectors));
  else
    asm volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                 "movaps %%xmm\\n, 16 * \\n(%1)\n"
                 ".endr"
                 : "=m"(vectors)
                 : "r"(vectors.bytes + xmm0));
}

/// For libmcount/revocable_loads.h.
#define TRACER_LOAD_WORD "mov (%1), %0"
/// Makes it a `lea`.
inline void revoke_load(uintptr_t instruction) { reinterpret_cast<volatile uint8_t*>(instruction)[1] = 0x8d; }

inline void flush_instruction_cache(uintptr_t /*begin*/, uintptr_t /*end*/) {}

/// From the signal frame above a handler.
inline Interruption interruption_at(uintptr_t frame_top, uintptr_t) {
  const auto* context = reinterpret_cast<const ucontext_t*>(frame_top);
  return {static_cast<uintptr_t>(context->uc_mcontext.gregs[REG_RSP]), context->uc_stack};
}

// These two may read 8 bytes before a return address, and 12 from it on.

/// `mov $SYS_rt_sigreturn, %rax` or `%eax`, and `syscall`.
inline bool is_signal_return(uintptr_t return_address) {
  const auto* code = reinterpret_cast<const uint8_t*>(return_address);
  return __builtin_memcmp(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9) == 0 ||
         __builtin_memcmp(code, "\xb8\x0f\0\0\0\x0f\x05", 7) == 0;
}

inline bool follows_call(uintptr_t return_address) {
  const auto* end = reinterpret_cast<const uint8_t*>(return_address);
  if (end[-5] == 0xe8) return true;
  for (int length = 2; length <= 7; length++) {
    const uint8_t* call = end - length;
    if (call[0] != 0xff || (call[1] >> 3 & 7) != 2) continue;
    const int mode = call[1] >> 6;
    const bool has_index = mode != 3 && (call[1] & 7) == 4;
    const bool is_absolute = mode == 0 && (call[has_index ? 2 : 1] & 7) == 5;
    const int displacement = mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0;
    if (length == 2 + has_index + displacement) return true;
  }
  return false;
}

} // namespace tracer::runtime::machine
