// Sends `syscall` to a stand-in, for each system call whose function in the C library has one.
#include "libmcount/preload/syscall.h"

#include "libmcount/clones.h"
#include "libmcount/preload/seccomp.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/session.h"

namespace tracer::runtime {

Syscall* real_syscall() {
  static void* known;
  return find_next_once<Syscall>(known, "syscall");
}

TRACER_EXPORT int getppid() noexcept {
  static void* known;
  return static_cast<int>(parent_if_untraced(find_next_once<int()>(known, "getppid")()));
}

static long bare_getppid(long number) { return static_cast<int>(parent_if_untraced(real_syscall()(number))); }

/// Called by arch/ISA/runtime/syscall.S. Returns where to jump.
extern "C" uintptr_t tracer_forward_syscall(long number, uintptr_t first, uintptr_t second) {
  switch (number) {
  case SYS_clone:
    expect_clone(first, second, address_of(__builtin_dwarf_cfa()));
    return address_of(real_syscall());
  case SYS_execve: return address_of(bare_execve);
  case SYS_execveat: return address_of(bare_execveat);
  case SYS_getppid: return address_of(bare_getppid);
  case SYS_mlockall: return address_of(bare_mlockall);
  case SYS_prctl: return address_of(bare_prctl);
  case SYS_seccomp: expect_seccomp_filter(); return address_of(real_syscall());
  case SYS_wait4: return address_of(bare_wait4);
  case SYS_waitid: return address_of(bare_waitid);
  case map_system_call:
  case SYS_brk:
  case SYS_madvise:
  case SYS_mprotect:
  case SYS_mremap:
  case SYS_munmap:
  case SYS_pkey_mprotect:
  case SYS_shmat:
  case SYS_shmdt: return address_of(bare_mapping_call);
  default: return address_of(real_syscall());
  }
}

} // namespace tracer::runtime
