// On x86-64, steps through the same calls again and again. A handler makes one call of its own at the first
// instruction, then at the second, and so on. Prints how many rounds that took.
// Steps are slow, so each round steps through only one of six stretches, which each have one hook.
#include <signal.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))

#define STRETCHES 6
#define TEXT "a few words"

static volatile int steps_left, stretch;

#define START_OF_STRETCH(number)                                                                             \
  if (stretch == (number))                                                                                   \
    __asm__ volatile("pushf; orw $0x100, (%%rsp); popf" ::: "memory");                                       \
  else                                                                                                       \
    __asm__ volatile("pushf; andw $~0x100, (%%rsp); popf" ::: "memory")

TRACED void intruder(long a, const char* text) { __asm__ volatile("" ::"r"(a), "r"(text)); }

TRACED long add(long a, long b) {
  START_OF_STRETCH(4);
  return a + b;
}

TRACED long inner(long a) {
  char far[300 << 10];
  __asm__ volatile("" ::"r"(far) : "memory");
  START_OF_STRETCH(3);
  const long sum = add(a, 1000);
  START_OF_STRETCH(5);
  return sum + 1;
}

TRACED long outer(long a, const char* text) {
  (void)text;
  START_OF_STRETCH(2);
  const long sum = inner(a);
  START_OF_STRETCH(6);
  return sum + 1;
}

UNTRACED static void on_step(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  if (--steps_left != 0) return;
  intruder(-7, "text");
  ((ucontext_t*)context)->uc_mcontext.gregs[17] &= ~0x100; // The flags: no more steps.
}

UNTRACED int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
  int round = 0;
  for (; round < 300; round++) outer(round, TEXT); // Long enough for a function of -N to prove brief.
  for (stretch = 1; stretch <= STRETCHES; stretch++, steps_left = 0) {
    for (int step = 1; steps_left <= 0; step++, round++) {
      steps_left = step;
      START_OF_STRETCH(1);
      const long sum = outer(round, TEXT);
      START_OF_STRETCH(STRETCHES + 1);
      if (sum != round + 1002) return 1;
    }
  }
  printf("%d\n", round);
  return 0;
}
