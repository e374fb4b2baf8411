#include "recorder/control/control_socket.h"

#include "recorder/system/procfs.h"
#include "utils/error.h"

#include <poll.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>

namespace tracer::recorder {
namespace {

constexpr std::string_view success = "ok";

struct Address {
  sockaddr_un name{AF_UNIX, {}};
  socklen_t size = sizeof name;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&name); }
};

Address address_of_recorder(uint32_t pid) {
  Address address;
  const char* end = fmt::format_to(address.name.sun_path + 1, "tracer/{}", pid);
  address.size = static_cast<socklen_t>(end - reinterpret_cast<char*>(&address.name));
  return address;
}

/// The kernel then says who sent each datagram, and gives an unnamed socket a name.
Fd open_socket() {
  Fd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int yes = 1;
  setsockopt(fd.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  return fd;
}

struct Datagram {
  std::string text;
  Address sender;
  ucred credentials{0, ~uid_t{0}, 0};
};

std::optional<Datagram> receive(int socket) {
  Datagram datagram;
  char text[512];
  iovec buffer{text, sizeof text};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(ucred))];
  msghdr message{};
  message.msg_name = datagram.sender.get();
  message.msg_namelen = datagram.sender.size;
  message.msg_iov = &buffer;
  message.msg_iovlen = 1;
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  const ssize_t size = recvmsg(socket, &message, 0);
  if (size < 0) return std::nullopt;
  datagram.text.assign(text, size);
  datagram.sender.size = message.msg_namelen;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header && header->cmsg_type == SCM_CREDENTIALS)
    std::memcpy(&datagram.credentials, CMSG_DATA(header), sizeof(ucred));
  return datagram;
}

/// `pid` itself, and the creators of the shared memory that it has attached.
std::vector<uint32_t> possible_recorders(uint32_t pid) {
  std::vector<uint32_t> pids{pid};
  for (const Mapping& mapping : read_mappings(pid)) {
    shmid_ds segment{};
    if (mapping.path.starts_with("/SYSV") && shmctl(static_cast<int>(mapping.inode), IPC_STAT, &segment) == 0)
      pids.push_back(segment.shm_cpid);
  }
  return pids;
}

void await_reply(const Fd& socket, uint32_t recorder) {
  constexpr int patience_ms = 30'000;
  pollfd readable{socket.get(), POLLIN, 0};
  const auto reply = poll(&readable, 1, patience_ms) == 1 ? receive(socket.get()) : std::nullopt;
  if (!reply || reply->credentials.pid != static_cast<pid_t>(recorder))
    fail("the recorder, process {}, doesn't answer. Check that it isn't stopped", recorder);
  if (reply->text != success) fail("{}", reply->text);
}

} // namespace

ControlSocket::ControlSocket() : socket_(open_socket()) {
  Address address = address_of_recorder(getpid());
  if (bind(socket_.get(), address.get(), address.size) != 0) socket_.reset();
}

void ControlSocket::serve(const std::function<void(abi::Request)>& carry_out) const {
  constexpr int most_at_once = 8;
  for (int i = 0; i < most_at_once && socket_; i++) {
    auto request = receive(socket_.get());
    if (!request) return;
    std::string reply(success);
    try {
      if (request->credentials.uid != getuid() && request->credentials.uid != 0)
        fail("process {} records for another user. Run this command as that user", getpid());
      carry_out(static_cast<abi::Request>(request->text[0]));
    } catch (const Error& error) {
      reply = error.what();
    }
    sendto(socket_.get(), reply.data(), reply.size(), 0, request->sender.get(), request->sender.size);
  }
}

void send_request(uint32_t pid, abi::Request request) {
  if (pid == 0 || pid > INT32_MAX || (kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH))
    fail("there is no process {}. Give the pid of a traced program, or of its `tracer record`", pid);
  if (kill(static_cast<pid_t>(pid), 0) != 0)
    fail("process {} belongs to another user. Run this command as that user", pid);
  const Fd socket = open_socket();
  for (const uint32_t recorder : possible_recorders(pid)) {
    Address address = address_of_recorder(recorder);
    if (connect(socket.get(), address.get(), address.size) != 0) continue;
    const auto byte = static_cast<char>(request);
    send(socket.get(), &byte, 1, 0);
    return await_reply(socket, recorder);
  }
  fail("process {} is not being traced. Start it with `tracer record`", pid);
}

} // namespace tracer::recorder
