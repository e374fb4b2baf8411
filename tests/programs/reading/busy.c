// More calls than a server reads at once, and a thread with few.
#include <pthread.h>
#include <tracer.h>
#include <unistd.h>

void tiny(void) {}

void batch(int number) {
  tracer_counter("round", number);
  for (int i = 0; i < 30; i++) tiny();
}

void landmark(void) { tiny(); }

void* rest(void* unused) {
  usleep(1000);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, rest, NULL);
  for (int number = 0; number < 30000; number++) {
    if (number == 5000) landmark();
    batch(number);
  }
  pthread_join(thread, NULL);
}
