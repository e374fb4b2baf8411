// The format of the file "log", which ../log.py reads.
#pragma once

#include <stdint.h>

enum Kind {
  ENTER = 1,
  TAIL_CALL,
  LANDING,
  RETURNING,
  RETURN,
  SIGNED,
  UNSIGNED,
  REAL,
  TEXT,
  TICK,
  EXIT_THREAD,
  BEGIN_CHILD,
  CREATE_FIBER,
  RESUME_FIBER,
  LEAVE_FIBER,
};

struct Record {
  uint32_t kind;
  uint32_t thread;
  uint64_t value;
};

void open_log(void);

/// Returns the record's number. Safe in any thread, child or signal handler.
uint32_t append(enum Kind kind, uint64_t value);

/// Makes later records carry the caller's thread id, and returns the id that they had.
uint32_t identify_thread(void);
