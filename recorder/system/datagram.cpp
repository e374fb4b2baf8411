#include "recorder/system/datagram.h"

#include <cstddef>
#include <cstring>

namespace tracer::recorder {
namespace {

/// `attach` is bind or connect.
Fd open_datagram_socket(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  Fd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // The kernel then says who sent each datagram, and gives an unnamed socket a name.
  const int yes = 1;
  setsockopt(fd.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  sockaddr_un address{AF_UNIX, {}};
  const size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (attach(fd.get(), reinterpret_cast<sockaddr*>(&address), size) != 0) fd.reset();
  return fd;
}

} // namespace

Fd listen_for_datagrams(const std::string& name) { return open_datagram_socket(name, bind); }

Fd connect_for_datagrams(const std::string& name) { return open_datagram_socket(name, connect); }

std::optional<Datagram> receive_datagram(const Fd& socket) {
  Datagram datagram;
  char text[512];
  iovec buffer{text, sizeof text};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(ucred))];
  msghdr message{};
  message.msg_name = &datagram.sender;
  message.msg_namelen = sizeof datagram.sender;
  message.msg_iov = &buffer;
  message.msg_iovlen = 1;
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  const ssize_t size = recvmsg(socket.get(), &message, 0);
  if (size < 0) return std::nullopt;
  datagram.text.assign(text, size);
  datagram.sender_size = message.msg_namelen;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header && header->cmsg_type == SCM_CREDENTIALS)
    std::memcpy(&datagram.credentials, CMSG_DATA(header), sizeof(ucred));
  return datagram;
}

void reply_to(const Fd& socket, const Datagram& request, std::string_view text, const Fd& file) {
  iovec buffer{const_cast<char*>(text.data()), text.size()};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{};
  message.msg_name = const_cast<sockaddr_un*>(&request.sender);
  message.msg_namelen = request.sender_size;
  message.msg_iov = &buffer;
  message.msg_iovlen = 1;
  if (file) {
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int descriptor = file.get();
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  }
  sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

} // namespace tracer::recorder
