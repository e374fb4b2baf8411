// Programs that lock much: KIND ROUNDS.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CALLED __attribute__((noinline))
enum { bucket_count = 1 << 16, thread_count = 4, queue_size = 64 };

static struct {
  pthread_mutex_t lock;
  unsigned long count;
} buckets[bucket_count];
static long rounds;
static unsigned mask;
static int steps = 1; // Under the lock.

CALLED unsigned hash(unsigned long key) {
  for (int i = 0; i < 8; i++) key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9;
  return key >> 32;
}

CALLED void add(volatile unsigned long* count) {
  for (int i = 0; i < steps; i++) ++*count;
}

CALLED void count_key(long key) {
  const unsigned index = hash(key) & mask;
  pthread_mutex_lock(&buckets[index].lock);
  add(&buckets[index].count);
  pthread_mutex_unlock(&buckets[index].lock);
}

void* count_keys(void* unused) {
  for (long key = 0; key < rounds; key++) count_key(key);
  return unused;
}

static pthread_cond_t has_changed = PTHREAD_COND_INITIALIZER;
static int queued;

CALLED void pass(int change, int limit) {
  pthread_mutex_lock(&buckets[0].lock);
  while (queued == limit) pthread_cond_wait(&has_changed, &buckets[0].lock);
  queued += change;
  pthread_cond_signal(&has_changed);
  pthread_mutex_unlock(&buckets[0].lock);
}

void* consume(void* unused) {
  for (long i = 0; i < rounds; i++) pass(-1, 0);
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  rounds = atol(argv[2]);
  pthread_t threads[thread_count];
  if (strcmp(argv[1], "queue") == 0) {
    pthread_create(threads, NULL, consume, NULL);
    for (long i = 0; i < rounds; i++) pass(1, queue_size);
    return pthread_join(threads[0], NULL);
  }
  if (strcmp(argv[1], "working") == 0) steps = 2000;
  if (strcmp(argv[1], "striped") == 0) mask = bucket_count - 1;
  const int count = strcmp(argv[1], "alone") == 0 ? 1 : thread_count;
  rounds /= count;
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, count_keys, NULL);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
