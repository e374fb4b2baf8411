#include "binary/demangle.h"

#include "utils/text.h"

#include <string>
#include <unordered_map>

namespace tracer::binary {

std::string_view without_time64(std::string_view symbol) {
  if (!symbol.starts_with("__") || symbol.find("64") == std::string_view::npos) return symbol;
  static const auto names = [] {
    std::unordered_map<std::string, std::string_view> all{{"___adjtimex64", "adjtimex"},
                                                          {"__ctime64_r", "ctime_r"},
                                                          {"__gmtime64_r", "gmtime_r"},
                                                          {"__localtime64_r", "localtime_r"}};
    const auto add = [&](std::string_view suffix, std::string_view functions) {
      for (const std::string_view name : tracer::split(functions, ' '))
        all.emplace(std::string("__").append(name).append(suffix), name);
    };
    add("64",
        "adjtime clock_adjtime clock_getres clock_gettime clock_settime cnd_timedwait ctime difftime "
        "futimens futimes futimesat getitimer getrusage getsockopt gettimeofday gmtime localtime lutimes "
        "mktime msgctl mtx_timedlock nanosleep ntp_gettime ntp_gettimex ppoll pselect pthread_clockjoin_np "
        "pthread_cond_clockwait pthread_cond_timedwait pthread_mutex_clocklock pthread_mutex_timedlock "
        "pthread_rwlock_clockrdlock pthread_rwlock_clockwrlock pthread_rwlock_timedrdlock "
        "pthread_rwlock_timedwrlock pthread_timedjoin_np recvmmsg recvmsg sched_rr_get_interval select "
        "sem_clockwait sem_timedwait semctl semtimedop sendmmsg sendmsg setitimer setsockopt settimeofday "
        "shmctl sigtimedwait thrd_sleep time timegm timer_gettime timer_settime timerfd_gettime "
        "timerfd_settime timespec_get timespec_getres utime utimensat utimes");
    add("_time64",
        "aio_suspend clock_nanosleep dlsym fcntl gai_suspend ioctl mq_timedreceive mq_timedsend prctl "
        "wait3 wait4");
    add("64_time64", "fstat fstatat ftw glob globfree lstat nftw stat");
    return all;
  }();
  const auto found = names.find(std::string(symbol));
  return found == names.end() ? symbol : found->second;
}

} // namespace tracer::binary
