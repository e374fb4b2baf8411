// x86-64 functions with Microsoft's calling convention, which gcc doesn't mark in DWARF.
#ifdef __clang__
#define TRACED __attribute__((ms_abi, noinline))
#else
#define TRACED __attribute__((ms_abi, noipa))
#endif

typedef struct {
  long a, b;
} Two;
typedef struct {
  long a, b, c;
} Three;

volatile double sink;

TRACED int integers(int a, int b, int c, int d, int e) { return a + b + c + d + e; }
TRACED double second(double a, int b) { return a + b; }
TRACED double shifted(int unused, double b) { return sink = b; }
TRACED long two(Two a) { return a.a + a.b; }
TRACED long three(Three a) { return a.a + a.c; }
TRACED Two made(double a) { return (Two){(long)a, 2}; }
TRACED Two bare(void) { return (Two){(long)sink, 2}; }

int main(void) {
  sink = integers(1, 2, 3, 4, 5); // => integers(1, 2, 3, 4, 5) = 15
  sink = second(1.5, 2);          // => second(1.5, 2) = 3.5
  sink = shifted(1, 2.5);         // => shifted(1, 2.5) = 2.5
  sink = two((Two){1, 2});        // => two({a: 1, b: 2}) = 3
  sink = three((Three){1, 2, 3}); // => three({a: 1, b: 2, c: 3}) = 4
  sink = made(1).b;               // => made(1.0) = {a: 1, b: 2}
  sink = bare().b;                // => bare() = {a: 2, b: 2}
  return 0;
}
