#include "recorder/remote/ssh.h"

#include "utils/error.h"
#include "utils/process.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace tracer::recorder::remote {
namespace {

/// It stays in our process group, so that it can ask for a password, but has to outlast the program's
/// signals.
void shield_from_signals() {
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGCHLD);
  for (int number = 1; number < NSIG; number++)
    if (sigismember(&blocked, number) == 1) signal(number, SIG_IGN);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

} // namespace

std::string options_to_reach(const RemoteOptions& remote) {
  std::vector<std::string> words{"--remote", remote.host};
  if (!remote.ssh.empty()) words.insert(words.end(), {"--ssh", remote.ssh});
  if (!remote.folder.empty()) words.insert(words.end(), {"--remote-dir", remote.folder});
  return shell_quoted(words);
}

Ssh::Ssh(const RemoteOptions& options) {
  // The login shell may be of any kind, so all that it gets is one word.
  const std::string script = fmt::format("exec {} \"$1\" sh", options.ssh.empty() ? "ssh -T" : options.ssh);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (pid_ = fork()) < 0)
    fail("ssh can't be started: {}", errno_text(errno));
  if (pid_ == 0) {
    shield_from_signals();
    dup2(ends[1], STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", script.c_str(), "--ssh", options.host.c_str(), nullptr);
    _exit(not_found_status);
  }
  socket_.reset(ends[0]);
  ::close(ends[1]);
}

int Ssh::close() {
  if (!socket_) return status_;
  shutdown(socket_.get(), SHUT_RDWR);
  socket_.reset();
  int status = 0;
  constexpr int patience_ms = 2000;
  for (int waited_ms = 0; waitpid(pid_, &status, WNOHANG) == 0; waited_ms++) {
    if (waited_ms == patience_ms) kill(pid_, SIGKILL);
    usleep(1000);
  }
  return status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace tracer::recorder::remote
