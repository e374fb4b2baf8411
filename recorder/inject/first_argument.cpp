#include "recorder/inject/first_argument.h"

#include "recorder/system/procfs.h"
#include "recorder/system/program.h"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cstdlib>

namespace tracer::recorder {
namespace {

std::optional<SleepingCall> read_call(uint32_t tid) {
  std::string text = try_read_file(fmt::format("/proc/{}/syscall", tid)).value_or("");
  if (text.empty() || text[0] < '0' || text[0] > '9') return std::nullopt; // It runs, or is in no call.
  char* rest = text.data();
  const auto next = [&rest] { return std::strtoull(rest, &rest, 0); };
  return SleepingCall{next(), {next(), next(), next(), next(), next(), next()}, next(), next()};
}

uint32_t count_sleeps(uint32_t tid) {
  return ProcessStatus(tid).number("voluntary_ctxt_switches").value_or(0);
}

std::optional<uint64_t> argument_from_kernel(const StoppedThread& thread) {
  const Registers& registers = thread.registers;
  const auto set_call = [&](int number) {
    iovec set{&number, sizeof number};
    ptrace(PTRACE_SETREGSET, thread.tid, NT_ARM_SYSTEM_CALL, &set);
  };
  set_call(static_cast<int>(registers.words[registers.layout().call_number]));
  const std::optional<SleepingCall> call = read_call(thread.tid);
  set_call(-1);
  return call && call->arguments[0] != registers.words[0] ? std::optional(call->arguments[0]) : std::nullopt;
}

/// Looks for `mov x0, xN`, with only moves into the other argument registers between that and the `svc`.
std::optional<uint64_t> argument_from_code(const Registers& registers, const ProcessMemory& memory) {
  constexpr uint32_t first_preserved = 19;
  constexpr uint32_t last_preserved = 28;
  constexpr uint32_t most_moves = 8;
  for (uint32_t back = 2; back < 2 + most_moves; back++) {
    const uint32_t code = memory.read<uint32_t>(registers.pc() - uint64_t{4} * back).value_or(0);
    const uint32_t target = code & 31;
    const uint32_t source = code >> 16 & 31;
    if ((code & 0xffe0ffff) == 0xaa0003e0 && source >= first_preserved && source <= last_preserved)
      return registers.words[source];
    const bool is_move = (code & 0x7fe0ffe0) == 0x2a0003e0 || (code & 0x7f800000) == 0x52800000;
    if (!is_move || target == 0 || target >= first_preserved) break;
  }
  return std::nullopt;
}

/// A thread that has slept again since may be going round its sockets. None does that with epoll descriptors.
std::optional<uint64_t> argument_from_before(const StoppedThread& thread, const SleepingCall& before) {
  constexpr uint64_t epoll_pwait = 22;
  constexpr uint64_t epoll_pwait2 = 441;
  const Registers& registers = thread.registers;
  const bool is_alike =
      before.number == registers.words[registers.layout().call_number] && before.pc == registers.pc() &&
      before.sp == registers.sp() &&
      std::equal(before.arguments.begin() + 1, before.arguments.end(), registers.words.begin() + 1);
  const bool is_epoll = before.number == epoll_pwait || before.number == epoll_pwait2;
  if (!is_alike || (!is_epoll && count_sleeps(thread.tid) > before.sleeps + 1)) return std::nullopt;
  return before.arguments[0];
}

} // namespace

std::optional<SleepingCall> find_sleeping_call(uint32_t tid) {
  if (host_machine() != binary::Machine::aarch64) return std::nullopt;
  const uint32_t sleeps = count_sleeps(tid);
  std::optional<SleepingCall> call = read_call(tid);
  if (call) call->sleeps = sleeps;
  return call;
}

std::optional<uint64_t> first_argument(const StoppedThread& thread, const ProcessMemory& memory,
                                       const std::optional<SleepingCall>& before) {
  constexpr size_t original_r0 = 17;
  if (thread.registers.machine == binary::Machine::x86_64) return thread.registers.argument(0);
  if (thread.registers.machine == binary::Machine::arm) return thread.registers.words[original_r0];
  if (const auto argument = argument_from_kernel(thread)) return argument;
  if (const auto argument = argument_from_code(thread.registers, memory)) return argument;
  return before ? argument_from_before(thread, *before) : std::nullopt;
}

} // namespace tracer::recorder
