// What the runtime reads besides calls and their values: for `read=`, -W and -E. Each goes into the ring as
// the data of a `Notice::reading`:
//
//    | ReadingHeader | 8 bytes for each value that is present | the label, for a variable or a probe |
//
// The recorder makes the labels, and the runtime only copies them. So a reading can be understood after its
// module has gone, and on a board, which has no symbols.
#pragma once

#include <stdint.h>

namespace tracer::abi {

/// What `read=` asks for. The readings at a call's ends have a value for each.
enum Quantity : uint32_t {
  virtual_kb,
  resident_kb,
  shared_kb,
  major_faults,
  minor_faults,
  // The processor's counters, in the order of perf's generic events.
  cycles,
  instructions,
  cache_references,
  cache_misses,
  branches,
  branch_misses,
  quantity_count,
};

/// A bit for each from `first` to `last`.
constexpr uint32_t quantities(uint32_t first, uint32_t last) { return (2U << last) - (1U << first); }

inline constexpr uint32_t memory_quantities = quantities(virtual_kb, shared_kb);
inline constexpr uint32_t fault_quantities = quantities(major_faults, minor_faults);
inline constexpr uint32_t counter_quantities = quantities(cycles, branch_misses);

enum class ReadingKind : uint32_t {
  at_entry, ///< Right after the entry.
  at_exit,  ///< Right before the exit, and with its sp.
  cpu,
  variable,
  probe,
};

struct ReadingHeader {
  ReadingKind kind;
  uint32_t present; ///< A bit for each value that could be read.
};

inline constexpr uint32_t max_reading_values = 12;
inline constexpr uint32_t max_watched_variables = 32;

struct Label {
  uint8_t size;
  uint8_t bytes[159];
};

/// In the `Session`.
struct Readings {
  uint32_t wanted; ///< A bit for each `Quantity` that any function has.
  uint32_t watches_cpu;
  uint32_t watches;           ///< The CPU, or any variable.
  uint32_t shows_page_faults; ///< With -k. The first touch of each of a ring's pages would be among them.

  uint32_t errors[quantity_count]; ///< An errno for each that couldn't be read.
  uint32_t has_shared_counters;    ///< Some counter wasn't on the processor all the time.
};

/// One argument of an SDT probe. Registers have their DWARF numbers.
struct Operand {
  enum Kind : uint8_t {
    unknown,
    sum,       ///< base + (index << shift) + offset
    memory,    ///< The `size` bytes at that sum.
    high_byte, ///< Of the base's low 16 bits, as x86's %ah.
    pair,      ///< Of 32-bit registers: the base, and the index above it.
  };
  static constexpr uint8_t no_register = UINT8_MAX;

  Kind kind = unknown;
  uint8_t size = 0;
  uint8_t base = no_register;
  uint8_t index = no_register;
  uint32_t shift = 0;
  uint64_t offset = 0;
};

/// Lies in the area that has the probe's thunk.
struct Probe {
  uint32_t operand_count = 0;
  /// The thunk changes these registers, and has put them in the two words below the probe's sp.
  uint8_t saved[2] = {Operand::no_register, Operand::no_register};
  bool is_jump =
      false; ///< It is no SDT probe, but the end of a jump out of calls: see arch/common/stack_jumps.h.
  alignas(8) Operand operands[max_reading_values] = {};
  Label label = {};
};

static_assert(sizeof(Operand) == 16 && sizeof(Probe) == 360 && quantity_count <= max_reading_values);

} // namespace tracer::abi
