// A little of all that a reader meets: shared callees, recursion, sleep, a thread, a child and a longjmp.
// The tests give odd0 to odd9 hostile names afterwards.
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

void odd0(void) { usleep(300); }
void odd1(void) { usleep(300); }
void odd2(void) { usleep(300); }
void odd3(void) { usleep(300); }
void odd4(void) { usleep(300); }
void odd5(void) { usleep(300); }
void odd6(void) { usleep(300); }
void odd7(void) { usleep(300); }
void odd8(void) { usleep(300); }
void odd9(void) { usleep(300); }

static jmp_buf back;

void leaf(void) {}
void twig(void) {
  leaf();
  leaf();
}
void ping(int n);
void pong(int n) {
  twig();
  ping(n - 1);
}
void ping(int n) {
  if (n > 0) pong(n);
}
void jump(void) { longjmp(back, 1); }
void* worker(void* unused) {
  ping(2);
  usleep(300);
  return unused;
}

int main(int argc, char** argv) {
  ping(3);
  twig();
  odd0();
  odd1();
  odd2();
  odd3();
  odd4();
  odd5();
  odd6();
  odd7();
  odd8();
  odd9();
  if (argc > 1) return 0;

  pthread_t thread;
  pthread_create(&thread, 0, worker, 0);
  pthread_join(thread, 0);
  if (fork() == 0) {
    twig();
    return 0;
  }
  wait(0);
  if (!setjmp(back)) jump();
  return 0;
}
