// Tells the recorder of a thread's new name at once, since the thread may end without another event.
#include "libmcount/events.h"
#include "libmcount/preload/symbols.h"

#include <errno.h>

namespace tracer::runtime {
namespace {

/// Zero if it is unknown. The kernel's id for a thread's CPU clock is made of the tid.
uint32_t tid_of(uintptr_t thread) {
  static void* known;
  auto* get_clock = find_next_once<int(uintptr_t, int*)>(known, "pthread_getcpuclockid");
  int clock = 0;
  return get_clock && get_clock(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

} // namespace

TRACER_EXPORT int pthread_setname_np(uintptr_t thread, const char* name) noexcept {
  static void* known;
  auto* real = find_next_once<int(uintptr_t, const char*)>(known, "pthread_setname_np");
  if (!real) return ENOSYS; // Before glibc 2.34, in a program without threads.
  const uint32_t tid = tid_of(thread);
  const int error = real(thread, name);
  if (error || !this_thread().writer.ring) return error;
  if (tid == current_tid())
    append_thread_name();
  else
    append_given_name(tid, name);
  return 0;
}

} // namespace tracer::runtime
