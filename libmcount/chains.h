// A hash table that can be read without a lock, also by a signal handler in the middle of a change.
#pragma once

#include "libmcount/state.h"

namespace tracer::runtime {

inline constexpr uint32_t bucket_count = 1U << TRACER_BUCKET_BITS;
/// Buckets are random, so this many entries already touch a good part of their pages.
inline constexpr uint32_t many_entries = 32;

inline uint32_t bucket_of(uintptr_t site, uintptr_t caller = 0) {
  return machine::hash(site, caller) % bucket_count;
}

/// Buckets and `Entry::next` hold byte offsets into `entries`, whose first is unused. An entry is never
/// moved, so a reader can go on from one that has just been taken out.
template <typename Entry>
struct Chains {
  Entry* entries;
  uint32_t* buckets;

  Entry* at(uint32_t offset) const { return reinterpret_cast<Entry*>(address_of(entries) + offset); }
  uint32_t offset_of(const Entry& entry) const { return address_of(&entry) - address_of(entries); }

  template <typename Matches>
  Entry* find(uint32_t bucket, Matches matches) const {
    for (uint32_t offset = load(buckets[bucket]); offset; offset = load(at(offset)->next))
      if (matches(*at(offset))) return at(offset);
    return nullptr;
  }

  /// Needs no lock.
  void insert(uint32_t bucket, Entry& entry) const {
    do store(entry.next, load(buckets[bucket]));
    while (!swap_shared(buckets[bucket], entry.next, offset_of(entry)));
  }

  /// For one thread at a time.
  void remove(uint32_t bucket, const Entry& entry) const {
    if (swap_shared(buckets[bucket], offset_of(entry), entry.next)) return;
    for (uint32_t offset = load(buckets[bucket]); offset; offset = at(offset)->next)
      if (at(offset)->next == offset_of(entry)) return store(at(offset)->next, entry.next);
  }
};

} // namespace tracer::runtime
