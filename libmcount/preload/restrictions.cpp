// Stands in for the calls by which a program restricts itself, where those would also hit the runtime.
#include "libmcount/events.h"
#include "libmcount/lifecycle.h"
#include "libmcount/preload/seccomp.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/preload/syscall.h"
#include "libmcount/session.h"
#include "libmcount/windows.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <linux/prctl.h>
#include <stdarg.h>
#include <sys/resource.h>

namespace tracer::runtime {
namespace {

/// Passes on what is the program's own of one mapping. The kernel may have merged it with one of ours.
template <typename Visit>
void visit_own_part(Range mapping, Visit visit) {
  const Range runtime = own_image();
  if (is_window(mapping.begin)) return;
  if (mapping.begin < runtime.begin)
    visit(Range{mapping.begin, mapping.end < runtime.begin ? mapping.end : runtime.begin});
  if (mapping.end > runtime.end)
    visit(Range{mapping.begin > runtime.end ? mapping.begin : runtime.end, mapping.end});
}

/// False if /proc can't be read. Each of its lines starts with "BEGIN-END ".
template <typename Visit>
bool for_each_program_mapping(Visit visit) {
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (failed(file)) return false;
  uintptr_t bounds[2] = {};
  uint32_t field = 0;
  char text[512];
  for (long size = 0; (size = syscall(SYS_read, file, text, sizeof text)) > 0;)
    for (long i = 0; i < size; i++) {
      if (text[i] == '\n') {
        visit_own_part({bounds[0], bounds[1]}, visit);
        bounds[0] = bounds[1] = field = 0;
      } else if (text[i] == '-' || text[i] == ' ') {
        field++;
      } else if (field < 2) {
        bounds[field] = bounds[field] * 16 + (text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10);
      }
    }
  syscall(SYS_close, file);
  return true;
}

void after_prctl(int option) {
  if (option == PR_SET_NAME && this_thread().writer.ring) append_thread_name();
}

bool is_within_lock_limit(uint64_t size) {
  rlimit64 limit = {};
  return syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit) == 0 && size <= limit.rlim_cur;
}

/// The kernel would weigh all of the address space against the limit, our reserve included, and then fill
/// that. So this locks the program's mappings one by one.
int lock_all(int flags, int (*real)(int)) {
  const int saved_errno = errno;
  const bool locks_current = (flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT;
  // A sanitizer's version does nothing, even with no flags, since its shadow memory is vast.
  const bool is_ignored = real(0) == 0;
  // There the kernel's list has the emulator's addresses.
  const bool is_emulated = session && session->is_emulated;
  errno = saved_errno;
  uint64_t size = 0;
  if (!locks_current || is_ignored || is_emulated ||
      !for_each_program_mapping([&](Range part) { size += part.size(); }))
    return real(flags);
  // Only the kernel knows whether the process may pass the limit.
  if (!is_within_lock_limit(size) && failed(syscall(SYS_mlockall, MCL_CURRENT | MCL_ONFAULT)))
    return real(flags);

  syscall(SYS_munlockall);
  if (flags & MCL_FUTURE && real(flags & ~MCL_CURRENT) != 0) return -1;
  // As in the kernel, it is no failure if some pages can't be filled.
  for_each_program_mapping([&](Range part) {
    syscall(flags & MCL_ONFAULT ? SYS_mlock2 : SYS_mlock, part.begin, part.size(), MLOCK_ONFAULT);
  });
  return 0;
}

void before_prctl(int option, unsigned long first) {
  if (option == PR_SET_TSC && static_cast<int>(first) == PR_TSC_SIGSEGV) expect_forbidden_counter();
  if constexpr (!is_injected)
    if (option == PR_SET_SECCOMP) expect_seccomp_filter();
}

} // namespace

TRACER_EXPORT int mlockall(int flags) noexcept {
  static void* known;
  return lock_all(flags, find_next_once<int(int)>(known, "mlockall"));
}

long bare_mlockall(long /*number*/, int flags) {
  return lock_all(flags, [](int chosen) { return static_cast<int>(real_syscall()(SYS_mlockall, chosen)); });
}

long bare_prctl(long number, int option, long first, long second, long third, long fourth) {
  before_prctl(option, first);
  const long result = real_syscall()(number, option, first, second, third, fourth);
  after_prctl(option);
  return result;
}

TRACER_EXPORT int prctl(int option, ...) {
  va_list list;
  va_start(list, option);
  unsigned long arguments[4];
  for (unsigned long& argument : arguments) argument = va_arg(list, unsigned long);
  va_end(list);
  before_prctl(option, arguments[0]);
  static void* known;
  const int result = find_next_once<int(int, ...)>(known, "prctl")(option, arguments[0], arguments[1],
                                                                   arguments[2], arguments[3]);
  after_prctl(option);
  return result;
}

} // namespace tracer::runtime
