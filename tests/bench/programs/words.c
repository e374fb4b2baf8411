// Held out: nothing in the tracer was tuned on it. Splits text into words, and counts them in a search tree.
#include <stdio.h>
#include <stdlib.h>

#define CALLED __attribute__((noinline))

struct Word {
  char text[12];
  long count;
  struct Word* sides[2];
};

static unsigned seed = 1;

CALLED static char next_letter(void) {
  seed = seed * 1103515245 + 12345;
  return "   etaoinshr"[(seed >> 16) % 12];
}

CALLED static void read_word(char* text) {
  int length = 0;
  while (length < 4 && (text[length] = next_letter()) != ' ') length++;
  text[length] = 0;
}

CALLED static int compare(const char* left, const char* right) {
  while (*left && *left == *right) left++, right++;
  return *left - *right;
}

CALLED static struct Word* find(struct Word** place, const struct Word* wanted) {
  for (int order; *place && (order = compare(wanted->text, (*place)->text));)
    place = &(*place)->sides[order > 0];
  if (!*place) *(*place = malloc(sizeof **place)) = *wanted;
  return *place;
}

int main(int argc, char** argv) {
  struct Word *root = NULL, word = {0};
  for (long left = atol(argv[1]); left > 0; left--) {
    read_word(word.text);
    find(&root, &word)->count++;
  }
  printf("%ld\n", root->count);
}
