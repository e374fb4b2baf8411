#include "libmcount/lifecycle.h"

#include "libmcount/channel.h"
#include "libmcount/code.h"
#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/filter.h"
#include "libmcount/front_end.h"
#include "libmcount/outbox.h"
#include "libmcount/patience.h"
#include "libmcount/readings.h"
#include "libmcount/reserve.h"
#include "libmcount/ring_chain.h"
#include "libmcount/safe_reads.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"

#include <linux/mman.h>

namespace tracer::runtime {

extern "C" void tracer_thunk_hook();
ProcessState tracer_process;
uintptr_t tracer_thread_offset;

namespace {

/// Unlike `tracer_process`, this survives fork.
struct {
  const char* session_address;
  uint32_t serial;
  uint32_t pid;
  const ThreadState* main_thread;
  uintptr_t main_stack_top;
  ClockFunction* vdso_clock_gettime;
  uintptr_t detour_handler;
  ProcessPhase phase;
  uint32_t early_calls;
} inherited;

/// Comes before the first lock, whose barrier depends on the processor. Threads that race write the same.
void learn_of_process() {
  const front_end::ProcessFacts facts = front_end::describe_process();
  machine::start(facts.hardware_capabilities);
  tracer_thread_offset = facts.thread_offset;
  inherited.session_address = facts.session_address;
  inherited.main_stack_top = facts.main_stack_top;
  inherited.vdso_clock_gettime = facts.clock_gettime;
  inherited.detour_handler = facts.detour_handler;
  page_size = facts.page_size;
}

bool announce_after_exec(const ProcessLock& lock) {
  front_end::on_session_joined();
  inherited.main_thread = &this_thread();
  start_clock(session->clock, inherited.vdso_clock_gettime);
  start_filter();
  start_readings();
  // An emulator may report success and do nothing.
  const bool is_wiped = !session->is_emulated &&
                        syscall(SYS_madvise, &tracer_process, sizeof tracer_process, MADV_WIPEONFORK) == 0;
  inherited.phase = is_wiped ? ProcessPhase::traced : ProcessPhase::traced_with_tid_check;
  for (; inherited.early_calls; inherited.early_calls--) count_loss(abi::Loss::early_calls);
  abi::Message::Started started = {};
  started.session_address = address_of(session);
  started.thunk_hook = address_of(tracer_thunk_hook);
  started.serial = tracer_process.serial;
  started.detour_handler = inherited.detour_handler;
  started.edge_count = edge_count();
  if constexpr (is_injected) started.injected_at = front_end::own_address();
  return ask({.kind = abi::MessageKind::started, .started = started}, lock) || is_paused();
}

/// Once a child is announced, as by a thread that it starts, nothing else would keep the forking thread's
/// fast paths out of its parent's ring.
void leave_parents_ring() {
  Writer& writer = this_thread().writer;
  store(writer.stretch_start, writer.cursor + TRACER_STRETCH);
  store(writer.stretch_start_for_assembly, writer.stretch_start);
}

bool announce_after_fork(const ProcessLock& lock) {
  leave_parents_ring();
  const abi::Message::Forked forked{tracer_process.serial, inherited.serial, edge_count(), answer_count()};
  return send({.kind = abi::MessageKind::forked, .forked = forked}, lock);
}

Addresses addresses_for_assembly() {
  constexpr uintptr_t link = 4; // A stub starts with a branch and link.
  return {.counter_gate = nullptr,
          .thread_offset = tracer_thread_offset,
          .edges = address_of(edge_chains().entries),
          .edge_buckets = address_of(tracer_edge_buckets),
          .site_buckets = address_of(site_buckets),
          .sites = address_of(sites),
          .leave_base = address_of(tracer_stubs) + link - (TRACER_KIND_LEAVE << TRACER_KIND_SHIFT),
          .return_distance = TRACER_POOL_SIZE + TRACER_EDGE_RETURN - link,
          .droppable = address_of(tracer_droppable)};
}

TimeSource time_source() {
  if (inherited.phase == ProcessPhase::traced_with_tid_check) return TimeSource::function;
  switch (clock_in_use) {
  case abi::Clock::counter: return is_counter_guarded ? TimeSource::function : TimeSource::counter;
  case abi::Clock::none: return TimeSource::lap;
  case abi::Clock::monotonic: break;
  }
  return TimeSource::function;
}

void open_gate() {
  const uint32_t* gate = &session->gate;
  publish(tracer_process.gate, gate);
  if (time_source() == TimeSource::counter) store(tracer_process.addresses.counter_gate, gate);
}

bool refuse_process(abi::Loss loss) {
  count_loss(is_recorder_stalled() ? abi::Loss::unanswered_processes : loss);
  return false;
}

bool announce_process(const ProcessLock& lock) {
  // The assembly loads these with no barrier after the gate, so they are stored system calls ahead of it.
  tracer_process.addresses = addresses_for_assembly();
  const bool is_forked = session != nullptr;
  if (!is_forked && !(inherited.session_address && join_session(inherited.session_address))) return false;
  if (load(session->has_ended)) return false;
  // The answers that it would need go to its parent.
  if (is_behind_recorder()) return refuse_process(abi::Loss::unanswered_processes);
  const uint32_t pid = identify_process().pid;
  if (!pid) return refuse_process(abi::Loss::foreign_processes);

  inherited.pid = current_pid();
  const ClaimedSlot claimed = claim_slot(pid | abi::owner_is_process, lock);
  if (!claimed.slot) return refuse_process(abi::Loss::threads);
  tracer_process.channel = &claimed.slot->channel;
  tracer_process.serial = increment(session->next_serial);
  if (!(is_forked ? announce_after_fork(lock) : announce_after_exec(lock))) return false;

  if (!follow_time_namespace()) pause_tracing(lock);
  if (has_stopped()) return false;

  inherited.serial = tracer_process.serial;
  return true;
}

bool open_fast_paths([[maybe_unused]] const ProcessLock& lock) {
  if constexpr (is_injected) {
    tracer_process.addresses.thread_offset = tracer_thread_offset;
    front_end::on_first_call(lock);
    if (has_stopped()) return false;
  }
  publish(tracer_process.time_source, time_source());
  if (!is_paused()) open_gate();
  publish(tracer_process.phase, inherited.phase);
  return true;
}

/// A child of vfork shares its parent's memory, except under an emulator.
bool may_be_vforked() { return this_thread().vfork_checks_left && !session->is_emulated; }

/// Does by hand what MADV_WIPEONFORK would have, where the kernel lacks that.
void wipe_if_forked() {
  if (inherited.phase != ProcessPhase::traced_with_tid_check) return;
  if (may_be_vforked() || current_pid() == inherited.pid) return;
  inherited.pid = current_pid();
  __builtin_memset(&tracer_process, 0, offsetof(ProcessState, channel));
}

bool announce_thread(uint32_t tid, const Uninterrupted& uninterrupted) {
  ThreadState& thread = this_thread();
  const bool is_forked = thread.writer.ring != nullptr;
  const abi::TaskIds ids = identify_thread(inherited.pid);
  // A thread's TLS lies just above its stack, except for the first thread's.
  const uintptr_t stack_top = thread.given_stack_top             ? thread.given_stack_top
                              : &thread == inherited.main_thread ? inherited.main_stack_top
                                                                 : address_of(&thread);
  thread.stack.top = stack_top;
  {
    const ProcessLock lock(uninterrupted);
    const ClaimedSlot claimed = ids.tid ? claim_slot(ids.tid, lock) : ClaimedSlot{};
    thread.writer = {};
    if (!claimed.slot) {
      thread.was_refused = !is_recorder_stalled();
      if (thread.was_refused)
        count_loss(abi::Loss::threads);
      else
        pause_tracing(lock);
      return false;
    }
    const abi::Message::Thread description{stack_top, claimed.number, ids.tid, ids.pid, ids.parent_pid};
    if (!send({.kind = abi::MessageKind::thread, .thread = description}, lock)) {
      store(session->owners[claimed.number], 0U);
      return false;
    }
    thread.writer.ring = &claimed.slot->ring;
    begin_chain(thread.writer, claimed.number);
  }
  thread.writer.tid = tid;
  thread.writer.process_serial = tracer_process.serial;
  if (session->readings.shows_page_faults) populate(thread.writer.ring, sizeof(abi::Ring));
  begin_ring(is_forked, uninterrupted);
  if (!is_forked && !thread.given_stack_top) front_end::on_new_thread();
  return true;
}

/// Swaps writers when a child of vfork starts to run, and when its parent runs again.
bool follow_vfork(const Uninterrupted& uninterrupted) {
  ThreadState& thread = this_thread();
  const uint32_t tid = current_tid();
  if (tid == thread.vfork_parent.tid) {
    thread.writer = thread.vfork_parent;
    thread.vfork_parent = {};
    thread.vfork_checks_left = thread.fork_token = 0;
    thread.was_refused = false;
    forget_frames_up_to(thread.vfork_sp - 1);
  } else if (tid != thread.writer.tid) {
    if (!thread.vfork_parent.tid) thread.vfork_parent = thread.writer;
    return !thread.was_refused && announce_thread(tid, uninterrupted);
  } else if (!thread.vfork_parent.tid) {
    thread.vfork_checks_left--;
  }
  return true;
}

/// Lets the recorder copy the open calls for the child.
void announce_fork_at(uintptr_t sp) {
  if (!this_thread().writer.ring) return;
  this_thread().fork_token = 0;
  while (!this_thread().fork_token)
    this_thread().fork_token = increment(session->next_fork_token) % abi::max_edges;
  const FilterUpdate filter(sp);
  append(abi::EventKind::fork, this_thread().fork_token, sp);
}

} // namespace

void before_fork() { announce_fork_at(address_of(__builtin_dwarf_cfa())); }

void after_fork_in_parent() { this_thread().fork_token = 0; }

void after_fork_in_child() {
  leave_parents_ring();
  forget_other_threads_reads();
  wipe_if_forked();
  // All that it does may be to return from calls that were dropped.
  if (this_thread().fork_token && load(session->gate) & abi::gate_filtered) prepare_thread(Uninterrupted());
}

bool prepare_process(const Uninterrupted& uninterrupted) {
  if (has_stopped()) {
    stop_tracing(); // A fork has opened the gate again.
    return false;
  }
  if (!front_end::is_ready()) return false;
  wipe_if_forked();
  if (load(tracer_process.phase) != ProcessPhase::unannounced) {
    machine::fence();
    return true;
  }
  if (!load(session)) learn_of_process();
  const ProcessLock lock(uninterrupted);
  if (tracer_process.phase != ProcessPhase::unannounced) return true;
  if (!has_stopped() && (tracer_process.serial || announce_process(lock)) && open_fast_paths(lock))
    return true;
  stop_tracing();
  return false;
}

bool announce_early(const Uninterrupted& uninterrupted) {
  learn_of_process();
  if (announce_process(ProcessLock(uninterrupted))) return true;
  stop_tracing();
  return false;
}

bool prepare_thread(const Uninterrupted& uninterrupted) {
  if (!is_injected && !front_end::is_ready()) inherited.early_calls++;
  if (!prepare_process(uninterrupted)) return false;
  ThreadState& thread = this_thread();
  if (thread.writer.process_serial == tracer_process.serial ||
      thread.vfork_parent.process_serial == tracer_process.serial)
    return !thread.vfork_checks_left || follow_vfork(uninterrupted);
  thread.vfork_parent = {};
  thread.vfork_checks_left = 0;
  return !thread.was_refused && announce_thread(current_tid(), uninterrupted);
}

bool is_thread_prepared() {
  const ProcessPhase phase = load(tracer_process.phase);
  if (phase == ProcessPhase::unannounced) return false;
  const ThreadState& thread = this_thread();
  return thread.writer.process_serial == tracer_process.serial && !thread.vfork_checks_left &&
         (phase == ProcessPhase::traced || current_tid() == thread.writer.tid);
}

bool resume_tracing(const ProcessLock& lock) {
  if (is_recorder_stalled() || !catch_up_with_recorder(lock) || !follow_time_namespace()) return false;
  store(tracer_process.is_paused, false);
  open_gate();
  return true;
}

void expect_forbidden_counter() {
  const Uninterrupted uninterrupted;
  const bool is_traced = prepare_process(uninterrupted);
  guard_counter();
  if (!is_traced) return;
  const ProcessLock lock(uninterrupted);
  store<const uint32_t*>(tracer_process.addresses.counter_gate, nullptr);
  if (!has_stopped()) store(tracer_process.time_source, time_source());
}

void expect_vfork(uintptr_t sp) {
  // Signal handlers' events may come first, in any number, and the child may have none.
  constexpr uint32_t most_events = 1 << 16;
  if (!prepare_thread(Uninterrupted())) return;
  announce_fork_at(sp);
  const Uninterrupted uninterrupted;
  this_thread().vfork_checks_left = most_events;
  this_thread().vfork_sp = sp;
  end_stretch(uninterrupted);
  stop_dropping(this_thread().writer);
}

} // namespace tracer::runtime
