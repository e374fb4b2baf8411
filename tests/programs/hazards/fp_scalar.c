// Floating-point arguments and results, errno, the exception flags and the rounding mode survive every call.
// build: cc -O0 -pg -lm
// build: cc -O2 -pg -lm
// out: 0 wrong values, 0 wrong states
// calls: main=1 of_float=20000 of_double=20000 of_long=20000
// calls: of_complex_float=20000 of_complex_double=20000 of_complex_long=20000
// edges: main>of_float main>of_double main>of_long
// edges: main>of_complex_float main>of_complex_double main>of_complex_long
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((noipa, no_instrument_function))

static const int flags[] = {0, FE_INVALID, FE_DIVBYZERO, 0, FE_INEXACT};
static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_TOWARDZERO};
static int state, wrong_states, wrong_values;

/* Checks the state that the last call of this function left, then sets another.
   All arithmetic in this file is exact, so nothing else raises a flag. */
UNTRACED static void next_state(void) {
  wrong_states += state && (errno != state || fetestexcept(FE_ALL_EXCEPT) != flags[state % 5] ||
                            fegetround() != modes[state % 3]);
  state++;
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(flags[state % 5]);
  fesetround(modes[state % 3]);
  errno = state;
}

#define DEFINE(name, type)                                                                                   \
  TRACED type name(type a, type b) {                                                                         \
    next_state();                                                                                            \
    return a - b - b;                                                                                        \
  }

DEFINE(of_float, float)
DEFINE(of_double, double)
DEFINE(of_long, long double)
DEFINE(of_complex_float, float complex)
DEFINE(of_complex_double, double complex)
DEFINE(of_complex_long, long double complex)

#define CHECK(name, a, b)                                                                                    \
  do {                                                                                                       \
    next_state();                                                                                            \
    wrong_values += name(a, b) != (a) - (b) - (b);                                                           \
  } while (0)

int main(void) {
  for (int n = 0; n < 20000; n++) {
    /* Each value needs nearly the whole precision of its type. */
    float f = 1 + n * FLT_EPSILON;
    double d = 1 + n * DBL_EPSILON;
    long double l = 1 + n * LDBL_EPSILON;
    CHECK(of_float, f, 0.25f);
    CHECK(of_double, d, 0.125);
    CHECK(of_long, l, 0.375L);
    CHECK(of_complex_float, CMPLXF(f, -f), CMPLXF(0.25f, -0.125f));
    CHECK(of_complex_double, CMPLX(d, -d), CMPLX(0.125, -0.375));
    CHECK(of_complex_long, CMPLXL(l, -l), CMPLXL(0.375L, -0.25L));
  }
  next_state();
  printf("%d wrong values, %d wrong states\n", wrong_values, wrong_states);
  return 0;
}
