// The compiler may call these anywhere. Ours are hidden, so the program's or a sanitizer's are never used.
#include <stddef.h>

extern "C" {

void* memcpy(void* destination, const void* source, size_t size) {
  for (size_t i = 0; i < size; i++) static_cast<char*>(destination)[i] = static_cast<const char*>(source)[i];
  return destination;
}

void* memset(void* destination, int value, size_t size) {
  for (size_t i = 0; i < size; i++) static_cast<char*>(destination)[i] = static_cast<char>(value);
  return destination;
}

int memcmp(const void* left, const void* right, size_t size) {
  const auto* a = static_cast<const unsigned char*>(left);
  const auto* b = static_cast<const unsigned char*>(right);
  for (size_t i = 0; i < size; i++)
    if (a[i] != b[i]) return a[i] - b[i];
  return 0;
}
}

asm(".hidden memcpy, memset, memcmp");
