#include "libmcount/clock.h"

#include "libmcount/session.h"

#include <linux/prctl.h>

namespace tracer::runtime {
namespace {

int ask_kernel_for_time(int clock, KernelTime* time) {
  return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
}

/// `Session::wake_time` once `Session::wakes` has reached `wakes`, or zero if the wait has failed.
uint64_t recorder_time_from(uint32_t wakes) {
  for (;;) {
    const uint32_t seen = load(session->wakes);
    machine::fence();
    const uint64_t time = session->wake_time;
    machine::fence();
    if (static_cast<int32_t>(seen - wakes) >= 0 && seen % 2 == 0 && load(session->wakes) == seen) return time;
    store(session->wants_time, 1U);
    ring_doorbell();
    if (!wait_for_recorder(session->wakes, seen)) return 0;
  }
}

} // namespace

abi::Clock clock_in_use;
int system_clock_id;
ClockFunction* clock_function;
bool is_counter_guarded;
uint64_t clock_offset;

void start_clock(abi::Clock clock, ClockFunction* vdso_clock_gettime) {
  clock_in_use = clock;
  system_clock_id = abi::clock_id(session->system_clock);
  clock_function = vdso_clock_gettime ? vdso_clock_gettime : ask_kernel_for_time;
}

uint64_t ask_kernel_for_monotonic_time() {
  KernelTime time{};
  ask_kernel_for_time(abi::clock_id(abi::SystemClock::monotonic), &time);
  return time.in_nanoseconds();
}

void guard_counter() {
  store(is_counter_guarded, true);
  store(clock_function, &ask_kernel_for_time);
}

/// The recorder expects ticks, so the ban is lifted for a moment that the program can't see.
uint64_t read_guarded_counter() {
  int mode = PR_TSC_ENABLE;
  syscall(SYS_prctl, PR_GET_TSC, &mode);
  if (mode == PR_TSC_ENABLE) return abi::read_counter();
  const Uninterrupted uninterrupted;
  syscall(SYS_prctl, PR_SET_TSC, PR_TSC_ENABLE);
  const uint64_t ticks = abi::read_counter();
  syscall(SYS_prctl, PR_SET_TSC, mode);
  return ticks;
}

bool follow_time_namespace() {
  if (clock_in_use == abi::Clock::counter) return true;
  constexpr uint64_t longest_usual_sleep = 100'000'000;
  const uint64_t last_wake = recorder_time_from(load(session->wakes));
  if (now() - last_wake < longest_usual_sleep) return true;

  // The recorder has been busy, or the clocks differ. Its next reading lies between two of ours if they
  // don't.
  constexpr int attempts = 4;
  uint64_t least_lead = INT64_MAX;
  for (int attempt = 0; attempt < attempts; attempt++) {
    const uint64_t before = now();
    const uint64_t theirs = recorder_time_from(load(session->wakes) + 2);
    const uint64_t after = now();
    if (!theirs) return false;
    if (theirs - before <= after - before) return true;
    if (static_cast<int64_t>(after - theirs) < static_cast<int64_t>(least_lead)) least_lead = after - theirs;
  }
  clock_offset += least_lead;
  return true;
}

} // namespace tracer::runtime
