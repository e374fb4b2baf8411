// How the runtime finds a call's return address. The recorder works this out for each hook site.
#pragma once

#include <stdint.h> // NOLINT(modernize-deprecated-headers): the runtime has no C++ library

namespace tracer::abi {

/// The runtime's entry points, by the state of the function that calls them.
enum class Hook : uint8_t {
  mcount,     ///< `mcount`, `_mcount` and `__gnu_mcount_nc`: after the prologue.
  fentry,     ///< `__fentry__`: before the prologue.
  thunk,      ///< Called by code that the recorder wrote, before the function's first instruction.
  cyg_profile ///< `__cyg_profile_func_enter`: the function reports its own exit.
};

/// An address: a register plus an offset.
///
/// Registers have their DWARF numbers and the values they had at the instruction that calls the hook.
/// On ARM that is after the `push {lr}` for `__gnu_mcount_nc`, so the pushed word is at sp + 0.
struct Location {
  int32_t offset = 0;
  uint32_t base_register = 0;

  bool operator==(const Location&) const = default;
};

enum RecipeFlag : uint32_t {
  /// The return address is left alone, and only the entry is recorded.
  entry_only = 1U << 0,
  /// The callee looks at its caller: a tail caller's stub is taken out of the slot. Implies `entry_only`.
  needs_real_caller = 1U << 1,
  /// As `setjmp` does. The later returns are no calls of their own.
  returns_twice = 1U << 2,
  /// AArch64: the slot is signed with this key, and `frame_top` is the modifier.
  signed_with_key_a = 1U << 3,
  signed_with_key_b = 1U << 4,
  /// Nothing is recorded. Only of use with `needs_real_caller`.
  hidden = 1U << 5,
  /// The function saves registers that the ABI lets it change, as with clang's `preserve_most`.
  preserves_scratch_registers = 1U << 6,
  /// The first argument is a return address, and the function is to get the real one. Implies `hidden`.
  takes_return_address = 1U << 7,
};

/// A function that follows frame pointers to its callers' return addresses has two bytes in its flags: how
/// many of those it reads, and the frame pointer's register.
inline constexpr int callers_read_shift = 8;
inline constexpr int frame_register_shift = 16;
inline constexpr uint32_t most_callers_read = 0xff;
constexpr uint32_t frame_register(uint32_t flags) { return flags >> frame_register_shift & 0x7f; }
/// gcc's ARM code points the frame pointer at the record's second word.
inline constexpr uint32_t frame_points_to_return = 0x80U << frame_register_shift;
constexpr uint32_t callers_read(uint32_t flags) { return flags >> callers_read_shift & most_callers_read; }
/// A site with any of these needs the runtime's C++ at each call, whether or not that is recorded.
inline constexpr uint32_t reader_flags = most_callers_read << callers_read_shift | takes_return_address;

/// x86-64: the flags from this bit up can hold a number N. The base register's value is then in the Nth word
/// below the one that rbp points to.
inline constexpr int spilled_base_shift = 24;

struct Recipe {
  /// The word that the function returns through.
  Location return_slot;
  /// The stack pointer that the function was entered with, and returns with. Where that isn't known: the
  /// closest address below it that is.
  Location frame_top;
  uint32_t flags = entry_only;

  bool operator==(const Recipe&) const = default;
};

} // namespace tracer::abi
