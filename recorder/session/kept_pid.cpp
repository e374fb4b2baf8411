#include "recorder/session/kept_pid.h"

#include "recorder/system/clock.h"
#include "recorder/system/procfs.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/packing.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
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
  Invocation invocation;
  Unpacker(as_text(message))(invocation.path, invocation.arguments, invocation.environment);

  const int error = execute(invocation);
  send(socket, &error, sizeof error, MSG_NOSIGNAL);
  read_to_end(socket, name);
  _exit(error == ENOENT ? not_found_status : cannot_run_status);
}

// Yama lets a process trace only its descendants, and those that name it.
void accept_as_tracer(int socket) {
  pid_t recorder = 0;
  if (recv(socket, &recorder, sizeof recorder, MSG_WAITALL) == sizeof recorder)
    prctl(PR_SET_PTRACER, recorder);
  send(socket, "", 1, MSG_NOSIGNAL);
}

void ask_to_be_tracer(int socket) {
  const pid_t recorder = getpid();
  send(socket, &recorder, sizeof recorder, MSG_NOSIGNAL);
  char answer = 0;
  recv(socket, &answer, 1, 0);
}

/// For a moment during exec a process has an executable, but no arguments or environment yet.
bool is_in_exec(const std::string& folder) {
  return try_read_file(folder + "/cmdline") == "" && access((folder + "/exe").c_str(), F_OK) == 0;
}

/// Whether a process younger than `first_pid` has `variable`, as "NAME=VALUE", or is in the middle of exec.
bool younger_process_may_have(uint32_t first_pid, const std::string& variable) {
  const std::string load = try_read_file("/proc/loadavg").value_or("");
  const unsigned long last_pid = std::strtoul(load.c_str() + load.rfind(' ') + 1, nullptr, 10);
  const bool pids_have_wrapped = last_pid < first_pid;
  return std::ranges::any_of(numbered_entries("/proc"), [&](uint32_t pid) {
    if (pid <= first_pid && !pids_have_wrapped) return false;
    const std::string folder = fmt::format("/proc/{}", pid);
    return is_in_exec(folder) ||
           try_read_file(folder + "/environ").value_or("").find(variable) != std::string::npos;
  });
}

} // namespace

KeptPid leave_pid_to_program(const Program& program) {
  const auto pid = static_cast<uint32_t>(getpid());
  int ends[2];
  pid_t intermediate = -1;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (intermediate = fork()) < 0)
    fail("--keep-pid: the recorder can't be started: {}", errno_text(errno));
  if (intermediate > 0) {
    close(ends[0]);
    waitpid(intermediate, nullptr, 0);
    if (program.is_static) accept_as_tracer(ends[1]);
    become_program(ends[1]);
  }
  close(ends[1]);
  const pid_t recorder = fork();
  if (recorder < 0) fail("--keep-pid: the recorder can't be started: {}", errno_text(errno));
  if (recorder > 0) _exit(0);
  if (program.is_static) ask_to_be_tracer(ends[0]);
  return {pid, ends[0]};
}

uint32_t KeptPidTarget::prepare(const Program& program) {
  invocation_ = plan_invocation(program, session_address());
  return pid_ = kept_.pid;
}

void KeptPidTarget::start() {
  const std::string message = pack(invocation_.path, invocation_.arguments, invocation_.environment);
  const auto size = static_cast<uint32_t>(message.size());
  const auto release = [&] {
    write_fully(kept_.socket, std::string(reinterpret_cast<const char*>(&size), sizeof size) + message);
  };
  const auto has_sent_error = [&] {
    char byte = 0;
    return recv(kept_.socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
  };
  follower_.is_needed_at_start() ? follower_.follow_start(pid_, release, has_sent_error) : release();
  await_exec(kept_.socket, invocation_.path);
}

std::optional<ExitStatus> KeptPidTarget::try_reap() {
  follower_.serve();
  const bool has_ended = is_zombie(pid_) || !thread_exists(pid_, pid_);
  return has_ended ? std::optional(ExitStatus()) : std::nullopt;
}

bool KeptPidTarget::has_descendants() {
  follower_.serve();
  // Between exec and the runtime's start a process has no memory attached, and a static one never has.
  constexpr uint64_t time_for_exec = 2'000'000'000;
  const uint64_t now = monotonic_now();
  const bool is_in_use = memory_.is_in_use();
  if (is_in_use || !last_in_use_) last_in_use_ = now;
  return is_in_use ||
         (now - last_in_use_ <= time_for_exec &&
          younger_process_may_have(pid_, fmt::format("{}={}", abi::session_variable, session_address())));
}

} // namespace tracer::recorder
