#include "libmcount/revocable_loads.h"

#include "libmcount/code.h"
#include "libmcount/system.h"

extern "C" [[gnu::visibility("hidden")]] const int32_t __start_tracer_loads[], __stop_tracer_loads[];

namespace tracer::runtime {

uint32_t revocation;

/// It takes no `ProcessLock`, which the caller may hold.
void revoke_loads() {
  if (load(revocation) == revoked) return;
  const Uninterrupted uninterrupted;
  if (swap_shared(revocation, not_revoked, being_revoked)) {
    for (const int32_t* entry = __start_tracer_loads; entry != __stop_tracer_loads; entry++) {
      const Range instruction{address_of(entry) + *entry, address_of(entry) + *entry + 4};
      if (!open_code(instruction)) continue;
      machine::revoke_load(instruction.begin);
      close_code(instruction);
    }
    publish(revocation, uint32_t{revoked});
  }
  // In a forked child, the thread that began may be missing.
  for (uint32_t naps = 0; load(revocation) != revoked && naps < 20'000; naps++) nap();
  store(revocation, uint32_t{revoked});
}

} // namespace tracer::runtime
