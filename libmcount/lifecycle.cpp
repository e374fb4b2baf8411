#include "libmcount/lifecycle.h"

#include "libmcount/channel.h"
#include "libmcount/code.h"
#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/requests.h"
#include "libmcount/session.h"

#include <linux/mman.h>
#include <sys/auxv.h>

// The weak ones are missing from musl, or from a program without threads before glibc 2.34.
#pragma GCC visibility push(default)
extern "C" {
extern char** __environ;
[[gnu::weak]] int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* module);
[[gnu::weak]] int pthread_atfork(void (*prepare)(), void (*parent)(), void (*child)());
[[gnu::weak]] int pthread_key_create(unsigned* key, void (*destructor)(void*));
[[gnu::weak]] int pthread_setspecific(unsigned key, const void* value);
}
#pragma GCC visibility pop

namespace tracer::runtime {

extern "C" void tracer_thunk_hook();
ProcessState tracer_process;
[[gnu::tls_model("initial-exec")]] __thread ThreadState tracer_thread;

namespace {

/// Unlike `tracer_process`, this survives fork.
struct {
  uint32_t serial;
  uint32_t pid;
  const ThreadState* main_thread;
  uintptr_t main_stack_top;
  Pace pace;
  uint32_t early_calls;
  bool has_exit_key;
  unsigned exit_key;
} inherited;

/// Another library's IFUNC resolver can call a hook before this one is relocated.
bool is_loaded() {
  static void* volatile self = const_cast<void**>(&self);
  return self == &self && __environ;
}

void read_auxiliary_vector() {
  page_size = getauxval(AT_PAGESZ);
  inherited.main_thread = &tracer_thread;
  inherited.main_stack_top = getauxval(AT_RANDOM);
  machine::start(getauxval(AT_HWCAP));
  start_clock(session->clock);
}

bool introduce_after_exec(const ProcessLock& lock) {
  call_c_library(read_auxiliary_vector);
  const bool is_wiped = syscall(SYS_madvise, &tracer_process, sizeof tracer_process, MADV_WIPEONFORK) == 0;
  inherited.pace = is_wiped && !session->is_emulated ? Pace::fast : Pace::watchful;
  for (; inherited.early_calls; inherited.early_calls--) count_loss(abi::Loss::early_calls);
  const abi::Message::Started started{address_of(session), address_of(tracer_thunk_hook),
                                      tracer_process.serial};
  return ask({.kind = abi::MessageKind::started, .started = started}, lock);
}

bool introduce_after_fork(const ProcessLock& lock) {
  const abi::Message::Forked forked{tracer_process.serial, inherited.serial, edge_count()};
  return send({.kind = abi::MessageKind::forked, .forked = forked}, lock);
}

bool introduce_process(const ProcessLock& lock) {
  const bool is_forked = session != nullptr;
  if (!is_forked && !join_session(__environ)) return false;
  if (load(session->has_ended)) return false;
  const bool is_in_new_pid_namespace = is_forked && syscall(SYS_getppid) == 0;
  if (is_in_new_pid_namespace) {
    count_loss(abi::Loss::foreign_processes);
    return false;
  }

  inherited.pid = current_pid();
  const ClaimedSlot claimed = claim_slot(inherited.pid | abi::owner_is_process, lock);
  if (!claimed.slot) {
    count_loss(abi::Loss::threads);
    return false;
  }
  tracer_process.channel = &claimed.slot->channel;
  tracer_process.serial = increment(session->next_serial);
  if (!(is_forked ? introduce_after_fork(lock) : introduce_after_exec(lock))) return false;

  inherited.serial = tracer_process.serial;
  if (inherited.pace == Pace::fast && session->clock != abi::Clock::monotonic)
    tracer_process.assembly =
        session->clock == abi::Clock::counter ? Assembly::reads_counter : Assembly::reads_no_clock;
  store<const uint32_t*>(tracer_process.gate, &session->is_off);
  publish(tracer_process.pace, inherited.pace);
  return true;
}

/// A child of vfork shares its parent's memory, except under an emulator.
bool may_be_vforked() { return tracer_thread.events_until_vfork && !session->is_emulated; }

/// Does by hand what MADV_WIPEONFORK would have.
void wipe_if_forked() {
  if (inherited.pace != Pace::watchful || may_be_vforked() || current_pid() == inherited.pid) return;
  inherited.pid = current_pid();
  __builtin_memset(&tracer_process, 0, offsetof(ProcessState, channel));
}

void ask_for_exit_notice() { pthread_setspecific(inherited.exit_key, &inherited); }

bool introduce_thread(uint32_t tid, const Uninterrupted& uninterrupted) {
  ThreadState& thread = tracer_thread;
  const bool is_forked = thread.writer.ring != nullptr;
  const uint32_t pid = current_pid();
  // A thread's TLS lies just above its stack, except for the first thread's.
  const uintptr_t stack_top =
      &thread == inherited.main_thread ? inherited.main_stack_top : address_of(&thread);
  {
    const ProcessLock lock(uninterrupted);
    const ClaimedSlot claimed = claim_slot(tid, lock);
    thread.writer = {};
    if (!claimed.slot) {
      thread.was_refused = true;
      count_loss(abi::Loss::threads);
      return false;
    }
    const abi::Message::Thread description{stack_top, claimed.number, tid, pid,
                                           static_cast<uint32_t>(syscall(SYS_getppid))};
    if (!send({.kind = abi::MessageKind::thread, .thread = description}, lock)) return false;
    thread.writer.ring = &claimed.slot->ring;
  }
  thread.writer.tid = tid;
  thread.writer.process_serial = tracer_process.serial;
  begin_ring(is_forked, uninterrupted);
  if (!is_forked && inherited.has_exit_key) call_c_library(ask_for_exit_notice);
  return true;
}

/// Swaps writers when a child of vfork starts to run, and when its parent runs again.
bool follow_vfork(const Uninterrupted& uninterrupted) {
  ThreadState& thread = tracer_thread;
  const uint32_t tid = current_tid();
  if (tid == thread.lender.tid) {
    thread.writer = thread.lender;
    thread.lender = {};
    thread.events_until_vfork = thread.fork_token = 0;
    thread.was_refused = false;
  } else if (tid != thread.writer.tid) {
    if (!thread.lender.tid) thread.lender = thread.writer;
    return !thread.was_refused && introduce_thread(tid, uninterrupted);
  } else if (!thread.lender.tid) {
    thread.events_until_vfork--;
  }
  return true;
}

/// Lets the recorder copy the open calls for the child.
void announce_fork_at(uintptr_t sp) {
  if (!tracer_thread.writer.ring) return;
  tracer_thread.fork_token = 0;
  while (!tracer_thread.fork_token)
    tracer_thread.fork_token = increment(session->next_fork_token) % abi::max_edges;
  append(abi::EventKind::fork, tracer_thread.fork_token, sp);
}

void announce_fork() { announce_fork_at(address_of(__builtin_dwarf_cfa())); }

void drop_fork_token() { tracer_thread.fork_token = 0; }

void announce_exit(void*) { append_thread_finish(); }

[[gnu::constructor]] void start() {
  if (!prepare_process(Uninterrupted())) return;
  handle_request_signals();
  if (__register_atfork)
    __register_atfork(announce_fork, drop_fork_token, wipe_if_forked, nullptr);
  else if (pthread_atfork)
    pthread_atfork(announce_fork, drop_fork_token, wipe_if_forked);
  // glibc would allocate to set a later key.
  constexpr unsigned keys_without_malloc = 32;
  inherited.has_exit_key = pthread_key_create &&
                           pthread_key_create(&inherited.exit_key, announce_exit) == 0 &&
                           inherited.exit_key < keys_without_malloc;
  if (inherited.has_exit_key && tracer_thread.writer.ring) ask_for_exit_notice();
}

} // namespace

bool prepare_process(const Uninterrupted& uninterrupted) {
  if (has_stopped()) {
    stop_tracing(); // A fork has opened the gate again.
    return false;
  }
  if (!is_loaded()) return false;
  wipe_if_forked();
  if (load(tracer_process.pace) != Pace::slow) {
    machine::fence();
    return true;
  }
  const ProcessLock lock(uninterrupted);
  if (tracer_process.pace != Pace::slow || (!has_stopped() && introduce_process(lock))) return true;
  stop_tracing();
  return false;
}

bool prepare_thread(const Uninterrupted& uninterrupted) {
  if (!is_loaded()) inherited.early_calls++;
  if (!prepare_process(uninterrupted)) return false;
  ThreadState& thread = tracer_thread;
  if (thread.writer.process_serial == tracer_process.serial ||
      thread.lender.process_serial == tracer_process.serial)
    return !thread.events_until_vfork || follow_vfork(uninterrupted);
  thread.lender = {};
  thread.events_until_vfork = 0;
  return !thread.was_refused && introduce_thread(current_tid(), uninterrupted);
}

void expect_vfork(uintptr_t sp) {
  // Signal handlers' events may come first, in any number, and the child may have none.
  constexpr uint32_t patience = 1 << 16;
  if (!prepare_thread(Uninterrupted())) return;
  announce_fork_at(sp);
  const Uninterrupted uninterrupted;
  tracer_thread.events_until_vfork = patience;
  tracer_thread.vfork_sp = sp;
  end_stretch(uninterrupted);
}

} // namespace tracer::runtime
