#include "recorder/inject/registers.h"

#include "recorder/inject/process_memory.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <numeric>

namespace tracer::recorder {
namespace {

using binary::Machine;

constexpr uint8_t x86_64_by_dwarf_number[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0};
constexpr auto in_order = [] {
  std::array<uint8_t, 32> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

constexpr RegisterLayout x86_64_layout{.count = 27,
                                       .pc = 16,
                                       .sp = 19,
                                       .flags = 18,
                                       .call_number = 10,
                                       .call_result = 10,
                                       .call_arguments = {14, 13, 12, 7, 9, 8},
                                       .by_dwarf_number = x86_64_by_dwarf_number};
constexpr RegisterLayout arm_layout{.count = 18,
                                    .pc = 15,
                                    .sp = 13,
                                    .flags = 16,
                                    .call_number = 7,
                                    .call_result = 0,
                                    .call_arguments = {0, 1, 2, 3, 4, 5},
                                    .by_dwarf_number = std::span(in_order).first(16)};
constexpr RegisterLayout aarch64_layout{.count = 34,
                                        .pc = 32,
                                        .sp = 31,
                                        .flags = 33,
                                        .call_number = 8,
                                        .call_result = 0,
                                        .call_arguments = {0, 1, 2, 3, 4, 5},
                                        .by_dwarf_number = in_order};

constexpr uint64_t thumb_state = 1 << 5;
constexpr uint64_t it_state = 0x0600fc00;
constexpr uint64_t branch_type = 3 << 10;

} // namespace

const RegisterLayout& layout_of(Machine machine) {
  switch (machine) {
  case Machine::arm: return arm_layout;
  case Machine::aarch64: return aarch64_layout;
  case Machine::x86_64:
  case Machine::other: break;
  }
  return x86_64_layout;
}

/// Their size tells the machine.
std::optional<Registers> Registers::of(uint32_t tid) {
  Registers registers;
  char bytes[sizeof words];
  iovec set{bytes, sizeof bytes};
  if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) != 0) return std::nullopt;
  for (const Machine machine : binary::all_machines)
    if (set.iov_len == size_t{layout_of(machine).count} * binary::word_size_of(machine))
      registers.machine = machine;
  for (size_t i = 0; i < registers.layout().count; i++)
    registers.words[i] = word_at({bytes, set.iov_len}, i * registers.word_size(), registers.word_size());
  return registers;
}

bool Registers::give_to(uint32_t tid) const {
  std::string bytes;
  for (size_t i = 0; i < layout().count; i++) append_word(bytes, words[i], word_size());
  iovec set{bytes.data(), bytes.size()};
  return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set) == 0;
}

uint64_t Registers::last_call() const {
  return words[machine == Machine::x86_64 ? x86_64::original_rax : layout().call_number];
}

int64_t Registers::call_result() const {
  constexpr uint32_t first_error = -4095U;
  const uint64_t result = words[layout().call_result];
  return word_size() == 4 && result >= first_error ? static_cast<int32_t>(result)
                                                   : static_cast<int64_t>(result);
}

bool Registers::is_thumb() const { return machine == Machine::arm && words[layout().flags] & thumb_state; }

bool Registers::can_be_jumped_to() const {
  return machine != Machine::arm || !(words[layout().flags] & it_state);
}

void Registers::jump_to(uint64_t address) {
  words[layout().pc] = address;
  if (machine == Machine::x86_64) words[x86_64::original_rax] = UINT64_MAX;
  if (machine == Machine::arm) {
    words[layout().pc] &= ~uint64_t{1};
    words[layout().flags] &= ~(thumb_state | it_state);
    if (address & 1) words[layout().flags] |= thumb_state;
  }
  if (machine == Machine::aarch64) words[layout().flags] &= ~branch_type;
}

/// ARM's kernels have done that before they stop a thread.
Registers Registers::as_resumed() const {
  constexpr int64_t restart = -512;
  constexpr int64_t restart_from_block = -516;
  constexpr uint64_t restart_syscall = 219;
  Registers resumed = *this;
  const int64_t result = call_result();
  const bool restarts =
      (result <= restart && result >= x86_64::restart_unless_handled) || result == restart_from_block;
  if (machine != Machine::x86_64 || static_cast<int64_t>(words[x86_64::original_rax]) < 0 || !restarts)
    return resumed;
  resumed.words[layout().call_number] =
      result == restart_from_block ? restart_syscall : words[x86_64::original_rax];
  resumed.jump_to(pc() - 2);
  return resumed;
}

} // namespace tracer::recorder
