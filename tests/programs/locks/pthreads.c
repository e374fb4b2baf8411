// Each kind of wait that C has. A decoy lock is held all along.
#define _GNU_SOURCE
#include "scene.h"

#include <assert.h>
#include <errno.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t decoy = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t* on_heap;
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
pthread_spinlock_t spinner;
pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
sem_t jobs;
int word;
int has_timed_out;
struct {
  long long size;
  pthread_mutex_t lock;
} queue = {0, PTHREAD_MUTEX_INITIALIZER};

#define LOCK_SCENE(name, take, wait, release, lock)                                                          \
  CALLED void hold_##name(void) {                                                                            \
    assert(take(lock) == 0);                                                                                 \
    stall();                                                                                                 \
    assert(release(lock) == 0);                                                                              \
  }                                                                                                          \
  CALLED void wait_##name(void) { assert(wait(lock) == 0 && release(lock) == 0); }

LOCK_SCENE(mutex, pthread_mutex_lock, pthread_mutex_lock, pthread_mutex_unlock, &plain)
LOCK_SCENE(tried, pthread_mutex_trylock, pthread_mutex_lock, pthread_mutex_unlock, &queue.lock)
LOCK_SCENE(heap, pthread_mutex_lock, pthread_mutex_lock, pthread_mutex_unlock, on_heap)
LOCK_SCENE(reading, pthread_rwlock_rdlock, pthread_rwlock_wrlock, pthread_rwlock_unlock, &table)
LOCK_SCENE(writing, pthread_rwlock_wrlock, pthread_rwlock_rdlock, pthread_rwlock_unlock, &table)
LOCK_SCENE(spin, pthread_spin_lock, pthread_spin_lock, pthread_spin_unlock, &spinner)

CALLED void hold_recursive(void) {
  pthread_mutex_lock(&recursive);
  pthread_mutex_lock(&recursive);
  pthread_mutex_unlock(&recursive);
  stall();
  assert(pthread_mutex_unlock(&recursive) == 0);
}
CALLED void wait_recursive(void) {
  assert(pthread_mutex_trylock(&recursive) == EBUSY);
  assert(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_unlock(&recursive) == 0);
}

CALLED void hold_timed(void) {
  pthread_mutex_lock(&plain);
  stall();
  wait_for_flag(&has_timed_out);
  assert(pthread_mutex_unlock(&plain) == 0);
}
CALLED void wait_timed(void) {
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += limit.tv_nsec >= 950000000;
  limit.tv_nsec = (limit.tv_nsec + 50000000) % 1000000000;
  assert(pthread_mutex_timedlock(&plain, &limit) == ETIMEDOUT);
  __atomic_store_n(&has_timed_out, 1, __ATOMIC_SEQ_CST);
}

/// Keeps the mutex for long after the signal.
CALLED void hold_condition(void) {
  stall();
  pthread_mutex_lock(&guard);
  pthread_cond_signal(&ready);
  usleep(20000);
  assert(pthread_mutex_unlock(&guard) == 0);
}
CALLED void wait_condition(void) {
  pthread_mutex_lock(&guard);
  pthread_cond_wait(&ready, &guard);
  assert(pthread_mutex_unlock(&guard) == 0);
}

CALLED void hold_semaphore(void) {
  stall();
  assert(sem_post(&jobs) == 0);
}
CALLED void wait_semaphore(void) { assert(sem_wait(&jobs) == 0); }

CALLED void hold_futex(void) {
  stall();
  __atomic_store_n(&word, 1, __ATOMIC_SEQ_CST);
  assert(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 1);
}
CALLED void wait_futex(void) { assert(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, 0) == 0); }

int main(void) {
  on_heap = calloc(1, sizeof *on_heap);
  pthread_spin_init(&spinner, 0);
  sem_init(&jobs, 0, 0);
  pthread_mutex_lock(&decoy);
#define PLAY(name) scene(hold_##name, wait_##name)
  PLAY(mutex), PLAY(tried), PLAY(heap), PLAY(reading), PLAY(writing), PLAY(spin), PLAY(recursive),
      PLAY(timed);
  PLAY(condition), PLAY(semaphore), PLAY(futex);
  pthread_mutex_unlock(&decoy);
  printf("%p\n", (void*)on_heap);
  free(on_heap);
}
