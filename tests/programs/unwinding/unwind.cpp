// Unwinds through traced calls in each way, with whichever unwinder it is linked to. It prints the same traced.
//
// It includes no C++ header, so that it links with either C++ library.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef NONGNU
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#else
#include <unwind.h>
#endif

#define TRACED extern "C" __attribute__((noinline))
#define UNTRACED __attribute__((no_instrument_function))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

TRACED void clean_up(const char* name) { printf("cleaning up %s\n", name); }

struct Guard {
  const char* name;
  UNTRACED ~Guard() { clean_up(name); }
};

UNTRACED static void print_if_ours(void* address) {
  Dl_info self, place;
  dladdr(reinterpret_cast<void*>(clean_up), &self);
  if (dladdr(static_cast<char*>(address) - 2, &place) && place.dli_fbase == self.dli_fbase &&
      place.dli_sname && place.dli_sname[0] != '_')
    printf("%s ", place.dli_sname);
}

#ifndef NONGNU
UNTRACED static _Unwind_Reason_Code visit(_Unwind_Context* context, void* steps) {
  print_if_ours(reinterpret_cast<void*>(_Unwind_GetIP(context)));
  return ++*static_cast<int*>(steps) < 99 ? _URC_NO_REASON : _URC_END_OF_STACK;
}
#endif

TRACED void walk() {
  int steps = 0;
#ifdef NONGNU
  unw_context_t registers;
  unw_cursor_t cursor;
  unw_getcontext(&registers);
  unw_init_local(&cursor, &registers);
  while (++steps < 99 && unw_step(&cursor) > 0) {
    unw_word_t address = 0;
    unw_get_reg(&cursor, UNW_REG_IP, &address);
    print_if_ours(reinterpret_cast<void*>(address));
  }
#else
  _Unwind_Backtrace(visit, &steps);
#endif
  puts("");
}

TRACED void on_signal(int) {
  walk();
  NO_TAIL_CALL();
}

TRACED void inner(const char* way) {
  const Guard guard{"inner"};
  if (strcmp(way, "walk") == 0) return walk();
  if (strcmp(way, "signal") == 0) return static_cast<void>(raise(SIGUSR1));
  if (strcmp(way, "exit") == 0) pthread_exit(nullptr);
  if (strcmp(way, "cancel") == 0) pthread_cancel(pthread_self()), pthread_testcancel();
  throw 7;
}

TRACED void plain(const char* way) {
  inner(way);
  NO_TAIL_CALL();
}

TRACED void middle(const char* way) {
  try {
    plain(way);
  } catch (int) {
    if (strcmp(way, "rethrow") == 0) throw;
    puts("caught in middle");
  }
}

TRACED void* outer(void* way) {
  const Guard guard{"outer"};
  volatile long local = 42; // It is lost if the handler gets the wrong sp.
  try {
    middle(static_cast<const char*>(way));
  } catch (int number) {
    printf("caught %d in outer, with %ld\n", number, local);
  }
  return nullptr;
}

int main(int /*argc*/, char** argv) {
  signal(SIGUSR1, on_signal);
  for (int round = 0; round < 3; round++) {
    pthread_t thread;
    pthread_create(&thread, nullptr, outer, argv[1]);
    pthread_join(thread, nullptr);
  }
}
