#include "recorder/inject/interruptions.h"

#include "recorder/inject/system_calls.h"
#include "recorder/system/procfs.h"

#include <algorithm>
#include <cerrno>

namespace tracer::recorder {
namespace {

using binary::Machine;

/// The most that a signal's frame takes, with SVE's or AMX's registers.
constexpr uint64_t largest_signal_frame = 16 << 10;

/// Goes by what `struct sigcontext` has around that.
bool is_pc_of_signal_frame(Machine machine, std::string_view stack, size_t at) {
  constexpr uint64_t user_code_segment = 0x33;
  constexpr uint64_t user_mode = 0x10;
  constexpr uint64_t fpsimd_magic = 0x46508001;
  const auto field = [&](int offset, uint32_t size) { return word_at(stack, at + offset, size); };
  switch (machine) {
  case Machine::x86_64: return field(16, 2) == user_code_segment && field(40, 8) == field(128, 8);
  case Machine::arm: return (field(4, 4) & 0x9f) == user_mode && field(-64, 4) == field(12, 4);
  case Machine::aarch64: return field(24, 4) == fpsimd_magic;
  case Machine::other: break;
  }
  return false;
}

/// The size of the instruction for a system call that ends at `end`, or zero if there is none.
uint32_t call_instruction_before(uint64_t end, const Registers& registers, const ProcessMemory& memory) {
  const uint32_t code = memory.read<uint32_t>(end - 4).value_or(0);
  if (registers.machine == Machine::x86_64) return code >> 16 == 0x050f ? 2 : 0;
  if (registers.is_thumb()) return code >> 16 == 0xdf00 ? 2 : 0;
  return code == (registers.machine == Machine::arm ? 0xef000000 : 0xd4000001) ? 4 : 0;
}

/// Then the failure is a real one, and the kernel's last call was `sigreturn`. A frame that an earlier signal
/// has left passes for that too, but it shows that the program is used to such failures in this very place.
bool has_returned_from_handler(const Registers& registers, const ProcessMemory& memory) {
  // The stack may not reach that far.
  for (uint64_t depth = largest_signal_frame; depth >= 512; depth /= 2) {
    const std::string below = memory.read_some(registers.sp() - depth, static_cast<size_t>(depth));
    if (below.size() == depth)
      return std::ranges::any_of(find_signal_frames(registers.machine, below), [&](const SignalFrame& frame) {
        return frame.pc == registers.pc() && frame.sp == registers.sp();
      });
  }
  return false;
}

} // namespace

bool is_at_system_call(const Registers& registers, const ProcessMemory& memory) {
  const uint32_t size = registers.machine == Machine::x86_64 || registers.is_thumb() ? 2 : 4;
  return call_instruction_before(registers.as_resumed().pc() + size, registers, memory) != 0;
}

void hide_interruption(StoppedThread& thread, const ProcessMemory& memory,
                       const std::optional<SleepingCall>& before) {
  Registers& registers = thread.registers;
  const RegisterLayout& layout = registers.layout();
  const bool is_x86 = registers.machine == Machine::x86_64;
  const uint64_t number = registers.words[is_x86 ? x86_64::original_rax : layout.call_number];
  // `close` has done its work by then.
  if (registers.call_result() != -EINTR || thread.stop.kind == ThreadStop::Kind::job_control ||
      static_cast<int64_t>(number) < 0 || number == system_call::close.number(registers.machine))
    return;
  const Registers interrupted = registers;
  if (is_x86) {
    registers.words[layout.call_result] = static_cast<uint64_t>(x86_64::restart_unless_handled);
  } else {
    const uint32_t size = call_instruction_before(registers.pc(), registers, memory);
    const auto argument = size && !has_returned_from_handler(registers, memory)
                              ? first_argument(thread, memory, before)
                              : std::nullopt;
    if (!argument) return;
    registers.words[layout.pc] -= size;
    registers.words[layout.call_result] = *argument;
  }
  thread.interrupted = interrupted;
  registers.give_to(thread.tid);
}

void show_interruption_if_signalled(StoppedThread& thread) {
  // On x86-64 the kernel sees to that.
  if (!thread.interrupted || thread.registers.machine == Machine::x86_64) return;
  const ProcessStatus status(thread.tid);
  const uint64_t coming = thread.stop.signal ? uint64_t{1} << (thread.stop.signal - 1) : 0;
  const uint64_t pending = (status.bits("SigPnd") | status.bits("ShdPnd")) & ~status.bits("SigBlk");
  if ((coming | pending) & status.bits("SigCgt")) thread.interrupted->give_to(thread.tid);
}

std::vector<SignalFrame> find_signal_frames(Machine machine, std::string_view stack) {
  const uint32_t word_size = binary::word_size_of(machine);
  const int32_t mask_above_pc = machine == Machine::aarch64 ? -400 : machine == Machine::arm ? 12 : 128;
  std::vector<SignalFrame> frames;
  for (size_t at = 0; at < stack.size(); at += word_size)
    if (is_pc_of_signal_frame(machine, stack, at))
      frames.push_back({word_at(stack, at, word_size), word_at(stack, at - 8, word_size),
                        word_at(stack, at + mask_above_pc, sizeof(uint64_t))});
  return frames;
}

} // namespace tracer::recorder
