#include "recorder/system/host.h"

#include <sys/utsname.h>
#include <unistd.h>

namespace tracer::recorder {

HostFacts LocalHost::facts() {
  utsname system = {};
  uname(&system);
  const std::chrono::nanoseconds wall_time = std::chrono::system_clock::now().time_since_epoch();
  return {system.nodename, system.release, static_cast<uint64_t>(wall_time.count()), usable_counter(),
          static_cast<uint32_t>(getpagesize())};
}

std::vector<Mapping> LocalHost::read_mappings(uint32_t pid) { return recorder::read_mappings(pid); }

std::string LocalHost::path_to_open(uint32_t pid, const Mapping& mapping) {
  return recorder::path_to_open(pid, mapping);
}

bool LocalHost::thread_exists(uint32_t pid, uint32_t tid) { return recorder::thread_exists(pid, tid); }

std::optional<std::string> LocalHost::read_thread_name(uint32_t pid, uint32_t tid) {
  return recorder::read_thread_name(pid, tid);
}

uint64_t LocalHost::time_seen_alive(uint32_t pid, uint32_t tid) {
  const uint64_t time = now();
  return (tid == pid && is_zombie(pid)) || !thread_exists(pid, tid) ? 0 : time;
}

} // namespace tracer::recorder
