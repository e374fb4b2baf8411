#define _GNU_SOURCE
#include "records.h"
#include "support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CAPACITY = 1 << 20 };

static struct Record* records; // The first one's `kind` counts the others.
static __thread uint32_t thread;

void open_log(void) {
  const int file = open("log", O_RDWR | O_CREAT | O_TRUNC, 0666);
  if (file < 0 || ftruncate(file, CAPACITY * sizeof *records) != 0) abort();
  records = mmap(NULL, CAPACITY * sizeof *records, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (records == MAP_FAILED) abort();
  close(file);
}

uint32_t identify_thread(void) {
  const uint32_t previous = thread;
  thread = gettid();
  return previous;
}

uint32_t append(enum Kind kind, uint64_t value) {
  const uint32_t number = __atomic_add_fetch(&records->kind, 1, __ATOMIC_RELAXED);
  if (number >= CAPACITY) abort();
  records[number] = (struct Record){kind, thread, value};
  return number;
}

uint32_t log_enter(uint32_t function) { return append(ENTER, function); }
void log_tail_call(void) { append(TAIL_CALL, 0); }
void log_landing(uint32_t frame) { append(LANDING, frame); }
void log_returning(void) { append(RETURNING, 0); }
void log_return(void) { append(RETURN, 0); }
void log_signed(int64_t value) { append(SIGNED, value); }
void log_unsigned(uint64_t value) { append(UNSIGNED, value); }

void log_real(double value) {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  append(REAL, bits);
}

void log_text(const char* text) {
  uint64_t bits;
  __builtin_memcpy(&bits, text, sizeof bits); // Every text has eight letters.
  append(TEXT, bits);
}
