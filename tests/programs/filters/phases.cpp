// Shallow phases, in which a limit on depth hides nothing, take turns with deep ones. Calls end in all ways.
#include <csetjmp>

#define TRACED extern "C" __attribute__((noipa))

static std::jmp_buf target;
static volatile int sum;

TRACED void leaf() { sum = sum + 1; }

TRACED void dive(int levels, int how) {
  leaf();
  if (levels > 0) dive(levels - 1, how);
  if (how == 1) throw 0;
  if (how == 2) std::longjmp(target, 1);
  leaf();
}

TRACED void wanted(int levels, int how) {
  dive(levels, how);
  leaf();
}

TRACED void phase(int rounds, int levels) {
  for (volatile int i = 0; i < rounds; i = i + 1) {
    try {
      if (!setjmp(target)) wanted(levels, i % 101);
    } catch (int) {
      leaf();
    }
  }
}

int main() {
  phase(1000, 40);
  phase(330'000, 1);
  phase(1000, 40);
  phase(20'000, 8);
}
