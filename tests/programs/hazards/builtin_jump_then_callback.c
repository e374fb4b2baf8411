// build: cc -O2 -pg
// calls: outer=2 jumper=2 callback=2
// edges: main>callback outer>jumper
// ends: outer=unwound jumper=unwound
// After a jump that no library function makes, untraced code goes deeper than the calls that were left.
#define TRACED __attribute__((noinline))

static void* landing[5];
static volatile int is_jumping = 1;

TRACED void callback(void) { __asm__ volatile(""); }
TRACED void jumper(void) { __builtin_longjmp(landing, 1); }

TRACED void outer(void) {
  if (is_jumping) jumper();
  is_jumping = 0;
}

__attribute__((noinline, no_instrument_function)) void untraced(void) {
  volatile char deep[4096];
  deep[0] = 0;
  callback();
  deep[1] = 0;
}

int main(void) {
  for (volatile int i = 0; i < 2; i++) {
    if (!__builtin_setjmp(landing)) outer();
    untraced();
  }
  return 0;
}
