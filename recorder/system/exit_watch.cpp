#include "recorder/system/exit_watch.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

namespace tracer::recorder {
namespace {

// As in <linux/pidfd.h>, which older systems lack.
struct PidfdInfo {
  static constexpr uint64_t has_status = 1 << 3;

  uint64_t mask;
  uint64_t cgroup;
  uint32_t ids[11];
  int32_t status;
};
constexpr auto pidfd_get_info = _IOWR(0xff, 11, PidfdInfo);
constexpr long pidfd_open_call = 434; // On every architecture.

/// Leaves most descriptors for the program's files.
size_t descriptors_to_spare() {
  constexpr rlim_t most = 256;
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<size_t>(std::min(limit.rlim_cur / 4, most));
}

} // namespace

ExitWatch::ExitWatch(const SharedMemory& memory) : memory_(memory), most_watched_(descriptors_to_spare()) {
  const Fd own(static_cast<int>(syscall(pidfd_open_call, getpid(), 0)));
  if (PidfdInfo info{}; !own || ioctl(own.get(), pidfd_get_info, &info) != 0) most_watched_ = 0;
}

void ExitWatch::watch_new_processes(uint32_t program_pid) {
  known_owners_.resize(memory_.slot_count());
  for (uint32_t slot = 0; slot < known_owners_.size() && pidfds_.size() < most_watched_; slot++) {
    const uint32_t owner = load_acquire(memory_.session().owners[slot]);
    if (std::exchange(known_owners_[slot], owner) == owner || !(owner & abi::owner_is_process)) continue;
    const uint32_t pid = owner & ~abi::owner_is_process;
    if (pid == program_pid || pidfds_.contains(pid)) continue;
    if (Fd pidfd(static_cast<int>(syscall(pidfd_open_call, pid, 0))); pidfd) pidfds_[pid] = std::move(pidfd);
  }
}

std::vector<abi::Signalled> ExitWatch::collect(uint32_t program_pid) {
  watch_new_processes(program_pid);
  if (pidfds_.empty()) return {};
  std::vector<pollfd> polled; // For no event but the hang-up that comes when a process is reaped.
  polled.reserve(pidfds_.size());
  for (const auto& [pid, pidfd] : pidfds_) polled.push_back({pidfd.get(), 0, 0});
  if (poll(polled.data(), polled.size(), 0) <= 0) return {};

  std::vector<abi::Signalled> signalled;
  auto watched = pidfds_.begin();
  for (const pollfd& each : polled) {
    const auto process = watched++;
    if (!each.revents) continue;
    PidfdInfo info{PidfdInfo::has_status, 0, {}, 0};
    if (ioctl(each.fd, pidfd_get_info, &info) == 0 && info.mask & PidfdInfo::has_status &&
        WIFSIGNALED(info.status))
      signalled.push_back({process->first, static_cast<uint32_t>(WTERMSIG(info.status)), false});
    pidfds_.erase(process);
  }
  return signalled;
}

} // namespace tracer::recorder
