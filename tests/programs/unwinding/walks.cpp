// Prints every frame that each of its unwinder's walkers finds, as a file and an offset. It prints the same traced.
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

#ifdef NONGNU
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#else
#include <unwind.h>
#endif

#define TRACED extern "C" __attribute__((noinline))

TRACED void print(void* address) {
#if defined NONGNU && defined __aarch64__
  // Its quick way gives each address less one, and its slow way doesn't. A stub makes it take the slow one.
  address = reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(address) + 1) & ~uintptr_t{1});
#endif
  Dl_info place;
  if (!dladdr(address, &place)) return static_cast<void>(printf(" nowhere"));
  const char* name = strrchr(place.dli_fname, '/');
  printf(" %s+%tx", name ? name + 1 : "", static_cast<char*>(address) - static_cast<char*>(place.dli_fbase));
}

TRACED void list(int (*walker)(void**, int), int size) {
  static void* frames[1000];
  memset(frames, 0, sizeof frames);
  const int count = walker(frames, size);
  printf("%d of %d, then %p:", count, size, frames[count]);
  for (int i = 0; i < count; i++) print(frames[i]);
  puts("");
}

TRACED void walk() {
  [[maybe_unused]] static const int sizes[] = {0, 1, 5, 40, 999};
#ifndef WITHOUT_BACKTRACE
  for (const int size : sizes) list(backtrace, size);
#endif
#ifdef NONGNU
  for (const int size : sizes) list(unw_backtrace, size);
  unw_context_t registers;
  unw_cursor_t cursor;
  unw_getcontext(&registers);
  unw_init_local(&cursor, &registers);
  for (unw_word_t address = 0; unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &address) == 0;)
    print(reinterpret_cast<void*>(address));
#else
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void*) {
        print(reinterpret_cast<void*>(_Unwind_GetIP(context)));
        return _URC_NO_REASON;
      },
      nullptr);
#endif
  puts("");
}

TRACED void descend(int depth) {
  depth ? descend(depth - 1) : walk();
  __asm__ volatile("" ::: "memory");
}

int main() {
  descend(2);
  descend(150);
}
