// The machines whose programs can be traced, and the facts that differ between them.
//
// To add one, extend `Machine` and `all_machines`, and build: each switch that must handle it then warns.
// So a switch on a `Machine` never has a default, and a comparison with one machine is only for its quirks.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>

namespace tracer::binary {

/// `other` is any ELF file that tracer can't trace.
enum class Machine : uint8_t { other, x86_64, arm, aarch64 };

inline constexpr Machine all_machines[] = {Machine::x86_64, Machine::arm, Machine::aarch64};

/// No field has a default, so that the compiler warns of one that a description leaves out.
struct MachineDescription {
  std::string_view name;   ///< As the folders under arch/ and qemu's programs are named.
  std::string_view triple; ///< As Debian names its cross compilers and library folders.
  Machine also_runs;       ///< Whose programs its processors run too, or `other`.
  uint32_t word_size;
  uint32_t stack_pointer;  ///< Its DWARF register number.
  uint32_t pushed_by_call; ///< Bytes. Zero where a call leaves the return address in a register.
  uint16_t elf_machine;
  uint32_t jump_slot_relocation;
  uint32_t global_data_relocation;
  bool has_thumb;  ///< Bit 0 of a code address selects a second instruction set.
  bool has_x87;    ///< `long double` has 80 bits.
  bool uses_exidx; ///< Its unwind tables are in .ARM.exidx, and not in .eh_frame.
};

constexpr MachineDescription describe(Machine machine) {
  switch (machine) {
  case Machine::x86_64:
    return {.name = "x86_64",
            .triple = "x86_64-linux-gnu",
            .also_runs = Machine::other,
            .word_size = 8,
            .stack_pointer = 7,
            .pushed_by_call = 8,
            .elf_machine = EM_X86_64,
            .jump_slot_relocation = R_X86_64_JUMP_SLOT,
            .global_data_relocation = R_X86_64_GLOB_DAT,
            .has_thumb = false,
            .has_x87 = true,
            .uses_exidx = false};
  case Machine::arm:
    return {.name = "arm",
            .triple = "arm-linux-gnueabihf",
            .also_runs = Machine::other,
            .word_size = 4,
            .stack_pointer = 13,
            .pushed_by_call = 0,
            .elf_machine = EM_ARM,
            .jump_slot_relocation = R_ARM_JUMP_SLOT,
            .global_data_relocation = R_ARM_GLOB_DAT,
            .has_thumb = true,
            .has_x87 = false,
            .uses_exidx = true};
  case Machine::aarch64:
    return {.name = "aarch64",
            .triple = "aarch64-linux-gnu",
            .also_runs = Machine::arm,
            .word_size = 8,
            .stack_pointer = 31,
            .pushed_by_call = 0,
            .elf_machine = EM_AARCH64,
            .jump_slot_relocation = R_AARCH64_JUMP_SLOT,
            .global_data_relocation = R_AARCH64_GLOB_DAT,
            .has_thumb = false,
            .has_x87 = false,
            .uses_exidx = false};
  case Machine::other: break;
  }
  MachineDescription unknown{};
  unknown.name = "unknown";
  return unknown;
}

constexpr std::string_view machine_name(Machine machine) { return describe(machine).name; }
constexpr uint32_t word_size_of(Machine machine) { return describe(machine).word_size; }

} // namespace tracer::binary
