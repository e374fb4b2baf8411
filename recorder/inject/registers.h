// The general registers of a stopped thread, on any machine that this one runs.
#pragma once

#include "binary/machine.h"

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace tracer::recorder {

/// Places in the kernel's NT_PRSTATUS, counted in words.
struct RegisterLayout {
  uint8_t count;
  uint8_t pc;
  uint8_t sp;
  uint8_t flags;
  uint8_t call_number; ///< Of a system call, like the next two.
  uint8_t call_result;
  std::array<uint8_t, 6> call_arguments;
  std::span<const uint8_t> by_dwarf_number;
};

const RegisterLayout& layout_of(binary::Machine machine);

struct Registers {
  binary::Machine machine = binary::Machine::other;
  std::array<uint64_t, 34> words{};

  /// Nothing if the thread has been killed.
  static std::optional<Registers> of(uint32_t tid);
  bool give_to(uint32_t tid) const;

  const RegisterLayout& layout() const { return layout_of(machine); }
  uint32_t word_size() const { return binary::word_size_of(machine); }
  uint64_t pc() const { return words[layout().pc]; }
  uint64_t sp() const { return words[layout().sp]; }
  uint64_t argument(size_t index) const { return words[layout().call_arguments[index]]; }
  /// The number of the system call that it has just made, if it has.
  uint64_t last_call() const;
  uint32_t call_instruction_size() const { return machine == binary::Machine::x86_64 || is_thumb() ? 2 : 4; }
  /// A negated errno if it failed.
  int64_t call_result() const;
  bool is_thumb() const;
  /// Whether code could go on from here with no help from the kernel: not so within Thumb's IT block.
  bool can_be_jumped_to() const;

  /// Has the thread go on there, in Thumb mode if that is odd, and forget any system call that it was in.
  void jump_to(uint64_t address);
  /// As they are once the kernel has prepared an interrupted system call to run again.
  Registers as_resumed() const;
};

// Only x86-64 shows a tracer that the thread is in a system call, and what that was.
namespace x86_64 {
inline constexpr size_t original_rax = 15;
/// The kernel's own error for a call that runs again unless a signal handler does.
inline constexpr int64_t restart_unless_handled = -514;
} // namespace x86_64

} // namespace tracer::recorder
