#include "recorder/modules/blocking_calls.h"

#include <string>

namespace tracer::recorder {

bool is_blocking_call(std::string_view name) {
  constexpr std::string_view names =
      " accept accept4 clock_nanosleep connect epoll_pwait epoll_wait fdatasync flock fsync nanosleep "
      "pause poll ppoll pread pread64 pselect pthread_barrier_wait pthread_cond_clockwait "
      "pthread_cond_timedwait pthread_cond_wait pthread_join pwrite pwrite64 read readv recv recvfrom "
      "recvmsg sched_yield select sem_timedwait sem_wait send sendmsg sendto sigsuspend sigwait sleep "
      "syscall usleep wait wait4 waitid waitpid write writev "
      "std::condition_variable::wait std::thread::join ";
  return names.find(std::string(1, ' ').append(name).append(1, ' ')) != std::string_view::npos;
}

} // namespace tracer::recorder
