// 128-bit arguments and results survive a thread's first traced call, and a ring that fills.
// arch: armv7 thumb aarch64
// build: cc -O2 -pg -pthread
// out: 0 wrong
// calls: blend=70000
// replay: no
#ifdef __arm__
#pragma GCC target("fpu=neon")
#endif
#include <pthread.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))

typedef int vector __attribute__((vector_size(16)));

TRACED vector blend(vector a, vector b, vector c, vector d) { return a + 2 * b + 3 * c + 4 * d; }

__attribute__((no_instrument_function)) static void* worker(void* unused) {
  int wrong = 0;
  for (int n = 0; n < 70000; n++) {
    vector v = {n, n + 1, n + 2, n + 3}, got = blend(v, v + 1, v + 2, v + 3), want = 10 * v + 20;
    wrong += got[0] != want[0] || got[1] != want[1] || got[2] != want[2] || got[3] != want[3];
  }
  printf("%d wrong\n", wrong);
  return unused;
}

int main(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL);
}
