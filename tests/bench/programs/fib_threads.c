// Two threads that do nothing but call.
#define main fib_main
#include "fib.c"
#undef main

#include <pthread.h>

static void* work(void* n) { return (void*)fib(atol(n)); }

int main(int argc, char** argv) {
  pthread_t other;
  pthread_create(&other, NULL, work, argv[1]);
  fib_main(argc, argv);
  return pthread_join(other, NULL);
}
