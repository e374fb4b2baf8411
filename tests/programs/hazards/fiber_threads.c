// Two threads take turns to resume the same fibers, whose stacks lie in main's own frame.
// build: cc -O2 -pg -pthread
// out: steps 120
// calls: main=1 host=2 fiber=3 stage=120 step=120 yield=120
// edges: fiber>stage stage>step stage>yield
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <ucontext.h>

#define TRACED __attribute__((noipa))

enum { FIBERS = 3, TURNS = 40 };

static ucontext_t scheduler, contexts[FIBERS];
static sem_t turns[2];
static int steps;

TRACED void step(void) { steps++; }

TRACED int yield(int id) { return swapcontext(&contexts[id], &scheduler) + 1; }

TRACED int stage(int id) {
  step();
  return yield(id) + 1;
}

TRACED void fiber(int id) {
  for (;;) stage(id);
}

TRACED void* host(void* which) {
  for (int turn = 0; turn < TURNS / 2; turn++) {
    sem_wait(&turns[which != NULL]);
    for (int id = 0; id < FIBERS; id++) swapcontext(&scheduler, &contexts[id]);
    sem_post(&turns[which == NULL]);
  }
  return NULL;
}

int main(void) {
  _Alignas(16) char stacks[FIBERS][32 << 10];
  for (int id = 0; id < FIBERS; id++) {
    getcontext(&contexts[id]);
    contexts[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = sizeof stacks[id]};
    makecontext(&contexts[id], (void (*)(void))fiber, 1, id);
  }
  sem_init(&turns[0], 0, 1);
  sem_init(&turns[1], 0, 0);
  pthread_t other;
  pthread_create(&other, NULL, host, &other);
  host(NULL);
  pthread_join(other, NULL);
  printf("steps %d\n", steps);
  return 0;
}
