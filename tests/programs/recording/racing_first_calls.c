// Four threads make the same first calls at once.
#define COUNT 20000
#include "many_functions.h"

#include <pthread.h>

static pthread_barrier_t start;

static void* race(void* unused) {
  pthread_barrier_wait(&start);
  call_all();
  return unused;
}

int main(void) {
  pthread_t threads[4];
  pthread_barrier_init(&start, NULL, 4);
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, race, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
