// A call, a tail call and a library call, for breakpoints.c.
#include <stdlib.h>

static const char* volatile one = "1";

__attribute__((noinline)) int leaf(int value) { return value + (*one - '0'); }
__attribute__((noinline)) int pass_on(int value) { return leaf(value); }
__attribute__((noinline)) int outer(int value) { return pass_on(value) + (int)strtol(one, NULL, 10); }
