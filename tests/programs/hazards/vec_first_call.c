// 256-bit arguments and results survive a new thread's first traced call and millions of later ones.
// arch: x86-64
// build: cc -O2 -pg -mavx -pthread
// build: cc -O2 -pg -mavx -pthread -mfentry
// out: 0 wrong in first calls, 0 wrong in later calls
// calls: main=1 blend=3000000
// replay: no
#include <pthread.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))

enum { THREADS = 3, CALLS = 1000000 };

typedef double vector __attribute__((vector_size(32)));

static int wrong_first, wrong_later;

TRACED vector blend(vector a, vector b, vector c, vector d, vector e, vector f, vector g, vector h) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

/* Untraced, so that the thread's first traced call is one with vectors in all eight argument registers. */
UNTRACED static void* worker(void* unused) {
  for (int n = 0; n < CALLS; n++) {
    vector v = {n + 1, n + 2, n + 3, n + 4};
    vector got = blend(v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7), want = 36 * v + 168;
    if (got[0] != want[0] || got[1] != want[1] || got[2] != want[2] || got[3] != want[3])
      ++*(n ? &wrong_later : &wrong_first);
  }
  return unused;
}

int main(void) {
  for (int i = 0; i < THREADS; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
  }
  printf("%d wrong in first calls, %d wrong in later calls\n", wrong_first, wrong_later);
  return 0;
}
