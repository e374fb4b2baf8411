// build: cc -O2 -pg -pthread
// out: ok
// calls: in_thread=1 in_child=1000 in_parent=1000
// edges: repeat>in_child repeat>in_parent
// open: yes
// The child's first event is a new thread's. Its main thread must not go on writing as its parent.
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) void* in_thread(void* unused) { return unused; }
__attribute__((noipa)) void in_child(void) { __asm__(""); }
__attribute__((noipa)) void in_parent(void) { __asm__(""); }
__attribute__((noipa)) void repeat(void (*function)(void), int count) {
  for (int i = 0; i < count; i++) function();
}

int main(void) {
  repeat(in_child, 1);
  if (fork() == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    repeat(in_child, 999);
    _exit(0);
  }
  wait(NULL);
  repeat(in_parent, 1000);
  puts("ok");
}
