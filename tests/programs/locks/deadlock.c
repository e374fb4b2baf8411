// Ends by a signal, with a cycle of three threads, one that waits behind that, one that waits on itself, and two
// that would time out.
#define _GNU_SOURCE
#include "scene.h"

#include <signal.h>
#include <time.h>

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t third = PTHREAD_RWLOCK_INITIALIZER;
pthread_barrier_t barrier;
long tids[7];
int count;

static void meet(const char* name) {
  pthread_setname_np(pthread_self(), name);
  pthread_barrier_wait(&barrier);
  __atomic_store_n(&tids[__atomic_fetch_add(&count, 1, __ATOMIC_SEQ_CST)], gettid(), __ATOMIC_SEQ_CST);
}

#define THREAD(name, before, after)                                                                          \
  void* name(void* unused) {                                                                                 \
    before;                                                                                                  \
    meet(#name);                                                                                             \
    after;                                                                                                   \
    return unused;                                                                                           \
  }

static const struct timespec far = {2147483647, 0};
THREAD(ann, pthread_mutex_lock(&first), pthread_mutex_lock(&second))
THREAD(bob, pthread_mutex_lock(&second), pthread_rwlock_wrlock(&third))
THREAD(cyd, pthread_rwlock_rdlock(&third), pthread_mutex_lock(&first))
THREAD(behind, , pthread_mutex_lock(&second))
THREAD(selfish, pthread_mutex_lock(&own), pthread_mutex_lock(&own))
THREAD(patient, pthread_mutex_lock(&left), pthread_mutex_timedlock(&right, &far))
THREAD(stubborn, pthread_mutex_lock(&right), pthread_mutex_lock(&left))

int main(void) {
  void* (*const bodies[])(void*) = {ann, bob, cyd, behind, selfish, patient, stubborn};
  pthread_barrier_init(&barrier, 0, 8);
  pthread_t thread;
  for (int i = 0; i < 7; i++) pthread_create(&thread, 0, bodies[i], 0);
  pthread_barrier_wait(&barrier);
  pthread_rwlock_rdlock(&third); // A reader that is no part of the cycle.
  for (int i = 0; i < 7; i++)
    while (!__atomic_load_n(&tids[i], __ATOMIC_SEQ_CST) || !is_asleep(tids[i])) usleep(1000);
  usleep(100000);
  raise(SIGTERM);
}
