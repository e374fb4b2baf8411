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

bool follows_call_instruction(uint64_t address, const Registers& registers, const ProcessMemory& memory) {
  const uint32_t code = memory.read<uint32_t>(address - 4).value_or(0);
  if (registers.machine == Machine::x86_64) return code >> 16 == 0x050f;
  if (registers.is_thumb()) return code >> 16 == 0xdf00;
  return code == (registers.machine == Machine::arm ? 0xef000000 : 0xd4000001);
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
  return follows_call_instruction(registers.as_resumed().pc() + registers.call_instruction_size(), registers,
                                  memory);
}

bool has_just_made_call(const Registers& registers, const ProcessMemory& memory) {
  if (registers.machine == Machine::x86_64) return static_cast<int64_t>(registers.last_call()) >= 0;
  return follows_call_instruction(registers.pc(), registers, memory) &&
         !has_returned_from_handler(registers, memory);
}

bool is_about_to_handle_signal(const StoppedThread& thread) {
  const ProcessStatus status(thread.tid);
  const uint64_t coming = thread.stop.signal ? uint64_t{1} << (thread.stop.signal - 1) : 0;
  const uint64_t pending = (status.bits("SigPnd") | status.bits("ShdPnd")) & ~status.bits("SigBlk");
  return (coming | pending) & status.bits("SigCgt");
}

void hide_interruption(StoppedThread& thread, const ProcessMemory& memory,
                       const std::optional<SleepingCall>& before) {
  Registers& registers = thread.registers;
  const RegisterLayout& layout = registers.layout();
  // `close` has done its work by then.
  if (registers.call_result() != -EINTR || thread.stop.kind == ThreadStop::Kind::job_control ||
      registers.last_call() == system_call::close.number(registers.machine) ||
      !has_just_made_call(registers, memory))
    return;
  const Registers interrupted = registers;
  if (registers.machine == Machine::x86_64) {
    registers.words[layout.call_result] = static_cast<uint64_t>(x86_64::restart_unless_handled);
  } else {
    const std::optional<uint64_t> argument = first_argument(thread, memory, before);
    if (!argument) return;
    registers.words[layout.pc] -= registers.call_instruction_size();
    registers.words[layout.call_result] = *argument;
  }
  thread.interrupted = interrupted;
  registers.give_to(thread.tid);
}

void show_interruption_if_signalled(StoppedThread& thread) {
  // On x86-64 the kernel sees to that.
  if (thread.interrupted && thread.registers.machine != Machine::x86_64 && is_about_to_handle_signal(thread))
    thread.interrupted->give_to(thread.tid);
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
