// A signal handler can interrupt a read between the test of its page and the load, and take that page away.
// The read can't be waited for, and will go on. So the instruction that it will load with is taken out.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Once they are revoked, it loads nothing and returns anything. A section lists each copy of it.
[[gnu::always_inline]] inline uintptr_t load_revocably(uintptr_t address) {
  uintptr_t word;
  asm volatile("1: " TRACER_LOAD_WORD "\n"
               ".pushsection tracer_loads, \"a\"; .balign 4; .long 1b - .; .popsection"
               : "=r"(word)
               : "r"(address));
  return word;
}

/// For good.
void revoke_loads();

enum Revocation : uint32_t { not_revoked, being_revoked, revoked };
extern uint32_t revocation;

/// Whether the loads before this call have given what the memory holds.
inline bool were_loads_real() {
  order_accesses();
  return load(revocation) == not_revoked;
}

} // namespace tracer::runtime

#pragma GCC visibility pop
