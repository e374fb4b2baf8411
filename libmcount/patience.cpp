#include "libmcount/patience.h"

#include "libmcount/clock.h"
#include "libmcount/events.h"
#include "libmcount/lifecycle.h"
#include "libmcount/session.h"
#include "libmcount/text.h"

#include <fcntl.h>
#include <linux/prctl.h>

namespace tracer::runtime {
namespace {

constexpr char unknown_state = 0;

/// The letter in /proc/PID/stat, such as R for running. A seccomp filter may kill a process for looking.
char recorder_state() {
  if (!session || !shares_pids_with_recorder() || syscall(SYS_prctl, PR_GET_SECCOMP) > 0)
    return unknown_state;
  char text[64];
  copy_text(copy_number(copy_text(text, "/proc/"), session->recorder_pid), "/stat");
  const long file = syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
  if (failed(file)) return unknown_state;
  const long size = syscall(SYS_read, file, text, sizeof text);
  syscall(SYS_close, file);
  // "PID (NAME) STATE ...", where only NAME may hold more parentheses.
  for (long i = size - 3; i > 0; i--)
    if (text[i] == ')') return text[i + 2];
  return unknown_state;
}

/// How long a recorder in that state may go without running.
uint64_t longest_idle_time(char state) {
  constexpr uint64_t millisecond = 1'000'000;
  if (state == 'T' || state == 't' || state == 'Z') return 0;
  if (const uint32_t seconds = session ? load(session->is_planning) : 0) return 1000 * millisecond * seconds;
  return (state == unknown_state ? 100 : 20) * millisecond; // The first may only be waiting for a CPU.
}

} // namespace

bool has_endless_patience;

bool Patience::lasts() {
  if (is_injected && load(has_endless_patience)) return !session || !stop_if_recorder_is_gone();
  if (is_recorder_stalled()) return false;
  const uint64_t time = ask_kernel_for_monotonic_time();
  if (!last_at_work_) { // Most answers come within the first step.
    last_at_work_ = time;
    return true;
  }
  const char state = recorder_state();
  if (state == 'R') last_at_work_ = time;
  if (time - last_at_work_ < longest_idle_time(state)) return true;
  if (session) store(session->stalled_at, load(session->wakes));
  return false;
}

bool is_recorder_stalled() { return session && load(session->stalled_at) == load(session->wakes); }

void pause_tracing(const ProcessLock&) {
  if (has_stopped()) return;
  store(tracer_process.is_paused, true);
  store<const uint32_t*>(tracer_process.addresses.counter_gate, nullptr);
  publish<const uint32_t*>(tracer_process.gate, nullptr);
}

bool calls_are_wanted_without_gate() {
  // Until then its sites may be out of date, and a static program's thread may not be set up.
  if (!is_paused()) return !is_injected || (prepare_thread(Uninterrupted()) && !is_off());
  if (is_off() || stop_if_recorder_has_died() || is_recorder_stalled()) return false;
  const Uninterrupted uninterrupted;
  if (!prepare_process(uninterrupted)) return false;
  const ProcessLock lock(uninterrupted);
  return !is_paused() || resume_tracing(lock);
}

void count_if_paused() {
  if (is_paused() && !is_off()) drop_call();
}

} // namespace tracer::runtime
