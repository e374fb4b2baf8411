// Counts words in a hash table. With fewer BUCKETS, its chains grow long.
#include <stdlib.h>

#ifndef BUCKETS
#define BUCKETS 4096
#endif

struct Word {
  struct Word* next;
  unsigned key;
  int count;
};

static struct Word* table[BUCKETS];

unsigned next_word(unsigned* state) {
  for (int letter = 0; letter < 200; letter++) *state = *state * 1103515245 + 12345;
  return (*state >> 8) % 4000;
}

struct Word* find_word(unsigned key) {
  struct Word* word = table[key % BUCKETS];
  while (word && word->key != key) word = word->next;
  return word;
}

void count_word(unsigned key) {
  struct Word* word = find_word(key);
  if (!word) {
    word = malloc(sizeof *word);
    *word = (struct Word){table[key % BUCKETS], key, 0};
    table[key % BUCKETS] = word;
  }
  word->count++;
}

int main(void) {
  unsigned state = 1;
  for (int i = 0; i < 10000; i++) count_word(next_word(&state));
}
