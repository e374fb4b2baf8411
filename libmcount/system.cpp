#include "libmcount/system.h"

#include "libmcount/events.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>

namespace tracer::runtime {

void sleep_on(uint32_t& word, uint32_t value, long limit) {
  const long timeout[2] = {0, limit};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, timeout);
}

void wake_all(uint32_t& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX); }

void nap() {
  uint32_t word = 0;
  sleep_on(word, word, 100'000);
}

/// It only reads, which harms nothing beneath a small stack that has no guard.
[[gnu::noinline]] static long touch_deepest_use(const long*) {
  char deepest_use[1536]; // By gcc's -fcallgraph-info=su, for thinning and for announcing a process.
  const volatile char* end = deepest_use;
  asm volatile("" : "+r"(end));
  return *end;
}

/// A stack overflow with SIGSEGV blocked would kill a program that expects to handle it.
static void overflow_now_if_at_all() {
#ifdef __aarch64__
  if (machine::has_sve) machine::tracer_call_keeping_sve(touch_deepest_use, nullptr);
#endif
  touch_deepest_use(nullptr);
}

Uninterrupted::Uninterrupted() {
  overflow_now_if_at_all();
  const uint64_t all = UINT64_MAX;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_mask_, sizeof all);
}

Uninterrupted::~Uninterrupted() {
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous_mask_, nullptr, sizeof previous_mask_);
}

bool can_read(uintptr_t address, uintptr_t size) {
  // With no waiter to wake or move, all that this call does is compare a word.
  const auto can_read_page = [](uintptr_t page) {
    const long result = syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &tracer_process.lock, 0);
    return result >= 0 || result == -EAGAIN;
  };
  const uintptr_t first = address & -smallest_page;
  const uintptr_t last = (address + size - 1) & -smallest_page;
  return can_read_page(first) && (last == first || can_read_page(last));
}

enum LockState : uint32_t { unlocked, locked, contended };

ProcessLock::ProcessLock(const Uninterrupted& uninterrupted) : uninterrupted_(uninterrupted) {
  uint32_t& lock = tracer_process.lock;
  uint32_t seen = unlocked;
  if (!__atomic_compare_exchange_n(&lock, &seen, locked, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    const WaitForRecorder wait(uninterrupted); // As the lock's holder may.
    while (__atomic_exchange_n(&lock, contended, __ATOMIC_RELAXED) != unlocked) sleep_on(lock, contended);
  }
  machine::fence();
}

ProcessLock::~ProcessLock() {
  machine::fence();
  if (__atomic_exchange_n(&tracer_process.lock, unlocked, __ATOMIC_RELAXED) == contended)
    syscall(SYS_futex, &tracer_process.lock, FUTEX_WAKE, 1);
}

} // namespace tracer::runtime
