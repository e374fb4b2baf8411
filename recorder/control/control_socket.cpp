#include "recorder/control/control_socket.h"

#include "recorder/system/datagram.h"
#include "recorder/system/shared_memory.h"
#include "utils/error.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace tracer::recorder {
namespace {

constexpr std::string_view success = "ok";

std::string name_of_socket(uint32_t recorder) { return fmt::format("tracer/{}", recorder); }

/// `pid` itself, and the creators of the shared memory that it has mapped.
std::vector<uint32_t> possible_recorders(uint32_t pid) {
  std::vector<uint32_t> pids{pid};
  for (const Mapping& mapping : read_mappings(pid))
    if (const auto recorder = recorder_behind(mapping)) pids.push_back(*recorder);
  return pids;
}

void await_reply(const Fd& socket, uint32_t recorder) {
  constexpr int patience_ms = 30'000;
  pollfd readable{socket.get(), POLLIN, 0};
  const auto reply = poll(&readable, 1, patience_ms) == 1 ? receive_datagram(socket) : std::nullopt;
  if (!reply || reply->credentials.pid != static_cast<pid_t>(recorder))
    fail("the recorder, process {}, doesn't answer. Check that it isn't stopped", recorder);
  if (reply->text != success) fail("{}", reply->text);
}

} // namespace

ControlSocket::ControlSocket() : socket_(listen_for_datagrams(name_of_socket(getpid()))) {}

void ControlSocket::serve(const std::function<void(abi::Request)>& carry_out) const {
  constexpr int most_at_once = 8;
  for (int i = 0; i < most_at_once && socket_; i++) {
    auto request = receive_datagram(socket_);
    if (!request) return;
    std::string reply(success);
    try {
      if (request->credentials.uid != getuid() && request->credentials.uid != 0)
        fail("process {} records for another user. Run this command as that user", getpid());
      carry_out(static_cast<abi::Request>(request->text[0]));
    } catch (const Error& error) {
      reply = error.what();
    }
    reply_to(socket_, *request, reply);
  }
}

void send_request(uint32_t pid, abi::Request request) {
  if (pid == 0 || pid > INT32_MAX || (kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH))
    fail("there is no process {}. Give the pid of a traced program, or of its `tracer record`", pid);
  if (kill(static_cast<pid_t>(pid), 0) != 0)
    fail("process {} belongs to another user. Run this command as that user", pid);
  for (const uint32_t recorder : possible_recorders(pid)) {
    const Fd socket = connect_for_datagrams(name_of_socket(recorder));
    if (!socket) continue;
    const auto byte = static_cast<char>(request);
    send(socket.get(), &byte, 1, 0);
    return await_reply(socket, recorder);
  }
  fail("process {} is not being traced. Start it with `tracer record`", pid);
}

} // namespace tracer::recorder
