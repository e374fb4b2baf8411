// A small call tree with one slow path. Its leaf `d` is in another source file.
#include <unistd.h>

void d(void);
void c(void) { d(); }
void b(void) { c(), d(); }
void slow(void) { usleep(120000), c(); }
void a(void) { b(), slow(), c(); }
void e(void) { b(); }
int main(void) { a(), e(); }

#include "leaf.c"
