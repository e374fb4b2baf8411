// Preloaded into a traced program, this switches tracing on and off at random moments.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <tracer.h>
#include <unistd.h>

#ifdef LIBRARY

static void* flicker(void* unused) {
  for (unsigned seed = 1;; usleep(rand_r(&seed) % 50)) rand_r(&seed) % 2 ? tracer_on() : tracer_off();
  return unused;
}

__attribute__((constructor)) static void start(void) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  if (getenv("TRACER_SESSION")) pthread_create(&thread, NULL, flicker, NULL);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

#else

int main(void) { return 0; }

#endif
