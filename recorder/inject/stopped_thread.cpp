#include "recorder/inject/stopped_thread.h"

#include "recorder/system/procfs.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace tracer::recorder {

std::optional<ThreadStop> find_stop(uint32_t tid) {
  using Kind = ThreadStop::Kind;
  siginfo_t change = {};
  if (waitid(P_PID, tid, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return ThreadStop{};
  if (change.si_pid == 0) return std::nullopt;
  if (change.si_code != CLD_TRAPPED) {
    // Its parent, or a thread that is calling exec, waits for us to take it. Our own child's end is for
    // later.
    if (ProcessStatus(tid).number("PPid") != static_cast<uint32_t>(getpid()))
      waitid(P_PID, tid, &change, WEXITED | WNOHANG | __WALL);
    return ThreadStop{};
  }
  const int signal = change.si_status & 0xff;
  switch (change.si_status >> 8) {
  case PTRACE_EVENT_STOP: return ThreadStop{signal == SIGTRAP ? Kind::interrupt : Kind::job_control};
  case PTRACE_EVENT_EXEC: return ThreadStop{Kind::exec};
  case PTRACE_EVENT_VFORK: return ThreadStop{Kind::vfork};
  default:
    return signal == (SIGTRAP | 0x80) ? ThreadStop{Kind::system_call} : ThreadStop{Kind::signal, signal};
  }
}

/// Most stops come within microseconds, and it keeps the process waiting to sleep past them.
std::optional<ThreadStop> await_stop(uint32_t tid, std::chrono::milliseconds patience) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  const auto end = std::chrono::steady_clock::now() + patience;
  for (;;) {
    const std::optional<ThreadStop> stop = find_stop(tid);
    if (stop || std::chrono::steady_clock::now() >= end) return stop;
    const timespec moment{0, 200'000};
    sigtimedwait(&child, nullptr, &moment);
  }
}

uint64_t StoppedThread::signal_mask() const {
  uint64_t mask = 0;
  ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask);
  return mask;
}

} // namespace tracer::recorder
