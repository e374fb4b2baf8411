#include "recorder/inject/seccomp.h"

#include "recorder/inject/process_memory.h"
#include "recorder/inject/system_calls.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace tracer::recorder {
namespace {

using binary::Machine;

struct NeededCall {
  SystemCall call;
  bool may_fail = false;
  std::array<uint64_t, 3> arguments = {}; ///< Those that filters commonly look at.
};

// As in docs/guarantees.md.
constexpr NeededCall needed_calls[] = {
    {system_call::mmap, false, {0, 0, PROT_READ | PROT_WRITE}},
    {system_call::mprotect, false, {0, 0, PROT_READ | PROT_WRITE | PROT_EXEC}},
    {system_call::clone, false, {agent_clone_flags}},
    {system_call::mremap},
    {system_call::munmap},
    {system_call::close},
    {system_call::munlock, true},
    {{"futex", 202, 240, 98}},
    {{"rt_sigprocmask", 14, 175, 135}},
    {{"getpid", 39, 20, 172}},
    {{"gettid", 186, 224, 178}},
    {{"exit", 60, 1, 93}},
    {{"cacheflush", SystemCall::absent, 0xf0002, SystemCall::absent}},
    {{"clock_gettime", 228, 263, 113}},
    {{"arch_prctl", 158, SystemCall::absent, SystemCall::absent}, true},
    {{"getppid", 110, 64, 173}, true},
    {{"madvise", 28, 220, 233}, true},
    {{"prctl", 157, 172, 167}, true},
    {{"kill", 62, 37, 129}, true},
    {{"tgkill", 234, 268, 131}, true},
    {{"flock", 73, 143, 32}, true},
    {{"readlinkat", 267, 332, 78}, true},
    {{"openat", 257, 322, 56}, true},
    {{"socket", 41, 281, 198}, true, {AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC}},
    {{"bind", 49, 282, 200}, true},
    {{"connect", 42, 283, 203}, true},
    {{"setsockopt", 54, 294, 208}, true},
    {system_call::sendto, true},
    {{"recvmsg", 47, 297, 212}, true},
};

/// Knows the instructions that filters are made of in practice, and takes any other for a kill.
uint32_t run_filter(const std::vector<sock_filter>& filter, const seccomp_data& call) {
  uint32_t value = 0;
  for (size_t at = 0; at < filter.size(); at++) {
    const sock_filter& step = filter[at];
    switch (step.code) {
    case BPF_LD | BPF_W | BPF_ABS:
      value = static_cast<uint32_t>(word_at({reinterpret_cast<const char*>(&call), sizeof call}, step.k, 4));
      break;
    case BPF_ALU | BPF_AND: value &= step.k; break;
    case BPF_JMP | BPF_JA: at += step.k; break;
    case BPF_JMP | BPF_JEQ: at += value == step.k ? step.jt : step.jf; break;
    case BPF_JMP | BPF_JGT: at += value > step.k ? step.jt : step.jf; break;
    case BPF_JMP | BPF_JGE: at += value >= step.k ? step.jt : step.jf; break;
    case BPF_JMP | BPF_JSET: at += value & step.k ? step.jt : step.jf; break;
    case BPF_RET: return step.k;
    default: return SECCOMP_RET_KILL;
    }
  }
  return SECCOMP_RET_KILL;
}

} // namespace

std::optional<SeccompFilters> read_seccomp_filters(uint32_t tid) {
  SeccompFilters filters;
  for (;;) {
    std::vector<sock_filter> filter(BPF_MAXINSNS);
    const long size = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filters.size(), filter.data());
    if (size < 0) return errno == ENOENT ? std::optional(filters) : std::nullopt;
    filter.resize(static_cast<size_t>(size));
    filters.push_back(std::move(filter));
  }
}

std::string_view find_forbidden_call(const SeccompFilters& filters, Machine machine) {
  const uint32_t architecture = binary::describe(machine).elf_machine | __AUDIT_ARCH_LE |
                                (binary::word_size_of(machine) == 8 ? __AUDIT_ARCH_64BIT : 0);
  for (const auto& [call, may_fail, arguments] : needed_calls)
    for (const std::vector<sock_filter>& filter : filters) {
      if (call.number(machine) == SystemCall::absent) break;
      const seccomp_data data{static_cast<int>(call.number(machine)),
                              architecture,
                              0,
                              {arguments[0], arguments[1], arguments[2]}};
      const uint32_t action = run_filter(filter, data) & SECCOMP_RET_ACTION_FULL;
      if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
          !(may_fail && action == SECCOMP_RET_ERRNO))
        return call.name;
    }
  return {};
}

} // namespace tracer::recorder
