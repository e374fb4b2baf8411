// What the kernel leaves on a new program's stack.
//
//    sp -> | argc | arguments, 0 | environment, 0 | pairs of type and value, AT_NULL |
#pragma once

#include "libmcount/text.h"

#include <elf.h>

namespace tracer::runtime {

class InitialStack {
public:
  explicit InitialStack(uintptr_t* sp) : environment_(reinterpret_cast<char**>(sp + *sp + 2)) {
    char** end = environment_;
    while (*end) end++;
    auxiliary_ = reinterpret_cast<uintptr_t*>(end + 1);
  }

  /// Null if there is none.
  const char* variable(const char* name) const {
    for (char** entry = environment_; *entry; entry++)
      if (const char* rest = after_prefix(*entry, name); rest && *rest == '=') return rest + 1;
    return nullptr;
  }

  uintptr_t value(uintptr_t type) const { return *place_of(type); }
  void set_value(uintptr_t type, uintptr_t value) const {
    if (uintptr_t* place = place_of(type); place[-1] == type) *place = value;
  }

private:
  /// That of AT_NULL if there is none.
  uintptr_t* place_of(uintptr_t type) const {
    uintptr_t* entry = auxiliary_;
    while (*entry != type && *entry != AT_NULL) entry += 2;
    return entry + 1;
  }

  char** environment_;
  uintptr_t* auxiliary_;
};

} // namespace tracer::runtime
