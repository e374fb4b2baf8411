// Stands in for the C library's ways to wait for a child. They are cancellation points, so each calls the
// real one, and holds nothing meanwhile.
#include "libmcount/preload/wait.h"

#include "libmcount/preload/symbols.h"
#include "libmcount/preload/syscall.h"
#include "libmcount/session.h"

#include <linux/wait.h>
#include <signal.h>

namespace tracer::runtime {
namespace {

/// `child` is zero if it is unknown.
void report_signalled(uint32_t child, uint32_t signal) {
  if (!signal || !session || has_stopped() || load(session->has_ended)) return;
  const Uninterrupted uninterrupted;
  const uint32_t own_pid = identify_process().pid;
  const bool knows_child = child && own_pid == current_pid();
  abi::Signalled report{knows_child ? child : own_pid, signal, !knows_child};
  for (abi::Signalled& place : session->signalled) {
    abi::Signalled empty{};
    if (__atomic_compare_exchange(&place, &empty, &report, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return ring_doorbell();
  }
  count_loss(abi::Loss::signals);
}

/// Zero if the child has exited, stopped or continued, and for the -1 of a failure.
uint32_t signal_in(int status) {
  constexpr int stopped = 0x7f;
  return (status & stopped) == stopped ? 0 : status & stopped;
}

/// `status` is read only if a child was found.
void after_wait(long child, const int& status) {
  if (child > 0) report_signalled(child, signal_in(status));
}

/// `real_wait` takes the place for the status.
template <typename Wait>
int wait_with_status(int* status, Wait real_wait) {
  int own_status = 0;
  if (!status) status = &own_status;
  const int child = real_wait(status);
  after_wait(child, *status);
  return child;
}

template <typename Wait>
int wait_with_info(siginfo_t* info, int options, Wait real_wait) {
  siginfo_t own_info;
  if (!info) info = &own_info;
  const int result = static_cast<int>(real_wait(info));
  const bool was_signalled = result == 0 && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED);
  if (was_signalled && info->si_pid && !(options & WNOWAIT)) report_signalled(info->si_pid, info->si_status);
  return result;
}

int wait_for_any(void*& known, const char* name, int* status, int options, void* usage) {
  auto* real = find_next_once<int(int*, int, void*)>(known, name);
  return wait_with_status(status, [&](int* place) { return real(place, options, usage); });
}

int wait_for(void*& known, const char* name, int pid, int* status, int options, void* usage) {
  auto* real = find_next_once<int(int, int*, int, void*)>(known, name);
  return wait_with_status(status, [&](int* place) { return real(pid, place, options, usage); });
}

} // namespace

void after_command(int status) { report_signalled(0, signal_in(status)); }

/// The name is so ordinary that a library may have a `wait` of its own, with other parameters.
TRACER_EXPORT long wait(int* status, long second, long third, long fourth, long fifth, long sixth) {
  static void* known;
  static void* known_standard;
  auto* real = find_next_once<long(int*, long, long, long, long, long)>(known, "wait");
  if (!load(known_standard)) store(known_standard, find_next_beside("wait", "waitid"));
  if (load(known) != load(known_standard)) return real(status, second, third, fourth, fifth, sixth);
  return wait_with_status(status, reinterpret_cast<int (*)(int*)>(load(known)));
}

TRACER_EXPORT int waitpid(int pid, int* status, int options) {
  static void* known;
  auto* real = find_next_once<int(int, int*, int)>(known, "waitpid");
  return wait_with_status(status, [&](int* place) { return real(pid, place, options); });
}

TRACER_EXPORT int wait3(int* status, int options, void* usage) {
  static void* known;
  return wait_for_any(known, "wait3", status, options, usage);
}

TRACER_EXPORT int wait4(int pid, int* status, int options, void* usage) {
  static void* known;
  return wait_for(known, "wait4", pid, status, options, usage);
}

#if __SIZEOF_POINTER__ == 4
TRACER_EXPORT int __wait3_time64(int* status, int options, void* usage) {
  static void* known;
  return wait_for_any(known, "__wait3_time64", status, options, usage);
}

TRACER_EXPORT int __wait4_time64(int pid, int* status, int options, void* usage) {
  static void* known;
  return wait_for(known, "__wait4_time64", pid, status, options, usage);
}
#endif

TRACER_EXPORT int waitid(int kind, unsigned id, siginfo_t* info, int options) {
  static void* known;
  auto* real = find_next_once<int(int, unsigned, siginfo_t*, int)>(known, "waitid");
  return wait_with_info(info, options, [&](siginfo_t* place) { return real(kind, id, place, options); });
}

long bare_wait4(long number, int pid, int* status, int options, void* usage) {
  return wait_with_status(status,
                          [&](int* place) { return real_syscall()(number, pid, place, options, usage); });
}

long bare_waitid(long number, int kind, unsigned id, void* info, int options, void* usage) {
  return wait_with_info(static_cast<siginfo_t*>(info), options, [&](siginfo_t* place) {
    return real_syscall()(number, kind, id, place, options, usage);
  });
}

TRACER_EXPORT int pclose(void* stream) {
  static void* known;
  const int status = find_next_once<int(void*)>(known, "pclose")(stream);
  after_command(status);
  return status;
}

} // namespace tracer::runtime
