#include "libmcount/session.h"

#include "abi/version.h"
#include "libmcount/patience.h"
#include "libmcount/text.h"
#include "libmcount/windows.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/prctl.h>

namespace tracer::runtime {
namespace {

SessionAddress address;
bool stopped;
/// Whether ids differ from the recorder's. It is known only once the recorder has been asked.
bool is_in_other_pid_namespace;

bool recorder_has_no_pid() { return syscall(SYS_kill, session->recorder_pid, 0) == -ESRCH; }

abi::TaskIds local_ids() {
  return {current_pid(), current_tid(), static_cast<uint32_t>(syscall(SYS_getppid))};
}

abi::TaskIds ask_for_ids() {
  abi::TaskIds ids{};
  if (const long file = address.open_by_socket(ids); file >= 0) syscall(SYS_close, file);
  return ids;
}

} // namespace

abi::Session* session;

TRACER_EXPORT void version_mark() asm(TRACER_ABI_SYMBOL);
void version_mark() {}

bool join_session(const char* text) {
  abi::TaskIds ids{};
  if (!address.parse(text) || !(session = map_session(address, ids))) return false;
  is_in_other_pid_namespace = ids.pid ? ids.pid != current_pid() : recorder_has_no_pid();
  return true;
}

abi::TaskIds identify_process() {
  const abi::TaskIds local = local_ids();
  // The first process of a namespace has no parent there.
  if (!is_in_other_pid_namespace && local.parent_pid != 0) return local;
  const abi::TaskIds ids = ask_for_ids();
  is_in_other_pid_namespace = ids.pid != local.pid;
  return ids;
}

abi::TaskIds identify_thread(uint32_t process_pid) {
  const abi::TaskIds local = local_ids();
  const bool is_vforked_into_namespace = local.pid != process_pid && local.parent_pid == 0;
  return is_in_other_pid_namespace || is_vforked_into_namespace ? ask_for_ids() : local;
}

bool shares_pids_with_recorder() { return !is_in_other_pid_namespace; }

bool ask_for_socket() {
  if (!session) return false;
  const uint32_t request = increment(session->socket_requests);
  ring_doorbell();
  for (uint32_t seen; static_cast<int32_t>((seen = load(session->socket_answers)) - request) < 0;)
    if (!wait_for_recorder(session->socket_answers, seen)) return false;
  return true;
}

void keep_socket_in_reach() {
  if (!session || has_stopped() || load(session->has_ended)) return;
  char network[sizeof session->network] = {};
  syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/ns/net", network, sizeof network - 1);
  if (is_same_text(network, session->network)) return;
  // Trying the socket spares the recorder a search. But a filter may forbid it, where /proc would do.
  if (syscall(SYS_prctl, PR_GET_SECCOMP) > 0)
    ask_for_socket();
  else
    ask_for_ids();
}

ClaimedSlot claim_free_slot(uint32_t owner, const ProcessLock& lock) {
  const uint32_t slot_count = load(session->slab_count) * abi::slots_per_slab;
  machine::fence();
  for (uint32_t number = 0; number < slot_count; number++) {
    uint32_t previous = load(session->owners[number]);
    if (previous) continue;
    abi::Slab* slab = map_slab(address, number / abi::slots_per_slab, lock);
    if (!slab) return {nullptr, 0};
    if (!__atomic_compare_exchange_n(&session->owners[number], &previous, owner, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
      continue;
    machine::fence();
    // The recorder frees the slots of ended threads while the last few are being taken.
    constexpr uint32_t spare_slots = 4;
    if (number + 1 + spare_slots == slot_count) {
      store(session->wants_slot, 1U);
      ring_doorbell();
    }
    return {&slab->slots[number % abi::slots_per_slab], number};
  }
  return {nullptr, slot_count};
}

uint32_t parent_if_untraced(uint32_t parent_pid) {
  if (!session || parent_pid != session->recorder_pid || is_in_other_pid_namespace ||
      current_pid() == load(session->program_pid))
    return parent_pid;
  // The recorder may be stopped, with the job that the orphan has left.
  constexpr uint32_t most_sleeps = 20;
  static uint32_t sleeps;
  while (!load(session->reaper_pid) && load(sleeps) < most_sleeps) {
    increment(sleeps);
    store(session->wants_reaper, 1U);
    ring_doorbell();
    if (!wait_for_recorder(session->reaper_pid, 0)) break;
  }
  constexpr uint32_t init = 1;
  const uint32_t reaper = load(session->reaper_pid);
  return reaper ? reaper : init;
}

ClaimedSlot claim_slot(uint32_t owner, const ProcessLock& lock) {
  for (bool has_asked = false;; has_asked = true) {
    const uint32_t round = load(session->slot_rounds);
    const ClaimedSlot claimed = claim_free_slot(owner, lock);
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
  const auto is_waiting = [&] { return load(word) == value && !load(session->has_ended); };
  if (session->drops)
    for (Patience patience; is_waiting() && patience.lasts();) sleep_on(word, value, Patience::step);
  else if (is_waiting())
    sleep_on(word, value);
  return load(word) != value || (!stop_if_recorder_is_gone() && !session->drops);
}

bool stop_if_recorder_has_died() {
  if (load(session->has_ended) || load(session->recorder_futex) & FUTEX_OWNER_DIED) stop_tracing();
  return has_stopped();
}

bool stop_if_recorder_is_gone() {
  // A recorder that itself runs under an emulator has no robust futex.
  if (!is_in_other_pid_namespace && recorder_has_no_pid() && syscall(SYS_getppid) != 0) stop_tracing();
  return stop_if_recorder_has_died();
}

void stop_tracing() {
  static const uint32_t closed_gate = abi::gate_off;
  store(stopped, true);
  store(tracer_process.is_paused, false);
  store(tracer_process.gate, &closed_gate);
  store<const uint32_t*>(tracer_process.addresses.counter_gate, nullptr);
  store(tracer_process.phase, ProcessPhase::unannounced);
  store(tracer_process.time_source, TimeSource::unset);
}

bool has_stopped() { return load(stopped); }

} // namespace tracer::runtime
