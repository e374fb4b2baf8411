// The recipe for each place that calls a hook. The recorder supplies them as they are first needed.
#pragma once

#include "libmcount/chains.h"
#include "libmcount/system.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The assembly on ARM loads the address and the return slot's offset as a pair.
struct alignas(8) Site {
  uintptr_t address = 0;
  abi::Recipe recipe = {{}, {}, 0};
  uint32_t program = 0; ///< See values.h.
  uint32_t next = 0;
};

static_assert(sizeof(uintptr_t) == 8 ||
              (offsetof(Site, recipe.return_slot.offset) == 4 && offsetof(Site, next) == TRACER_SITE_NEXT));

inline constexpr uint32_t max_sites = TRACER_POOL_SIZE / TRACER_STUB_SIZE;
extern Site sites[max_sites] asm("tracer_sites");
extern uint32_t site_buckets[bucket_count];

inline const Site* find_site(uintptr_t address) {
  return Chains<Site>{sites, site_buckets}.find(bucket_of(address),
                                                [&](const Site& site) { return site.address == address; });
}

/// Null if the process isn't traced, or the table is full.
const Site* ask_for_site(uintptr_t address, abi::Hook hook);

void add_site(const abi::Site& site, const ProcessLock&);
void forget_sites(Range code, const ProcessLock&);

} // namespace tracer::runtime

#pragma GCC visibility pop
