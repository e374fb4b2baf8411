// The recipe for each place that calls a hook. The recorder supplies a module's when that is loaded.
#pragma once

#include "libmcount/edges.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The assembly on ARM loads the address and the return slot's offset as a pair.
struct alignas(8) Site {
  uintptr_t address = 0;
  abi::Recipe recipe = {{}, {}, 0};
  uint32_t program = 0; ///< See values.h.
  uint32_t next = 0;
  abi::SiteActions actions = {};
};

static_assert(sizeof(uintptr_t) == 8 ||
              (offsetof(Site, recipe.return_slot.offset) == 4 && offsetof(Site, next) == TRACER_SITE_NEXT));

inline constexpr uint32_t max_sites = abi::site_capacity(sizeof(uintptr_t));
extern Site sites[max_sites] asm("tracer_sites");
extern uint32_t site_buckets[bucket_count];

inline const Site* find_site(uintptr_t address) {
  return Chains<Site>{sites, site_buckets}.find(bucket_of(address),
                                                [&](const Site& site) { return site.address == address; });
}

/// Null once its code is unloaded.
inline const Site* site_of(const Edge& edge) {
  const Site* site = find_site(edge.key.plain_site());
  return site ? site : find_site(EdgeKey::hidden_from_assembly(edge.key.site));
}

/// Null if the process isn't traced, or the table is full.
const Site* ask_for_site(uintptr_t address, abi::Hook hook);

void add_site(const abi::Site& site, const ProcessLock&);
void add_sites(const abi::Site* first, uint32_t count, const ProcessLock&);
void forget_sites(Range code, const ProcessLock&);
/// The most that there have been at one time.
uint32_t site_count();

inline const Site* site_at(uintptr_t address, abi::Hook hook) {
  const Site* site = find_site(address);
  return site ? site : ask_for_site(address, hook);
}

} // namespace tracer::runtime

#pragma GCC visibility pop
