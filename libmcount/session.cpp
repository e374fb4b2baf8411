#include "libmcount/session.h"

#include "abi/version.h"

#include <errno.h>
#include <linux/futex.h>

namespace tracer::runtime {
namespace {

abi::Slot* slabs[abi::max_slabs];
bool stopped;

template <typename Contents>
Contents* attach(long id, uintptr_t place = 0) {
  const long address = syscall(SYS_shmat, id, place, 0);
  return failed(address) ? nullptr : reinterpret_cast<Contents*>(address);
}

/// A Thumb branch reaches 16 MB, so a slab right below the libraries would leave their thunks no room.
abi::Slot* attach_slab(long id) {
  if (sizeof(uintptr_t) == 4 && !session->is_emulated) {
    constexpr uintptr_t distance = 64 << 20;
    const uintptr_t place = (address_of(session) - distance) & -uintptr_t{TRACER_PAGE};
    if (auto* slab = attach<abi::Slot>(id, place)) return slab; // Fails if the place is taken.
  }
  return attach<abi::Slot>(id);
}

uint64_t take_number(const char*& text) {
  uint64_t number = 0;
  for (; *text >= '0' && *text <= '9'; text++) number = number * 10 + (*text - '0');
  if (*text == ':') text++;
  return number;
}

bool recorder_is_gone() {
  // A recorder that itself runs under an emulator has no robust futex.
  return load(session->has_ended) || load(session->recorder_futex) & FUTEX_OWNER_DIED ||
         syscall(SYS_kill, session->recorder_pid, 0) == -ESRCH;
}

ClaimedSlot claim_free_slot(uint32_t owner) {
  const uint32_t slot_count = load(session->slab_count) * abi::slots_per_slab;
  machine::fence();
  for (uint32_t number = 0; number < slot_count; number++) {
    uint32_t previous = load(session->owners[number]);
    if (previous) continue;
    abi::Slot*& slab = slabs[number / abi::slots_per_slab];
    if (!slab) slab = attach_slab(session->slab_ids[number / abi::slots_per_slab]);
    if (!slab) return {nullptr, 0};
    if (!__atomic_compare_exchange_n(&session->owners[number], &previous, owner, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
      continue;
    machine::fence();
    return {&slab[number % abi::slots_per_slab], number};
  }
  return {nullptr, slot_count};
}

} // namespace

abi::Session* session;

TRACER_EXPORT void version_mark() asm(TRACER_ABI_SYMBOL);
void version_mark() {}

bool join_session(const char* text) {
  auto* found = attach<abi::Session>(static_cast<long>(take_number(text)));
  if (!found) return false;
  if (found->secret != take_number(text) || found->version != abi::version) {
    syscall(SYS_shmdt, found);
    return false;
  }
  session = found;
  return true;
}

ClaimedSlot claim_slot(uint32_t owner, const ProcessLock&) {
  for (bool has_asked = false;; has_asked = true) {
    const uint32_t round = load(session->slot_rounds);
    const ClaimedSlot claimed = claim_free_slot(owner);
    const bool cannot_attach = claimed.number == 0;
    if (claimed.slot || cannot_attach || (has_asked && load(session->is_full))) return claimed;
    store(session->wants_slot, 1U);
    ring_doorbell();
    if (!wait_for_recorder(session->slot_rounds, round)) return claimed;
  }
}

void ring_doorbell() {
  machine::fence();
  increment(session->doorbell);
  machine::fence();
  if (load(session->is_asleep)) wake_all(session->doorbell);
}

bool wait_for_recorder(uint32_t& word, uint32_t value) {
  if (!load(session->has_ended)) sleep_on(word, value);
  if (load(word) != value || !recorder_is_gone()) return true;
  stop_tracing();
  return false;
}

void stop_tracing() {
  static const uint32_t closed_gate = 1;
  store(stopped, true);
  store(tracer_process.gate, &closed_gate);
  store<const uint32_t*>(tracer_process.addresses.counter_gate, nullptr);
  store(tracer_process.phase, ProcessPhase::unannounced);
  store(tracer_process.time_source, TimeSource::unset);
}

bool has_stopped() { return load(stopped); }

} // namespace tracer::runtime
