#include "recorder/system/running_process.h"

#include "recorder/system/procfs.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <unistd.h>

#include <filesystem>

namespace tracer::recorder {

RunningProcess find_process(uint32_t tid) {
  RunningProcess process;
  process.pid = ProcessStatus(tid).number("Tgid").value_or(0);
  if (!process.pid || is_zombie(process.pid))
    fail("there is no process {}. `pidof NAME` gives a program's", tid);
  if (process.pid == static_cast<uint32_t>(getpid())) fail("process {} is this very tracer", tid);
  const std::string folder = fmt::format("/proc/{}", live_thread_of(process.pid));
  process.program_file = folder + "/exe";
  if (!try_open_file(folder + "/mem", O_RDONLY) || !try_open_file(process.program_file, O_RDONLY))
    fail("process {} can't be attached to: {}", process.pid, explain_refusal(process.pid, errno));
  std::error_code ignored;
  process.path = std::filesystem::read_symlink(process.program_file, ignored);
  if (constexpr std::string_view deleted = " (deleted)";
      process.path.ends_with(deleted) && !is_regular_file(process.path))
    process.path.resize(process.path.size() - deleted.size());

  // A server may have written over it, and padded it.
  std::string line = try_read_file(folder + "/cmdline").value_or("");
  line.resize(line.find_last_not_of('\0') + 1);
  for (const std::string_view word : split(line.empty() ? process.path : line, '\0'))
    process.words.emplace_back(word);
  return process;
}

std::string explain_refusal(uint32_t tid, int error) {
  const ProcessStatus theirs(tid);
  const ProcessStatus ours(getpid());
  if (const uint32_t tracer = theirs.number("TracerPid").value_or(0))
    return fmt::format("process {} is tracing or debugging it. Detach that first", tracer);
  const std::string scope = try_read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0");
  if (scope.starts_with('3')) return "kernel.yama.ptrace_scope is 3, which forbids that until the next boot";
  const bool is_capable = ours.bits("CapEff") >> CAP_SYS_PTRACE & 1;
  const std::string_view cure =
      geteuid() == 0 ? "Give tracer CAP_SYS_PTRACE, as `docker run --cap-add SYS_PTRACE` does" : "Use sudo";
  if (!is_capable && (theirs.text("Uid") != ours.text("Uid") || theirs.text("Gid") != ours.text("Gid")))
    return fmt::format("it runs as another user or group. {}", cure);
  if (!is_capable && !scope.starts_with('0'))
    return fmt::format("Yama forbids that, as kernel.yama.ptrace_scope is {}. {}, or allow it with `sysctl "
                       "kernel.yama.ptrace_scope=0`",
                       scope.front(), cure);
  if (ours.number("Seccomp") == uint32_t{SECCOMP_MODE_FILTER})
    return "tracer's own seccomp filter refuses ptrace. Allow that in the container's profile, as `docker "
           "run "
           "--cap-add SYS_PTRACE` does";
  if (!is_capable)
    return fmt::format("it has capabilities that tracer lacks, or has made itself undumpable. {}", cure);
  return fmt::format(
      "the kernel refuses: {}. It may be a kernel thread, or SELinux or AppArmor may forbid it",
      errno_text(error));
}

} // namespace tracer::recorder
