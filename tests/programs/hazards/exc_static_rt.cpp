// Exceptions cross traced frames while the unwinder and the C++ runtime are linked into the program itself.
// build: c++ -O0 -pg -static-libgcc -static-libstdc++
// build: c++ -O2 -pg -static-libgcc -static-libstdc++
// out: returned 420, caught 380, released 40
// calls: main=1 attempt=40 relay=40 guarded=40 validate=40 release=40 recovered=20
// edges: main>attempt attempt>relay relay>guarded guarded>validate guarded>release attempt>recovered
#include <cstdio>

#define TRACED __attribute__((noipa))
#define BARRIER() asm volatile("" ::: "memory")

struct Rejected {
  int value;
};

static int returned, caught, released;

TRACED void release() { released++; }

TRACED void recovered(int value) { caught += value; }

struct Guard {
  __attribute__((always_inline)) ~Guard() { release(); }
};

TRACED int validate(int value) {
  if (value % 2 == 0) throw Rejected{value};
  return value;
}

TRACED int guarded(int value) {
  Guard guard;
  return validate(value);
}

TRACED int relay(int value) { return guarded(value) + 1; }

TRACED void attempt(int value) {
  try {
    returned += relay(value);
  } catch (const Rejected& rejected) {
    recovered(rejected.value);
  }
  BARRIER();
}

int main() {
  for (int value = 0; value < 40; value++) attempt(value);
  std::printf("returned %d, caught %d, released %d\n", returned, caught, released);
  return 0;
}
