// Three stages over the same buffer, for the gate. PASSES sets the work of one, and CHECKSUM its name.
#include <stdlib.h>
#include <string.h>

#ifndef PASSES
#define PASSES 4
#endif
#ifndef CHECKSUM
#define CHECKSUM checksum
#endif
#define TRACED __attribute__((noipa))

enum { SIZE = 1024 };
static unsigned char packet[SIZE + 1];
static unsigned histogram[256];

TRACED void fill(unsigned seed) {
  for (int i = 0; i < SIZE; i++) packet[i] = (seed = seed * 1664525 + 1013904223) >> 24 | 1;
}

TRACED unsigned CHECKSUM(void) {
  unsigned sum = 0;
  for (int pass = 0; pass < PASSES; pass++)
    for (int i = 0; i < SIZE; i++) sum = (sum ^ packet[i]) * 16777619;
  return sum;
}

TRACED unsigned verify(void) { return CHECKSUM() + strlen((char*)packet); }

TRACED void tally(void) {
  for (int i = 0; i < SIZE; i++) histogram[packet[i]]++;
}

int main(int argc, char** argv) {
  unsigned seed = argc;
  for (int left = atoi(argv[1]); left > 0; left--) {
    fill(seed);
    seed += verify();
    tally();
  }
}
