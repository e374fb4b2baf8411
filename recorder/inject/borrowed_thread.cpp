#include "recorder/inject/borrowed_thread.h"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace tracer::recorder {
namespace {

using binary::Machine;
using namespace std::chrono_literals;

/// The kernel would abort such a sequence when the thread goes on, but only if it goes on there.
bool is_in_restartable_sequence(const StoppedThread& thread, const ProcessMemory& memory) {
  constexpr int get_rseq_configuration = 0x420f;
  struct Sequence {
    uint64_t version_and_flags;
    uint64_t start;
    uint64_t size;
  };
  uint64_t configuration[3] = {};
  ptrace(static_cast<__ptrace_request>(get_rseq_configuration), thread.tid, sizeof configuration,
         configuration);
  const uint64_t current = configuration[0] ? memory.read<uint64_t>(configuration[0] + 8).value_or(0) : 0;
  const auto sequence = current ? memory.read<Sequence>(current) : std::nullopt;
  return sequence && thread.registers.pc() - sequence->start < sequence->size;
}

/// The part of a module's last page of code that is past its segment's end.
binary::AddressRange unused_end_of(const Mapping& code, const std::vector<Mapping>& mappings,
                                   const ProcessMemory& memory) {
  const auto first = std::ranges::find_if(mappings, [&](const Mapping& mapping) {
    return mapping.file_offset == 0 && mapping.inode == code.inode && mapping.path == code.path;
  });
  if (!code.is_executable || code.path.empty() || first == mappings.end()) return {};
  const uint64_t end_in_file = code.file_offset + code.addresses.size();
  for (const LoadSegment& segment : read_load_segments(memory.read_some(first->addresses.begin, 4096)))
    if (const uint64_t unused = end_in_file - (segment.file_offset + segment.file_size);
        segment.protection == (PROT_READ | PROT_EXEC) && unused < static_cast<uint64_t>(getpagesize()))
      return {code.addresses.end - unused, code.addresses.end};
  return {};
}

/// As near to the thread as can be, for AArch64's branch.
uint64_t find_place(std::string_view bootstrap, uint64_t pc, const std::vector<Mapping>& mappings,
                    const ProcessMemory& memory) {
  std::vector<Mapping> code;
  std::ranges::copy_if(mappings, std::back_inserter(code), &Mapping::is_executable);
  std::ranges::sort(code, {}, [&](const Mapping& mapping) {
    return std::max(mapping.addresses.end, pc) - std::min(mapping.addresses.end, pc);
  });
  // An injector that was killed has left its copy, which a thread may yet be in.
  const std::string_view start = bootstrap.substr(0, 16);
  const uint64_t size = (bootstrap.size() + 15) / 16 * 16;
  uint64_t used_before = 0;
  for (const Mapping& mapping : code) {
    const binary::AddressRange unused = unused_end_of(mapping, mappings, memory);
    for (uint64_t end = unused.end; end - unused.begin >= size; end -= size) {
      if (memory.read_some(end - size, start.size()) != start) return end - size;
      used_before = end - size;
    }
  }
  if (!used_before) fail("none of its pages of code has {} bytes to spare", size);
  return used_before;
}

/// Those that the bootstrap loads at its end, in that order.
std::span<const uint8_t> changed_registers(Machine machine) {
  static constexpr uint8_t x86_64[] = {10, 14, 13, 12, 7, 9, 8, 11, 6};
  static constexpr uint8_t arm[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  return machine == Machine::x86_64 ? x86_64 : arm;
}

} // namespace

bool BorrowedThread::can_borrow(const StoppedThread& thread, const ProcessMemory& memory) {
  return thread.stop.kind == ThreadStop::Kind::interrupt && thread.registers.can_be_jumped_to() &&
         !is_in_restartable_sequence(thread, memory);
}

BorrowedThread::BorrowedThread(StoppedThread& thread, const ProcessMemory& memory,
                               const std::vector<Mapping>& mappings, const RuntimeFile& runtime)
    : thread_(thread), memory_(memory), runtime_(runtime) {
  place_ = find_place(bootstrap_for(0), thread.registers.pc(), mappings, memory);
  const std::string bootstrap = bootstrap_for(0);
  replaced_ = memory.read_some(place_, bootstrap.size());
  memory.write(place_, bootstrap);
}

/// The kernel restarts a system call, or lets a signal end it, only from the kind of stop that it was in.
BorrowedThread::~BorrowedThread() {
  if (has_moved_) {
    ptrace(PTRACE_INTERRUPT, thread_.tid, nullptr, nullptr);
    if (!run_until(ThreadStop::Kind::interrupt)) return;
    set_mask(mask_);
    thread_.registers.give_to(thread_.tid);
  }
  memory_.try_write(place_, replaced_);
}

std::string BorrowedThread::bootstrap_for(uint64_t thread_entry) const {
  const Registers resumed = thread_.registers.as_resumed();
  const uint32_t word_size = resumed.word_size();
  std::string bytes(runtime_.bootstrap());
  if (resumed.machine == Machine::aarch64) {
    constexpr uint64_t reach = 1 << 27;
    const size_t branch = bytes.size() - 12;
    const uint64_t distance = resumed.pc() - (place_ + branch);
    const auto instruction = static_cast<uint32_t>(0x14000000 | distance % (2 * reach) >> 2);
    if (distance + reach < 2 * reach) std::memcpy(&bytes[branch], &instruction, sizeof instruction);
  }
  append_word(bytes, mask_, sizeof mask_);
  append_word(bytes, thread_entry, word_size);
  append_word(bytes, resumed.words[resumed.layout().flags], word_size);
  for (const uint8_t place : changed_registers(resumed.machine))
    append_word(bytes, resumed.words[place], word_size);
  append_word(bytes, resumed.pc() | resumed.is_thumb(), word_size);
  return bytes;
}

void BorrowedThread::set_mask(uint64_t mask) const {
  ptrace(PTRACE_SETSIGMASK, thread_.tid, sizeof mask, &mask);
}

/// With all signals blocked, only SIGSTOP can come in between. Returns false if the thread has been killed.
bool BorrowedThread::run_until(ThreadStop::Kind kind) {
  using Kind = ThreadStop::Kind;
  for (int signal = 0;;) {
    ptrace(PTRACE_SYSCALL, thread_.tid, nullptr, signal);
    std::optional<ThreadStop> stop;
    while (!stop) stop = await_stop(thread_.tid, 1s);
    if (stop->kind == kind || (kind == Kind::interrupt && stop->kind == Kind::job_control)) return true;
    if (stop->kind == Kind::gone) return false;
    signal = stop->signal;
  }
}

int64_t BorrowedThread::run(uint64_t code, const SystemCall& call,
                            std::initializer_list<uint64_t> arguments) {
  Registers registers = thread_.registers;
  const RegisterLayout& layout = registers.layout();
  registers.jump_to(code);
  registers.words[layout.call_number] = call.number(registers.machine);
  for (size_t i = 0; i < arguments.size(); i++)
    registers.words[layout.call_arguments[i]] = std::data(arguments)[i];
  registers.give_to(thread_.tid);
  // Only now, since the thread would put the mask back by itself.
  if (!std::exchange(has_moved_, true)) set_mask(UINT64_MAX);
  const bool has_entered = run_until(ThreadStop::Kind::system_call);
  const auto after =
      has_entered && run_until(ThreadStop::Kind::system_call) ? Registers::of(thread_.tid) : std::nullopt;
  if (!after) throw ProgramHasGone();
  return after->call_result();
}

int64_t BorrowedThread::try_call(const SystemCall& call, std::initializer_list<uint64_t> arguments) {
  return run(place_ + runtime_.plain_call_in_bootstrap(), call, arguments);
}

uint64_t BorrowedThread::call(const SystemCall& call, std::initializer_list<uint64_t> arguments) {
  const int64_t result = try_call(call, arguments);
  if (result >= 0) return static_cast<uint64_t>(result);
  fail("its {} fails: {}. Its limits, its seccomp filter or a security module leave the runtime no room",
       call.name, errno_text(static_cast<int>(-result)));
}

void BorrowedThread::start_thread(uint64_t entry, uint64_t sp, uint64_t thread_pointer,
                                  const std::function<bool()>& has_started) {
  memory_.write(place_, bootstrap_for(entry));
  // The machines differ in whether the thread pointer comes fourth or fifth. The other is unused.
  const int64_t result =
      run(place_, system_call::clone, {agent_clone_flags, sp, 0, thread_pointer, thread_pointer});
  if (result < 0)
    fail("it can't start a thread: {}. Raise its limit on tasks", errno_text(static_cast<int>(-result)));
  const auto end = std::chrono::steady_clock::now() + 1s;
  while (!has_started() && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(50us);
  if (!has_started()) replaced_.clear();
}

} // namespace tracer::recorder
