#include "recorder/system/session_socket.h"

#include "abi/session_socket.h"
#include "recorder/system/datagram.h"
#include "recorder/system/procfs.h"
#include "recorder/system/trials.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstring>

namespace tracer::recorder {
namespace {

/// Whoever has made a user namespace has every right inside it, but can't come back.
bool enter_network(const Fd& network) {
  return setns(network.get(), CLONE_NEWNET) == 0 ||
         (setns(Fd(ioctl(network.get(), NS_GET_USERNS)).get(), CLONE_NEWUSER) == 0 &&
          setns(network.get(), CLONE_NEWNET) == 0);
}

Fd listen_in_network_of(uint32_t tid, const std::string& name) {
  const Fd network = try_open_file(fmt::format("/proc/{}/ns/net", tid), O_RDONLY);
  Fd socket(fcntl(network.get(), F_DUPFD_CLOEXEC, 0)); // It holds a number for the child to fill.
  const auto listen_there = [&] {
    return enter_network(network) && dup3(listen_for_datagrams(name).get(), socket.get(), O_CLOEXEC) >= 0;
  };
  if (socket && !succeeds_in_child(listen_there)) socket.reset();
  return socket;
}

} // namespace

SessionSocket::SessionSocket(const std::string& name, uint64_t key)
    : socket_(listen_for_datagrams(name)), key_(socket_ ? key : 0) {}

SessionSocket::SessionSocket(const std::string& name, uint64_t key, uint32_t tid)
    : socket_(listen_in_network_of(tid, name)), key_(socket_ ? key : 0) {}

void SessionSocket::serve(const Fd& memfd) const {
  constexpr int most_at_once = 64;
  for (int i = 0; i < most_at_once && socket_; i++) {
    const std::optional<Datagram> datagram = receive_datagram(socket_);
    if (!datagram) return;
    abi::SocketRequest request{};
    if (datagram->text.size() != sizeof request) continue;
    std::memcpy(&request, datagram->text.data(), sizeof request);
    if (request.key != key_) {
      reply_to(socket_, *datagram, "");
      continue;
    }
    const abi::TaskIds ids = find_task(datagram->credentials.pid, static_cast<uint32_t>(request.tid));
    // A duplicate would share our lock.
    const Fd file = memfd ? try_open_file(fmt::format("/proc/self/fd/{}", memfd.get()), O_RDWR) : Fd();
    reply_to(socket_, *datagram, {reinterpret_cast<const char*>(&ids), sizeof ids}, file);
  }
}

} // namespace tracer::recorder
