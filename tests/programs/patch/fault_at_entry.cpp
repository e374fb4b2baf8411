// A function faults in one of its first instructions. The handler walks the stack, or throws.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>

static sigjmp_buf after_walk;
static volatile int sink;

extern "C" {
__attribute__((noipa)) int load(const int* pointer) { return *pointer + 1; }
__attribute__((noipa)) int load_with_frame(const int* pointer, int (*next)(const int*)) {
  const int first = *pointer;
  return next(pointer) + first;
}
__attribute__((noipa)) void caller(bool with_frame) {
  sink = with_frame ? load_with_frame(nullptr, load) : load(nullptr);
}
}

static void walk(int) {
  void* frames[32];
  for (int i = 0, count = backtrace(frames, 32); i < count; i++) {
    Dl_info info;
    if (dladdr(frames[i], &info) && info.dli_sname && (info.dli_sname[0] == 'c' || info.dli_sname[0] == 'm'))
      printf("%s ", info.dli_sname);
  }
  siglongjmp(after_walk, 1);
}

static void on_fault(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
}

int main() {
  on_fault(walk);
  if (!sigsetjmp(after_walk, 1)) caller(true);
#ifndef __arm__ // Its tables are right only behind a prologue, and its handlers only at calls.
  if (!sigsetjmp(after_walk, 1)) caller(false);
  on_fault([](int signal) { throw signal; });
  for (int with_frame = 0; with_frame < 2; with_frame++) {
    try {
      caller(with_frame);
    } catch (int) {
      printf("caught ");
    }
  }
#endif
}
