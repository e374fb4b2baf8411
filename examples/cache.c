// Four workers look things up in a cache. Once, another thread keeps them waiting. With an argument, two
// threads then take two locks in opposite orders, and the program gives up on them.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both_have_one;
atomic_bool is_compacted;
long hits;

void lookup(void) {
  pthread_mutex_lock(&cache_lock);
  hits++;
  pthread_mutex_unlock(&cache_lock);
}

void* worker(void* unused) {
  pthread_setname_np(pthread_self(), "worker");
  while (!is_compacted) {
    lookup();
    usleep(1000);
  }
  return unused;
}

void write_to_disk(void) { usleep(200000); }

void compact(void) {
  pthread_mutex_lock(&cache_lock);
  write_to_disk();
  pthread_mutex_unlock(&cache_lock);
}

void* compactor(void* unused) {
  pthread_setname_np(pthread_self(), "compactor");
  usleep(20000);
  compact();
  is_compacted = 1;
  return unused;
}

void* log_evictions(void* unused) {
  pthread_setname_np(pthread_self(), "evictor");
  pthread_mutex_lock(&cache_lock);
  pthread_barrier_wait(&both_have_one);
  pthread_mutex_lock(&log_lock);
  return unused;
}

void* log_statistics(void* unused) {
  pthread_setname_np(pthread_self(), "reporter");
  pthread_mutex_lock(&log_lock);
  pthread_barrier_wait(&both_have_one);
  pthread_mutex_lock(&cache_lock);
  return unused;
}

int main(int argc, char** argv) {
  (void)argv;
  pthread_t threads[5];
  for (int i = 0; i < 5; i++) pthread_create(&threads[i], NULL, i < 4 ? worker : compactor, NULL);
  for (int i = 0; i < 5; i++) pthread_join(threads[i], NULL);
  if (argc == 1) return 0;

  pthread_barrier_init(&both_have_one, NULL, 3);
  pthread_create(&threads[0], NULL, log_evictions, NULL);
  pthread_create(&threads[1], NULL, log_statistics, NULL);
  pthread_barrier_wait(&both_have_one);
  usleep(300000);
}
