#include "libmcount/sites.h"

#include "libmcount/channel.h"
#include "libmcount/code.h"
#include "libmcount/edges.h"
#include "libmcount/lifecycle.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"

namespace tracer::runtime {

#define TRACER_SITES_SIZE (TRACER_POOL_SIZE / TRACER_STUB_SIZE * (24 + 2 * __SIZEOF_POINTER__))
static_assert(sizeof sites == TRACER_SITES_SIZE);
TRACER_RESERVE(tracer_sites, TRACER_SITES_SIZE);
uint32_t site_buckets[bucket_count];

namespace {
constexpr Chains<Site> site_chains{sites, site_buckets};
uint32_t last_site;
uintptr_t writable_site_bytes;

/// Otherwise nearly every new function would cost its caller a page fault or two.
void touch_buckets() {
  constexpr int populate_write = 23; // MADV_POPULATE_WRITE, from Linux 5.14.
  syscall(SYS_madvise, address_of(site_buckets) & -page_size, sizeof site_buckets, populate_write);
  syscall(SYS_madvise, address_of(tracer_edge_buckets) & -page_size, sizeof site_buckets, populate_write);
}

} // namespace

const Site* ask_for_site(uintptr_t address, abi::Hook hook) {
  const Uninterrupted uninterrupted;
  if (!prepare_thread(uninterrupted)) return nullptr;
  const ProcessLock lock(uninterrupted);
  if (!find_site(address) && last_site + 1 < max_sites)
    ask({.kind = abi::MessageKind::unknown_site, .unknown_site = {address, hook, current_tid()}}, lock);
  const Site* site = find_site(address);
  if (!site && !has_stopped()) count_loss(abi::Loss::calls_no_stub);
  return site;
}

void add_site(const abi::Site& site, const ProcessLock&) {
  const auto address = static_cast<uintptr_t>(site.address);
  if (last_site + 1 == max_sites || find_site(address)) return;
  if (!grow_table(sites, writable_site_bytes, (last_site + 2) * sizeof(Site))) return;
  if (last_site == 0) touch_buckets();
  Site& entry = sites[++last_site];
  entry.address = address;
  entry.recipe = site.recipe;
  entry.program = site.program;
  site_chains.insert(bucket_of(address), entry);
}

void forget_sites(Range code, const ProcessLock&) {
  for (uint32_t i = 1; i <= last_site; i++)
    if (code.contains(sites[i].address)) site_chains.remove(bucket_of(sites[i].address), sites[i]);
}

} // namespace tracer::runtime
