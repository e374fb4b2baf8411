// _Unwind_Backtrace from inside traced frames reaches every real caller in order; frames between them are allowed.
// build: cc -O0 -pg -funwind-tables -rdynamic
// build: cc -O2 -pg -funwind-tables -rdynamic
// out: reached 5 of 5\nreached 5 of 5\nreached 5 of 5
// calls: main=1 outer=3 middle=3 inner=3 walk=3 after_walk=9
// edges: main>outer outer>middle middle>inner inner>walk outer,middle,inner>after_walk
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))
#define BARRIER() __asm__ volatile("" ::: "memory")

enum { CALLERS = 5, MAX_FRAMES = 100 };

static const char* const callers[CALLERS] = {"walk", "inner", "middle", "outer", "main"};

struct progress {
  int frames, reached;
};

UNTRACED static _Unwind_Reason_Code visit(struct _Unwind_Context* context, void* argument) {
  struct progress* progress = argument;
  Dl_info info;
  if (dladdr((char*)_Unwind_GetIP(context) - 1, &info) && info.dli_sname)
    progress->reached += strcmp(info.dli_sname, callers[progress->reached]) == 0;
  return progress->reached == CALLERS || ++progress->frames == MAX_FRAMES ? _URC_END_OF_STACK
                                                                          : _URC_NO_REASON;
}

TRACED int walk(void) {
  struct progress progress = {0, 0};
  _Unwind_Backtrace(visit, &progress);
  return progress.reached;
}

TRACED int after_walk(int reached) { return reached; }

#define CALLER(name, callee)                                                                                 \
  TRACED int name(void) {                                                                                    \
    int reached = after_walk(callee());                                                                      \
    BARRIER();                                                                                               \
    return reached;                                                                                          \
  }

CALLER(inner, walk)
CALLER(middle, inner)
CALLER(outer, middle)

int main(void) {
  for (int round = 0; round < 3; round++) printf("reached %d of %d\n", outer(), CALLERS);
  return 0;
}
