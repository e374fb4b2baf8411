// The ways to the functions in abi/stand_ins.h. The stand-ins that preload/ shares get them from `find_next`.
#pragma once

#include "libmcount/preload/unwind_tables.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Null if the program has none.
void* find_original(const char* name);

template <typename Function>
Function* find_original_once(void*& known, const char* name) {
  if (!load(known)) store(known, find_original(name));
  return reinterpret_cast<Function*>(load(known));
}

// What the C library would answer if it knew of the runtime.
uintptr_t find_table_or_ours(uintptr_t address, int* count);
int find_object_or_ours(uintptr_t address, FoundObject* found);

} // namespace tracer::runtime

#pragma GCC visibility pop
