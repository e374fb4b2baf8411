#include "libmcount/ring_chain.h"

#include "libmcount/session.h"
#include "libmcount/thinning.h"
#include "libmcount/windows.h"

namespace tracer::runtime {
namespace {

abi::Ring* ring_at(uint32_t link) { return link ? &mapped_slot(link >> abi::link_slot_shift).ring : nullptr; }
abi::Ring* next_of(const abi::Ring& ring) { return ring_at(load(ring.link)); }
uint32_t link_to(const abi::Ring& ring) { return ring.slot << abi::link_slot_shift | abi::link_is_set; }

/// For a recorder that takes every event: a few time slices' worth, so that a busy machine loses none.
constexpr uint32_t backlog = 16;

uint32_t rings_to_keep() {
  return session->retention.whole_rings + (load(session->retention.is_lazy) ? 0 : backlog);
}

/// Leaves room for the rings of a few snapshots, which the recorder has yet to take.
uint32_t slots_for_snapshots() { return 3 * (session->retention.whole_rings + 1); }
uint32_t most_slots() { return slots_for_snapshots() + 2 * backlog; }

/// Bounds the memory that the backlogs of all threads take together.
bool are_backlogs_full() {
  uint32_t further_slots = 0;
  for (uint32_t slot = 0; slot < load(session->slab_count) * abi::slots_per_slab; slot++)
    further_slots += (load(session->owners[slot]) & abi::owner_is_ring) != 0;
  return further_slots >= slots_for_snapshots() + 6 * backlog;
}

/// Whether the thread could go on thinning, if it kept all that it has.
bool can_keep_all(const RingChain& chain) {
  uint32_t available = most_slots() - chain.further_slots;
  for (const abi::Ring* ring = chain.oldest; load(ring->is_done); ring = next_of(*ring)) available++;
  return available >= rings_to_keep() + 2;
}

void move_anchor(Writer& writer) {
  RingChain& chain = writer.chain;
  while (load(chain.anchor->link) & abi::link_is_taken) chain.anchor = next_of(*chain.anchor);
  const uint32_t pins = load(session->retention.pins);
  if (pins == chain.pins_seen) return;
  chain.pins_seen = pins;
  if (can_keep_all(chain)) chain.anchor = writer.ring;
}

/// The ring behind the anchor, if so many follow it.
abi::Ring* spare_ring(const Writer& writer, uint32_t followers) {
  abi::Ring* ring = next_of(*writer.chain.anchor);
  return ring && writer.ring->serial - ring->serial >= followers ? ring : nullptr;
}

void thin_up_to(RingChain& chain, const abi::Ring& ring, uint32_t words) {
  if (chain.thinning.ring != &ring)
    begin_thinning(chain.thinning, ring, load(chain.anchor->link) & abi::link_has_prelude, *next_of(ring));
  thin(chain.thinning, words, *next_of(ring));
}

/// Unless `may_lose`, a ring whose remnants don't fit is left to the recorder.
abi::Ring* take_spare_ring(Writer& writer, uint32_t followers, bool may_lose) {
  RingChain& chain = writer.chain;
  uint32_t link = load(chain.anchor->link);
  abi::Ring* ring = link & abi::link_is_taken ? nullptr : spare_ring(writer, followers);
  if (!ring) return nullptr;
  thin_up_to(chain, *ring, abi::ring_words);
  chain.thinning.ring = nullptr;
  if (chain.thinning.has_overflowed) ask_for_drain();
  if (chain.thinning.has_overflowed && !may_lose) {
    chain.anchor = ring;
    return nullptr;
  }
  machine::fence();
  const uint32_t past = link_to(*next_of(*ring)) | abi::link_has_prelude;
  const bool is_ours = __atomic_compare_exchange_n(&chain.anchor->link, &link, past, false, __ATOMIC_RELAXED,
                                                   __ATOMIC_RELAXED);
  return is_ours ? ring : nullptr;
}

abi::Ring* take_finished_ring(Writer& writer) {
  RingChain& chain = writer.chain;
  abi::Ring* ring = chain.oldest;
  if (!load(ring->is_done)) return nullptr;
  machine::fence();
  move_anchor(writer); // The link from it has been taken by now.
  chain.oldest = next_of(*ring);
  return ring;
}

abi::Ring* take_new_ring(RingChain& chain, const Uninterrupted& uninterrupted) {
  if (chain.further_slots >= most_slots() ||
      (chain.further_slots >= slots_for_snapshots() && are_backlogs_full()))
    return nullptr;
  const ClaimedSlot claimed =
      claim_free_slot(chain.first_slot | abi::owner_is_ring, ProcessLock(uninterrupted));
  if (!claimed.slot) return nullptr;
  chain.further_slots++;
  claimed.slot->ring.slot = claimed.number;
  claimed.slot->ring.end = abi::ring_words;
  return &claimed.slot->ring;
}

abi::Ring* take_ring(Writer& writer, const Uninterrupted& uninterrupted) {
  move_anchor(writer);
  if (abi::Ring* ring = take_spare_ring(writer, rings_to_keep(), !can_keep_all(writer.chain))) return ring;
  if (abi::Ring* ring = take_finished_ring(writer)) return ring;
  if (abi::Ring* ring = take_new_ring(writer.chain, uninterrupted)) return ring;
  // Memory is short. Less history is better than a wait.
  move_anchor(writer);
  return take_spare_ring(writer, 1, true);
}

} // namespace

void begin_chain(Writer& writer, uint32_t slot) {
  writer.chain.oldest = writer.chain.anchor = writer.ring;
  writer.chain.first_slot = writer.ring->slot = slot;
  writer.chain.pins_seen = load(session->retention.pins);
}

void thin_in_step(Writer& writer, const Uninterrupted&) {
  move_anchor(writer);
  if (const abi::Ring* ring = spare_ring(writer, rings_to_keep()))
    thin_up_to(writer.chain, *ring, static_cast<uint32_t>(writer.cursor) - writer.ring->first);
}

abi::Ring* link_next_ring(Writer& writer, const Uninterrupted& uninterrupted) {
  abi::Ring* next = stop_if_recorder_is_gone() ? nullptr : take_ring(writer, uninterrupted);
  if (!next) return nullptr;
  if (writer.chain.thinning.ring == next) writer.chain.thinning.ring = nullptr;
  // Where it was left off, its words look free. Those before that look written, as a lagging cursor needs.
  const auto cursor = static_cast<uint32_t>(writer.cursor) + TRACER_STRETCH;
  next->first = cursor + (next->end - cursor) % (2 * abi::ring_words);
  next->read = next->first - abi::ring_words;
  next->is_waiting = next->is_done = next->link = 0;
  next->serial = writer.ring->serial + 1;
  publish(writer.ring->link, link_to(*next));
  machine::fence();
  return next;
}

void ask_for_drain() {
  if (!__atomic_exchange_n(&session->retention.wants_drain, 1U, __ATOMIC_RELAXED)) ring_doorbell();
}

} // namespace tracer::runtime
