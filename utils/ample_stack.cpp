#include "utils/ample_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

namespace tracer {

int with_ample_stack(const std::function<int()>& run) {
  constexpr size_t enough = 2 << 20;
  constexpr size_t guard = 64 << 10;
  if (rlimit limit{}; getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= enough) return run();

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, enough);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);

  void* stack = mmap(nullptr, guard + enough, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) return run();
  mprotect(stack, guard, PROT_NONE);
  static const std::function<int()>* function;
  static int result;
  function = &run;
  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = guard + enough};
  there.uc_link = &here;
  makecontext(
      &there, [] { result = (*function)(); }, 0);
  swapcontext(&here, &there);
  return result;
}

} // namespace tracer
