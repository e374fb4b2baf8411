// Three threads with a thread_local object end without returning: by pthread_exit, cancellation and exit.
#include <pthread.h>
#include <stdlib.h>

static volatile int sink;

struct Local {
  int uses = 0;
  __attribute__((noipa)) ~Local() { sink = uses; }
};
static thread_local Local local;

void* exiting(void*) {
  local.uses++;
  pthread_exit(nullptr);
}

void* cancelled(void*) {
  local.uses++;
  pthread_cancel(pthread_self());
  for (;;) pthread_testcancel();
}

void* last(void*) {
  local.uses++;
  exit(0);
}

int main() {
  void* (*const functions[])(void*) = {exiting, cancelled, last};
  for (const auto function : functions) {
    pthread_t thread;
    pthread_create(&thread, nullptr, function, nullptr);
    pthread_join(thread, nullptr);
  }
  return 1;
}
