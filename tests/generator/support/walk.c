#include "support.h"

#include <unwind.h>

extern const char __executable_start[], etext[];

uint32_t place_in_program(const void* address) {
  const char* code = address;
  return code >= __executable_start && code < etext ? code - __executable_start : 0;
}

struct Walk {
  uint32_t hash;
  int callers_left;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context* context, void* argument) {
  struct Walk* walk = argument;
  const uint32_t place = place_in_program((const void*)_Unwind_GetIP(context));
  if (place) walk->hash = walk->hash * 31 + place;
  return place && --walk->callers_left == 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
}

uint32_t hash_of_callers(void) {
  struct Walk walk = {0, 6};
  _Unwind_Backtrace(visit, &walk);
  return walk.hash;
}
