#include "recorder/system/session_socket.h"

#include "abi/session_socket.h"
#include "recorder/system/datagram.h"
#include "recorder/system/procfs.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>

namespace tracer::recorder {

SessionSocket::SessionSocket(const std::string& name, uint64_t key)
    : socket_(listen_for_datagrams(name)), key_(socket_ ? key : 0) {}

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
