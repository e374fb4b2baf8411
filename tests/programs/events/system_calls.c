// For -k: page faults, and system calls in a thread, in a child and after an exec. With "wait", it stays
// until its input ends.
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void greet(void) { write(1, "hello\n", 6); }
void nap(void) { usleep(20000); }
void ask(void) { syscall(SYS_getpgid, 0); }

void touch(void) {
  static volatile char pages[6][1 << 16];
  for (int i = 1; i < 6; i++) pages[i][0] = 1;
}

void* work(void* nothing) {
  ask();
  return nothing;
}

int main(int count, char** words) {
  if (count > 1 && strcmp(words[1], "again") == 0) return ask(), 0;
  greet();
  char byte;
  if (count > 1) return (int)read(0, &byte, 1);
  nap();
  touch();
  for (int i = 0; i < 100; i++) ask();
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, 0);
  if (fork() == 0) {
    ask();
    execl("/proc/self/exe", words[0], "again", (char*)0);
  }
  wait(0);
}
