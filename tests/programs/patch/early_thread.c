// A library's constructor starts a thread, and waits until that has made 100 calls. With OPEN it is a plugin.
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>

#ifdef LIBRARY

static volatile int sink;
__attribute__((noipa)) static void step(int x) { sink += x, sink ^= 1; }

static void* work(void* unused) {
  for (int i = 0; i < 100; i++) step(i);
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, 0);
}

#else

int main(int argc, char** argv) {
#ifdef OPEN
  if (!dlopen("./libearly.so", RTLD_NOW)) return 1;
#endif
  return cos(argc) > 1; /* Linking with a library makes a -pg program export __gmon_start__. */
}

#endif
