#include "recorder/drain/last_moments.h"

#include "trace/process_end.h"

#include <algorithm>
#include <tuple>

namespace tracer::recorder {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_blocking_call(std::string_view name) {
  return is_one_of(name, {"sleep",
                          "usleep",
                          "nanosleep",
                          "clock_nanosleep",
                          "pause",
                          "sigwait",
                          "sigsuspend",
                          "poll",
                          "ppoll",
                          "select",
                          "pselect",
                          "epoll_wait",
                          "epoll_pwait",
                          "read",
                          "write",
                          "recv",
                          "recvfrom",
                          "recvmsg",
                          "accept",
                          "accept4",
                          "wait",
                          "waitpid",
                          "syscall",
                          "sched_yield",
                          "sem_wait",
                          "sem_timedwait",
                          "pthread_join",
                          "pthread_barrier_wait",
                          "pthread_cond_wait",
                          "pthread_cond_timedwait",
                          "pthread_cond_clockwait",
                          "std::thread::join",
                          "std::condition_variable::wait"});
}

} // namespace

bool LastMoments::is_exiting() const {
  return is_one_of(innermost_name, {"exit", "_exit", "_Exit", "quick_exit"});
}

bool LastMoments::is_raising() const {
  return is_one_of(innermost_name, {"abort", "raise", "__assert_fail", "__stack_chk_fail", "std::terminate"});
}

/// The kernel's order of events gives the crashed thread away. It wakes the others, and sleeps until each has
/// gone to sleep again. Then it dumps core, if it may, and only after that are they woken for the last time.
void sort_by_suspicion(std::vector<LastMoments>& threads, uint32_t signal) {
  const bool is_crash = trace::is_crash(signal);
  std::ranges::sort(threads, {}, [&](const LastMoments& thread) {
    const uint64_t wake = is_crash ? thread.switches.wake : 0;
    return std::tuple(!thread.is_raising(), is_blocking_call(thread.innermost_name), wake,
                      ~thread.last_event);
  });
}

} // namespace tracer::recorder
