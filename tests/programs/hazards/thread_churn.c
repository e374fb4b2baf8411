// Many short threads, each of which leaves its outermost function by pthread_exit.
// build: cc -O2 -pg -pthread
// out: sum 44850
// calls: main=1 worker=300 add=300
// edges: worker>add
#include <pthread.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))

static long sum;

TRACED void add(long amount) { sum += amount; }

TRACED void* worker(void* amount) {
  add((long)amount);
  pthread_exit(NULL);
}

int main(void) {
  for (long i = 0; i < 300; i++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, worker, (void*)i) || pthread_join(thread, NULL)) return 1;
  }
  printf("sum %ld\n", sum);
  return 0;
}
