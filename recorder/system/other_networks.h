// An abstract socket can be reached only from its own network namespace. So when a process asks, the
// recorder gets one more in each namespace that has a process of the recording.
#pragma once

#include "recorder/system/procfs.h"
#include "recorder/system/session_socket.h"

#include <functional>
#include <map>

namespace tracer::recorder {

/// The text of the link to a thread's network namespace. Empty if it is gone, or closed to us.
std::string network_of(uint32_t tid);

class OtherNetworks {
public:
  OtherNetworks(std::string name, uint64_t key) : name_(std::move(name)), key_(key) {}

  /// Looks through all processes for those with a mapping that `is_session`.
  void listen_where(const std::function<bool(const Mapping&)>& is_session);
  /// As `SessionSocket::serve`. It also closes the sockets that alone keep a namespace and its devices.
  void serve(const Fd& memfd);

private:
  struct Listener {
    SessionSocket socket;
    uint32_t last_seen_tid;
  };

  void leave_empty_networks();

  std::string name_;
  uint64_t key_;
  std::map<std::string, Listener> listeners_; ///< By `network_of`.
};

} // namespace tracer::recorder
