#include "recorder/session/kept_pid.h"

#include "recorder/remote/packing.h"
#include "utils/error.h"
#include "utils/file.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

namespace tracer::recorder {
namespace {

/// The recorder reports any failure.
[[noreturn]] void become_program(int socket) {
  constexpr int recorder_failed_status = 125;
  constexpr std::string_view name = "the recorder's socket";
  uint32_t size = 0;
  if (read_fully(socket, {reinterpret_cast<uint8_t*>(&size), sizeof size}, name) == 0)
    _exit(recorder_failed_status);
  std::vector<uint8_t> message(size);
  read_fully(socket, message, name);
  ByteReader in(message);
  Invocation invocation;
  invocation.path = remote::take<std::string>(in);
  invocation.arguments = remote::take<std::vector<std::string>>(in);
  invocation.environment = remote::take<std::vector<std::string>>(in);

  const int error = execute(invocation);
  send(socket, &error, sizeof error, MSG_NOSIGNAL);
  read_to_end(socket, name);
  _exit(error == ENOENT ? not_found_status : cannot_run_status);
}

} // namespace

KeptPid leave_pid_to_program() {
  const auto pid = static_cast<uint32_t>(getpid());
  int ends[2];
  pid_t go_between = -1;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (go_between = fork()) < 0)
    fail("--keep-pid: the recorder can't be started: {}", errno_text(errno));
  if (go_between > 0) {
    close(ends[0]);
    waitpid(go_between, nullptr, 0);
    become_program(ends[1]);
  }
  close(ends[1]);
  const pid_t recorder = fork();
  if (recorder < 0) fail("--keep-pid: the recorder can't be started: {}", errno_text(errno));
  if (recorder > 0) _exit(0);
  return {pid, ends[0]};
}

uint32_t KeptPidTarget::prepare(const Program& program) {
  invocation_ = plan_invocation(program, session_address_);
  return pid_ = kept_.pid;
}

void KeptPidTarget::start() {
  std::string fields;
  remote::put(fields, invocation_.path);
  remote::put(fields, invocation_.arguments);
  remote::put(fields, invocation_.environment);
  std::string message;
  remote::put(message, fields);
  write_fully(kept_.socket, message);
  await_exec(kept_.socket, invocation_.path);
}

std::optional<ExitStatus> KeptPidTarget::try_reap() {
  const std::string status = try_read_file(fmt::format("/proc/{}/status", pid_)).value_or("");
  const auto has = [&](std::string_view line) { return status.find(line) != std::string::npos; };
  const bool has_ended = status.empty() || (has("\nState:\tZ") && has("\nThreads:\t1\n"));
  return has_ended ? std::optional(ExitStatus()) : std::nullopt;
}

} // namespace tracer::recorder
