// Functions that call one another at random, and so are open many times over. A filter drops some of those
// calls, and the name of a caller then doesn't say which of them it is. Given a seed, it runs for longer, and
// some rounds stay shallow.
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define TRACED __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

typedef int Function(int depth);
static Function one, two, three, four;

static unsigned state = 1;
static int deepest = 7;
static int is_in_handler;
static sigjmp_buf* target;

INLINED unsigned below(unsigned limit) { return (state = state * 1103515245 + 12345) / 65536 % limit; }

INLINED int call_any(int depth) {
  static Function* const functions[] = {one, two, three, four};
  return functions[below(4)](depth + 1);
}

TRACED int leaf(void) { return 1; }

TRACED void handler(int number __attribute__((unused))) {
  is_in_handler = 1;
  call_any(4);
  is_in_handler = 0;
}

TRACED void attempt(int depth) {
  sigjmp_buf here;
  sigjmp_buf* const outer = target;
  const int was_in_handler = is_in_handler;
  target = &here;
  if (!sigsetjmp(here, 1)) call_any(depth);
  target = outer;
  is_in_handler = was_in_handler;
}

INLINED int body(int depth) {
  if (depth > deepest) return leaf();
  for (unsigned left = below(3); left > 0; left--) {
    const unsigned choice = below(24);
    if (choice == 0 && target) siglongjmp(*target, 1);
    if (choice == 1 && !is_in_handler) raise(SIGUSR1);
    if (choice == 2) attempt(depth);
    if (choice > 2) call_any(depth);
  }
  return below(2) ? call_any(depth) : depth;
}

TRACED static int one(int depth) { return body(depth); }
TRACED static int two(int depth) { return body(depth); }
TRACED static int three(int depth) { return body(depth); }
TRACED static int four(int depth) { return body(depth); }

int main(int count, char** words) {
  const int has_seed = count > 1;
  if (has_seed) state = strtoul(words[1], 0, 10);
  signal(SIGUSR1, handler);
  for (int round = 0; round < (has_seed ? 600 : 40); round++) {
    if (has_seed) deepest = round / 3 % 2 ? 1 : 7;
    call_any(0);
  }
  return 0;
}
