// Threads are cancelled while blocked inside traced frames, whose destructors and cleanup handlers must run in order.
// build: c++ -O0 -pg -pthread
// build: c++ -O2 -pg -pthread
// out: cancelled 5, cleanups 123 123 123 123 123
// calls: main=1 worker=5 with_handler=5 with_guard=5 block=5 release=10 handler=5
// edges: worker>with_handler with_handler>with_guard with_guard>block worker,with_guard>release
#include <cstdio>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

static sem_t blocked;
static volatile bool forever = true;

TRACED void release(int* order, int step) { *order = *order * 10 + step; }

TRACED void handler(void* order) { *static_cast<int*>(order) = *static_cast<int*>(order) * 10 + 2; }

struct Guard {
  int *order, step;
  __attribute__((always_inline)) ~Guard() { release(order, step); }
};

TRACED void block() {
  sem_post(&blocked);
  while (forever) pause();
}

TRACED void with_guard(int* order) {
  Guard guard{order, 1};
  block();
}

TRACED void with_handler(int* order) {
  pthread_cleanup_push(handler, order);
  with_guard(order);
  pthread_cleanup_pop(0);
}

TRACED void* worker(void* order) {
  Guard guard{static_cast<int*>(order), 3};
  with_handler(guard.order);
  return nullptr;
}

int main() {
  int cancelled = 0, orders[5] = {};
  sem_init(&blocked, 0, 0);
  for (int& order : orders) {
    pthread_t thread;
    void* result;
    pthread_create(&thread, nullptr, worker, &order);
    while (sem_wait(&blocked)) continue;
    usleep(5000);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    cancelled += result == PTHREAD_CANCELED;
  }
  std::printf("cancelled %d, cleanups", cancelled);
  for (int order : orders) std::printf(" %d", order);
  std::puts("");
  return 0;
}
