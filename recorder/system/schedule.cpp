#include "recorder/system/schedule.h"

#include "recorder/system/shared_memory.h"
#include "utils/error.h"

#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <ctime>

namespace tracer::recorder {
namespace {

constexpr std::string_view seccomp_filter = "a seccomp filter";

/// A software event that counts nothing, so no hardware counter is needed.
Fd open_switch_event(uint32_t tid, int cpu, ScheduleWatch::Start start, abi::SystemClock clock) {
  perf_event_attr event = {};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_DUMMY;
  event.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  event.sample_id_all = event.context_switch = event.task = event.inherit = 1;
  event.disabled = event.enable_on_exec = start == ScheduleWatch::Start::at_exec;
  event.exclude_kernel = event.exclude_hv = 1;
  event.use_clockid = 1;
  event.clockid = abi::clock_id(clock);
  return Fd(static_cast<int>(syscall(SYS_perf_event_open, &event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

struct ExitRecord {
  perf_event_header header;
  uint32_t pid;
  uint32_t parent_pid;
  uint32_t tid;
  uint32_t parent_tid;
  uint64_t time;
};

struct LostRecord {
  perf_event_header header;
  uint64_t id;
  uint64_t count;
};

} // namespace

int64_t namespace_offset(abi::SystemClock clock) {
  const std::string offsets = try_read_file("/proc/self/timens_offsets").value_or("");
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
  const size_t line = offsets.find(clock == abi::SystemClock::boot_time ? "boottime" : "monotonic");
  if (line == std::string::npos ||
      std::sscanf(&offsets[line], "%*s %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) != 2)
    return 0;
  return seconds * 1'000'000'000 + nanoseconds;
}

/// An event that children inherit can only be mapped for one CPU at a time.
class ScheduleWatch::CpuBuffer {
public:
  explicit CpuBuffer(Fd event) : event_(std::move(event)) {
    void* address =
        mmap(nullptr, page_size_ + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0);
    if (address == MAP_FAILED) fail("perf's buffer can't be mapped: {}", errno_text(errno));
    control_ = static_cast<perf_event_mmap_page*>(address);
  }
  ~CpuBuffer() { munmap(control_, page_size_ + data_size); }
  CpuBuffer(const CpuBuffer&) = delete;

  /// Another thread's event, for the same CPU.
  void add(Fd event) {
    if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, event_.get()) == 0) others_.push_back(std::move(event));
  }

  void collect(std::vector<ContextSwitch>& switches, uint64_t& lost) {
    const uint64_t head = load_acquire(control_->data_head);
    for (uint64_t tail = control_->data_tail; tail < head; tail += read<perf_event_header>(tail).size) {
      const auto header = read<perf_event_header>(tail);
      if (header.type == PERF_RECORD_LOST) lost += read<LostRecord>(tail).count;
      if (header.type == PERF_RECORD_EXIT) {
        const auto record = read<ExitRecord>(tail);
        switches.push_back({record.time, record.tid, ContextSwitch::Kind::exit});
      }
      if (header.type == PERF_RECORD_SWITCH)
        switches.push_back(trace::decode_switch(header, read<trace::PerfSampleId>(tail + sizeof header)));
    }
    store_release<decltype(control_->data_tail)>(control_->data_tail, head);
  }

private:
  static constexpr size_t data_size = 256 << 10;

  /// A record may wrap around, but only between 8-byte words.
  template <typename Record>
  Record read(uint64_t offset) const {
    Record record;
    const char* data = reinterpret_cast<const char*>(control_) + page_size_;
    for (size_t word = 0; word < sizeof record; word += 8)
      std::memcpy(reinterpret_cast<char*>(&record) + word, data + (offset + word) % data_size, 8);
    return record;
  }

  Fd event_;
  std::vector<Fd> others_;
  size_t page_size_ = sysconf(_SC_PAGESIZE);
  perf_event_mmap_page* control_;
};

ScheduleWatch::ScheduleWatch(uint32_t pid, Start start, abi::SystemClock clock)
    : clock_offset_(namespace_offset(clock)) {
  std::vector<uint32_t> tids{pid};
  if (rlimit files = {}; start == Start::now && getrlimit(RLIMIT_NOFILE, &files) == 0) {
    tids = numbered_entries(fmt::format("/proc/{}/task", pid));
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  int error = ENODEV;
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
    CpuBuffer* buffer = nullptr;
    for (const uint32_t tid : tids) {
      Fd event = open_switch_event(tid, cpu, start, clock);
      if (!event) error = errno;
      if (!event && error == EMFILE) fail("its threads need more descriptors than `ulimit -Hn` allows");
      if (event && buffer)
        buffer->add(std::move(event));
      else if (event)
        buffer = buffers_.emplace_back(std::make_unique<CpuBuffer>(std::move(event))).get();
    }
  }
  if (!buffers_.empty()) return;
  // kernel.perf_event_paranoid gives EACCES.
  const bool is_filtered =
      (error == EPERM || error == ENOSYS) && prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
  fail("{} refuses perf_event_open: {}", is_filtered ? seccomp_filter : "the kernel", errno_text(error));
}

std::string ScheduleWatch::cure_for(std::string_view refusal) {
  return refusal.find(seccomp_filter) != std::string_view::npos
             ? "allow that call in the container's seccomp profile, as `docker run --cap-add PERFMON` does"
             : "allow them with `sysctl kernel.perf_event_paranoid=2`, in a kernel with CONFIG_PERF_EVENTS";
}

ScheduleWatch::~ScheduleWatch() = default;

std::vector<ContextSwitch> ScheduleWatch::collect() {
  std::vector<ContextSwitch> switches;
  for (const auto& buffer : buffers_) buffer->collect(switches, lost_);
  for (ContextSwitch& change : switches) change.time += clock_offset_;
  std::ranges::sort(switches, {}, &ContextSwitch::time);
  return switches;
}

} // namespace tracer::recorder
