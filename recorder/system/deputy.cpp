#include "recorder/system/deputy.h"

#include "recorder/system/machine_load.h"
#include "recorder/system/shared_memory.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace tracer::recorder {

Deputy::Deputy(const Round& round, uint32_t& doorbell)
    : round_(round), doorbell_(doorbell), parent_(getpid()) {
  constexpr size_t callers_stack = 64 << 10; // With a signal's frame.
  const auto start = [](void* self) {
    static_cast<Deputy*>(self)->run();
    return 0;
  };
  pid_ = clone(start, static_cast<char*>(__builtin_frame_address(0)) - callers_stack,
               CLONE_VM | CLONE_FILES | CLONE_FS, this);
}

void Deputy::run() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent_) return;
  prctl(PR_SET_NAME, "tracer-deputy");
  try {
    for (uint32_t seen = load_acquire(doorbell_); !is_over_; seen = load_acquire(doorbell_)) round_(seen);
  } catch (...) {
    failure_ = std::current_exception();
  }
}

int Deputy::take_over() {
  if (pid_ < 0) return 0;
  is_over_ = true;
  __atomic_add_fetch(&doorbell_, 1, __ATOMIC_SEQ_CST);
  wake(doorbell_);
  const int status = reap_own_process(pid_);
  if (failure_) std::rethrow_exception(failure_);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

} // namespace tracer::recorder
