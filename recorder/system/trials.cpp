#include "recorder/system/trials.h"

#include "recorder/system/machine_load.h"
#include "recorder/system/procfs.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace tracer::recorder {

bool succeeds_in_child(const std::function<bool()>& attempt) {
  const auto child = static_cast<pid_t>(syscall(SYS_clone, CLONE_FILES, 0L, 0L, 0L, 0L));
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0UL); // It leaves no core file, and nobody gets at our descriptors through it.
    syscall(SYS_exit, !attempt());
  }
  return child > 0 && reap_own_process(child) == 0;
}

uint32_t try_seccomp_filters() {
  const auto copy = [] {
    char byte = 0;
    const iovec range{&byte, 1};
    return syscall(SYS_process_vm_readv, getpid(), &range, 1L, &range, 1L, 0L) == 1;
  };
  if (prctl(PR_GET_SECCOMP) <= 0 || !succeeds_in_child(copy)) return 0;
  return ProcessStatus(getpid()).number("Seccomp_filters").value_or(0);
}

} // namespace tracer::recorder
