#include "libmcount/quantities.h"

#include "libmcount/lifecycle.h"
#include "libmcount/reserve.h"
#include "libmcount/session.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>

namespace tracer::runtime {
namespace {

/// Returns the bits of those that were read, which is none.
uint32_t note_error(uint32_t quantity, long result) {
  store(session->readings.errors[quantity], static_cast<uint32_t>(-result));
  return 0;
}

uint32_t read_memory(uint64_t* values) {
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/statm", O_RDONLY | O_CLOEXEC);
  if (failed(file)) return note_error(abi::virtual_kb, file);
  char text[64];
  const long size = syscall(SYS_read, file, text, sizeof text);
  syscall(SYS_close, file);
  if (failed(size)) return note_error(abi::virtual_kb, size);
  long at = 0;
  for (uint32_t quantity = abi::virtual_kb; quantity <= abi::shared_kb; quantity++, at++) {
    uint64_t pages = 0;
    for (; at < size && text[at] != ' '; at++) pages = pages * 10 + (text[at] - '0');
    values[quantity] = pages * (page_size / 1024);
  }
  return abi::memory_quantities;
}

uint32_t read_faults(uint64_t* values) {
  constexpr int this_thread_only = 1;
  struct {
    long before[8];
    unsigned long minor, major;
    long after[8];
  } usage;
  if (const long result = syscall(SYS_getrusage, this_thread_only, &usage); failed(result))
    return note_error(abi::major_faults, result);
  values[abi::major_faults] = usage.major;
  values[abi::minor_faults] = usage.minor;
  return abi::fault_quantities;
}

// A counter lives on as its mapped page, so the program has no descriptor of ours to see or to close.

long open_counter(uint32_t number) {
  perf_event_attr event = {};
  event.size = sizeof event;
  event.type = PERF_TYPE_HARDWARE;
  event.config = number;
  event.exclude_kernel = event.exclude_hv = 1;
  return syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/// The page's address, or a negated errno.
long map_counter(uint32_t number) {
  const long file = open_counter(number);
  if (failed(file)) return file;
  const long page = map_memory(0, page_size, PROT_READ, MAP_SHARED, file);
  syscall(SYS_close, file);
  return page;
}

const volatile perf_event_mmap_page& page_at(long address) {
  return *reinterpret_cast<const volatile perf_event_mmap_page*>(address);
}

/// As linux/perf_event.h describes. Returns false if the count is only that of the page's last update.
bool read_counter(const volatile perf_event_mmap_page& page, uint64_t& count, uint32_t& update) {
  bool is_current = false;
  do {
    update = page.lock;
    count = page.offset;
#ifdef __x86_64__
    const uint32_t index = page.index;
    is_current = index && page.cap_user_rdpmc;
    if (is_current) {
      const uint32_t unused_bits = 64 - page.pmc_width;
      count += static_cast<int64_t>(__builtin_ia32_rdpmc(static_cast<int>(index - 1)) << unused_bits) >>
               unused_bits;
    }
#endif
    if (page.time_running != page.time_enabled) store(session->readings.has_shared_counters, 1U);
  } while (page.lock != update);
  return is_current;
}

/// Where the program may not read the processor's registers, as on ARM, this opens one more counter. To fit
/// that in, the kernel takes the thread's others off the processor and puts them back, which updates their
/// pages.
uint32_t read_counters(uint32_t wanted, uint64_t* values) {
  ThreadReadings& own = own_readings();
  constexpr uint32_t count = sizeof own.counters / sizeof *own.counters;
  uint32_t open = 0;
  for (uint32_t i = 0; i < count; i++) {
    if (!(wanted >> (abi::cycles + i) & 1)) continue;
    if (!own.counters[i]) own.counters[i] = map_counter(i);
    open |= failed(own.counters[i]) ? note_error(abi::cycles + i, own.counters[i]) : 1U << i;
  }

  uint32_t updates[count];
  uint32_t stale = 0;
  for (uint32_t i = 0; i < count; i++)
    if (open >> i & 1 && !read_counter(page_at(own.counters[i]), values[abi::cycles + i], updates[i]))
      stale |= 1U << i;
  if (!stale) return open << abi::cycles;

  const long extra = open_counter(__builtin_ctz(stale));
  if (!failed(extra)) syscall(SYS_close, extra);
  for (uint32_t i = 0, update = 0; i < count; i++) {
    if (!(stale >> i & 1)) continue;
    if (read_counter(page_at(own.counters[i]), values[abi::cycles + i], update) || update != updates[i])
      continue;
    note_error(abi::cycles + i, failed(extra) ? extra : -EBUSY);
    open &= ~(1U << i);
  }
  return open << abi::cycles;
}

bool is_callers(const ThreadReadings& readings, uint32_t tid) {
  return readings.tid == tid && readings.process_serial == tracer_process.serial;
}

} // namespace

ThreadReadings& own_readings() {
  ThreadState& thread = this_thread();
  if (!is_callers(thread.readings, thread.writer.tid) && !thread.vfork_checks_left) {
    thread.readings = {};
    thread.readings.tid = thread.writer.tid;
    thread.readings.process_serial = tracer_process.serial;
  }
  return thread.readings;
}

uint32_t read_quantities(uint32_t wanted, bool is_exit, uint64_t* values) {
  // That takes one system call and leaves nothing behind, so signals needn't be kept out.
  if (wanted == abi::fault_quantities && is_thread_prepared() &&
      this_thread().readings.populated == this_thread().writer.ring)
    return read_faults(values);
  const Uninterrupted uninterrupted;
  // This may be the first thing that a forked child does, and its parent's counters aren't mapped there.
  if (!prepare_thread(uninterrupted)) return 0;
  const ThreadState& thread = this_thread();
  ThreadReadings& own = own_readings();
  // A child of vfork would leave its counters in its parent's memory.
  if (!is_callers(own, thread.writer.tid)) wanted &= ~abi::counter_quantities;
  // The first touch of each of the ring's pages would count as the program's.
  if (wanted & ~abi::counter_quantities && own.populated != thread.writer.ring) {
    populate(thread.writer.words, sizeof thread.writer.ring->words);
    own.populated = thread.writer.ring;
  }

  // The counters come closest to the call, so that they count the least of this.
  uint32_t present = 0;
  if (is_exit && wanted & abi::counter_quantities) present |= read_counters(wanted, values);
  if (wanted & abi::memory_quantities) present |= read_memory(values);
  if (wanted & abi::fault_quantities) present |= read_faults(values);
  if (!is_exit && wanted & abi::counter_quantities) present |= read_counters(wanted, values);
  return present;
}

void release_counters() {
  const Uninterrupted uninterrupted;
  ThreadReadings& own = this_thread().readings;
  if (!is_callers(own, current_tid())) return;
  for (long& page : own.counters) {
    if (page && !failed(page)) syscall(SYS_munmap, page, page_size);
    page = 0;
  }
}

} // namespace tracer::runtime
