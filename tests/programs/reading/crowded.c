// More of everything than the page of `tracer view` holds one by one.
#include <pthread.h>
#include <tracer.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t round_end;
static long queue;

// Two threads take turns.
void* fill(void* unused) {
  for (int round = 0; round < 20; round++) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 5000; i++) tracer_counter("queue", ++queue);
    pthread_mutex_unlock(&lock);
    pthread_barrier_wait(&round_end);
  }
  return unused;
}

void tiny(void) {}
void hidden(void) {}

void crowd(void) {
  hidden();
  for (int i = 0; i < 100000; i++) tiny();
}

void job(long is_slow) {
  if (is_slow) usleep(50000);
}

// The slow thread is the one with the fewest calls.
void* work(void* is_slow) {
  job((long)is_slow);
  if (!is_slow) job(0);
  return NULL;
}

void step(int depth) {
  if (depth == 1400) usleep(50000);
}

void descend(int depth) {
  step(depth);
  if (depth < 1500) descend(depth + 1);
}

int main(void) {
  tracer_counter("huge", 9007199254740993);
  pthread_barrier_init(&round_end, NULL, 2);
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, fill, NULL);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < 30000; i++) tracer_mark(i == 29001 ? "rare" : "usual");
  crowd();
  for (long i = 0; i < 1200; i++) {
    pthread_create(&threads[0], NULL, work, (void*)(long)(i == 1100));
    pthread_join(threads[0], NULL);
  }
  descend(0);
  crowd();
}
