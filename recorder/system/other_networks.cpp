#include "recorder/system/other_networks.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace tracer::recorder {
namespace {

/// Each thread has namespaces of its own. Stops when `visit` returns true.
bool for_any_thread(const std::function<bool(uint32_t tid)>& visit) {
  return std::ranges::any_of(numbered_entries("/proc"), [&](uint32_t pid) {
    return std::ranges::any_of(numbered_entries(fmt::format("/proc/{}/task", pid)), visit);
  });
}

} // namespace

std::string network_of(uint32_t tid) {
  char text[32] = {};
  return readlink(fmt::format("/proc/{}/ns/net", tid).c_str(), text, sizeof text - 1) > 0 ? text : "";
}

void OtherNetworks::listen_where(const std::function<bool(const Mapping&)>& is_session) {
  const std::string own = network_of(getpid());
  for_any_thread([&](uint32_t tid) {
    const std::string network = network_of(tid);
    if (network.empty() || network == own || listeners_.contains(network) ||
        std::ranges::none_of(read_mappings(tid), is_session))
      return false;
    if (SessionSocket socket(name_, key_, tid); socket.key())
      listeners_.emplace(network, Listener{std::move(socket), tid});
    return false;
  });
}

void OtherNetworks::serve(const Fd& memfd) {
  for (const auto& [network, listener] : listeners_) listener.socket.serve(memfd);
  leave_empty_networks();
}

void OtherNetworks::leave_empty_networks() {
  for (auto entry = listeners_.begin(); entry != listeners_.end();) {
    const auto is_there = [&](uint32_t tid) {
      entry->second.last_seen_tid = tid;
      return network_of(tid) == entry->first;
    };
    // Twice, since a search misses a process that forks and ends meanwhile.
    const bool is_used =
        is_there(entry->second.last_seen_tid) || for_any_thread(is_there) || for_any_thread(is_there);
    entry = is_used ? std::next(entry) : listeners_.erase(entry);
  }
}

} // namespace tracer::recorder
