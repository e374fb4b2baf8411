// ThreadSanitizer runs with the program, and sees no race in it or in the runtime.
// arch: x86-64
// build: clang -O1 -pg -fsanitize=thread -pthread
// build: cc -O1 -pg -fsanitize=thread -pthread
// out: total 4000
// calls: worker=4 deposit=4000
// edges: worker>deposit
#include <pthread.h>
#include <stdio.h>

#define TRACED __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int total;

TRACED void deposit(void) {
  pthread_mutex_lock(&lock);
  total++;
  pthread_mutex_unlock(&lock);
}

TRACED void* worker(void* unused) {
  for (int i = 0; i < 1000; i++) deposit();
  return unused;
}

int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, worker, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  printf("total %d\n", total);
  return 0;
}
