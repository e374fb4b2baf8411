#include "recorder/inject/refusals.h"

#include "recorder/inject/seccomp.h"
#include "recorder/system/procfs.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

namespace tracer::recorder {
namespace {

void check_seccomp(const StoppedThread& thread, const ProcessStatus& status, bool force) {
  const uint32_t mode = status.number("Seccomp").value_or(SECCOMP_MODE_DISABLED);
  if (mode == SECCOMP_MODE_DISABLED) return;
  if (mode == SECCOMP_MODE_STRICT) fail("seccomp's strict mode would kill it for the runtime's system calls");
  if (const std::optional<SeccompFilters> filters = read_seccomp_filters(thread.tid)) {
    if (const std::string_view call = find_forbidden_call(*filters, thread.registers.machine); !call.empty())
      fail("its seccomp filter forbids {}, which the runtime needs. Allow the calls that docs/guarantees.md "
           "lists. Under systemd, look at SystemCallFilter and MemoryDenyWriteExecute",
           call);
    return;
  }
  // Then they are most likely those of a container that we are in too.
  const bool has_same_filters =
      status.number("Seccomp_filters").value_or(0) == ProcessStatus(getpid()).number("Seccomp_filters");
  if (!force && !has_same_filters)
    fail("it has a seccomp filter, which might kill it for the runtime's system calls, and only root can "
         "read that. Use sudo, or pass --force if the filter allows the calls that docs/guarantees.md lists");
}

} // namespace

void check_attachable(const StoppedThread& thread, bool force) {
  const ProcessStatus status(thread.tid);
  if (thread.stop.kind == ThreadStop::Kind::job_control)
    fail("it is stopped. Let it go on first, with `kill -CONT {}`", status.text("Tgid"));
  if (status.text("x86_Thread_features").find("shstk") != std::string_view::npos)
    fail("it has a shadow stack, which forbids return stubs. Start it with "
         "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK");
  check_seccomp(thread, status, force);
}

void check_not_frozen(uint32_t pid) {
  constexpr std::string_view unified = "0::";
  const std::string groups = try_read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    if (!line.starts_with(unified)) continue;
    const std::string folder = fmt::format("/sys/fs/cgroup{}", line.substr(unified.size()));
    if (try_read_file(folder + "/cgroup.events").value_or("").find("frozen 1") != std::string::npos)
      fail("its cgroup, {}, is frozen. Thaw that first, as `docker unpause` or `systemctl thaw` does",
           folder);
  }
}

void check_has_own_memory(uint32_t pid) {
  const uint32_t tid = live_thread_of(pid);
  // Kernel threads and zombies are equal too, in having none.
  const auto shares = [&](uint32_t other) {
    return other != pid && syscall(SYS_kcmp, tid, other, KCMP_VM, 0, 0) == 0 && has_memory(other);
  };
  // A child of vfork soon goes its own way.
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (const uint32_t other : numbered_entries("/proc"))
    for (; shares(other); std::this_thread::sleep_for(std::chrono::milliseconds(1)))
      if (std::chrono::steady_clock::now() > end)
        fail("it shares its memory with process {}. Start it with `tracer record`", other);
}

} // namespace tracer::recorder
