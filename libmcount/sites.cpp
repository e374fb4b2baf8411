#include "libmcount/sites.h"

#include "libmcount/channel.h"
#include "libmcount/code.h"
#include "libmcount/edges.h"
#include "libmcount/filter.h"
#include "libmcount/lifecycle.h"
#include "libmcount/patience.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"

namespace tracer::runtime {

#define TRACER_SITES_SIZE (TRACER_POOL_SIZE / TRACER_STUB_SIZE * 40)
static_assert(sizeof sites == TRACER_SITES_SIZE);
TRACER_RESERVE(tracer_sites, TRACER_SITES_SIZE);
uint32_t site_buckets[bucket_count];

namespace {
constexpr Chains<Site> site_chains{sites, site_buckets};
uint32_t last_site;
uintptr_t writable_site_bytes;

/// A chain of the entries whose code was unloaded. A reader that strays into it finds nothing, and then looks
/// again under the lock.
uint32_t first_free;

bool has_room() { return first_free || last_site + 1 < max_sites; }

Site* take_entry() {
  if (first_free) {
    Site* entry = site_chains.at(first_free);
    first_free = entry->next;
    return entry;
  }
  return grow_table(sites, writable_site_bytes, (last_site + 2) * sizeof(Site)) ? &sites[++last_site]
                                                                                : nullptr;
}

} // namespace

const Site* ask_for_site(uintptr_t address, abi::Hook hook) {
  const Uninterrupted uninterrupted;
  if (!prepare_thread(uninterrupted)) return nullptr;
  const ProcessLock lock(uninterrupted);
  if (!find_site(address) && has_room())
    ask({.kind = abi::MessageKind::unknown_site, .unknown_site = {address, hook}}, lock);
  const Site* site = find_site(address);
  if (!site && !has_stopped() && !is_paused()) count_loss(abi::Loss::calls_no_stub);
  return site;
}

void add_site(const abi::Site& site, const ProcessLock&) {
  const auto address = static_cast<uintptr_t>(site.address);
  Site* entry = has_room() && !find_site(address) ? take_entry() : nullptr;
  if (!entry) return;
  if (abi::callers_read(site.recipe.flags))
    __atomic_or_fetch(&session->gate, abi::gate_readers, __ATOMIC_RELAXED);
  entry->recipe = site.recipe;
  entry->program = site.program;
  entry->actions = site.actions;
  order_accesses();
  store(entry->address, address);
  site_chains.insert(bucket_of(address), *entry);
}

void add_sites(const abi::Site* first, uint32_t count, const ProcessLock& lock) {
  if (last_site < many_entries && last_site + count >= many_entries)
    populate(site_buckets, sizeof site_buckets);
  for (uint32_t i = 0; i < count; i++) add_site(first[i], lock);
}

void forget_sites(Range code, const ProcessLock&) {
  forget_droppable_sites(code);
  for (uint32_t i = 1; i <= last_site; i++) {
    Site& site = sites[i];
    if (!site.address || !code.contains(site.address)) continue;
    site_chains.remove(bucket_of(site.address), site);
    store(site.address, uintptr_t{0});
    store(site.next, first_free);
    first_free = site_chains.offset_of(site);
  }
}

uint32_t site_count() { return last_site; }

} // namespace tracer::runtime
