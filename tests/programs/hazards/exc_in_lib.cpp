// An exception leaves a traced shared library, and the program catches it, rethrows it and catches it again.
// lib: parser -O2 -pg -DLIBRARY
// build: c++ -O0 -pg -L. -lparser -Wl,-rpath,$ORIGIN
// build: c++ -O2 -pg -L. -lparser -Wl,-rpath,$ORIGIN
// build: clang++ -O2 -pg -L. -lparser -Wl,-rpath,$ORIGIN
// out: returned 400, caught 380, rethrown 20, released 40
// calls: main=1 attempt=40 relay=40 parse=40 validate=40 release=40 note_rethrow=20 recovered=20
// edges: main>attempt attempt>relay relay>parse parse>validate parse>release
// edges: relay>note_rethrow attempt>recovered
#include <cstdio>

#ifdef __clang__
#define TRACED __attribute__((noinline, weak)) /* weak hides the body from callers, as noipa does */
#else
#define TRACED __attribute__((noipa))
#endif
#define BARRIER() asm volatile("" ::: "memory")

struct Rejected {
  int value;
};

int parse(int value);
extern int released;

#ifdef LIBRARY

int released;

TRACED void release() { released++; }

struct Guard {
  __attribute__((always_inline)) ~Guard() { release(); }
};

TRACED int validate(int value) {
  if (value % 2 == 0) throw Rejected{value};
  return value;
}

TRACED int parse(int value) {
  Guard guard;
  return validate(value);
}

#else

static int returned, caught, rethrown;

TRACED void note_rethrow() { rethrown++; }

TRACED void recovered(int value) { caught += value; }

TRACED int relay(int value) {
  try {
    return parse(value);
  } catch (...) {
    note_rethrow();
    throw;
  }
}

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
  std::printf("returned %d, caught %d, rethrown %d, released %d\n", returned, caught, rethrown, released);
  return 0;
}

#endif
