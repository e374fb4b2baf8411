// The little of <string.h> that the runtime needs.
#pragma once

#include "libmcount/state.h"

namespace tracer::runtime {

inline size_t length_of(const char* text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

/// What follows `prefix` in `text`, or null if it doesn't start with that.
template <typename Char>
Char* after_prefix(Char* text, const char* prefix) {
  while (*prefix && *text == *prefix) text++, prefix++;
  return *prefix ? nullptr : text;
}

inline bool is_same_text(const char* one, const char* other) {
  const char* rest = after_prefix(one, other);
  return rest && !*rest;
}

/// Returns the end of the copy, where it has put a terminator.
inline char* copy_text(char* to, const char* from) {
  while ((*to = *from++)) to++;
  return to;
}

/// The same for a number, in decimal.
inline char* copy_number(char* to, uint32_t number) {
  char digits[11] = {};
  char* first = digits + sizeof digits - 1;
  for (; number != 0 || !*first; number /= 10) *--first = static_cast<char>('0' + number % 10);
  return copy_text(to, first);
}

} // namespace tracer::runtime
