#include "utils/pager.h"

#include "utils/process.h"
#include "utils/progress.h"
#include "utils/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace tracer {
namespace {

// Global, because the signal handler needs them.
pid_t pager_pid = 0;
int pager_input = -1;
struct sigaction earlier_interrupt_action;

void wait_for_pager() {
  close(pager_input);
  while (waitpid(pager_pid, nullptr, 0) < 0 && errno == EINTR) continue;
}

/// `less` survives Ctrl-C. If we didn't wait for it, it would fight the shell for the terminal.
void on_interrupt(int signal) {
  close(STDERR_FILENO);
  wait_for_pager();
  sigaction(signal, &earlier_interrupt_action, nullptr);
  raise(signal);
}

/// Empty if there is none to use.
std::string pager_command() {
  const char* chosen = std::getenv("PAGER");
  if (!chosen) return find_in_path("less") ? "less" : "";
  std::string command(trim(chosen));
  const auto program = split(command, ' ').front();
  const bool needs_shell = program.find_first_of("=$~'\"\\") != std::string_view::npos;
  if (command.empty() || needs_shell || find_in_path(program)) return command;
  warn("PAGER names '{}', which is not installed", program);
  return "";
}

void start_pager(const std::string& command) {
  int ends[2];
  if (command.empty() || pipe2(ends, O_CLOEXEC) != 0) return;
  // For less: leave at once if it all fits, pass colours on, keep the text on the screen.
  const std::string script = "export LESS=\"${LESS-FRX}\"; " + command;
  const char* arguments[] = {"sh", "-c", script.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  const int error =
      posix_spawn(&pager_pid, "/bin/sh", &actions, nullptr, const_cast<char**>(arguments), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  if (error) {
    close(ends[1]);
  } else {
    pager_input = ends[1];
  }
}

} // namespace

Pager::Process::Process(bool wanted) {
  if (!wanted) return;
  Progress::erase_line();
  start_pager(pager_command());
  if (pager_input < 0) return;

  struct sigaction action {};
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, &earlier_interrupt_action);
  if (isatty(STDERR_FILENO)) {
    real_stderr_ = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (real_stderr_ >= 0) dup2(pager_input, STDERR_FILENO);
  }
}

int Pager::Process::input() const { return pager_input < 0 ? STDOUT_FILENO : pager_input; }

void Pager::Process::wait() {
  if (pager_input < 0) return;
  if (real_stderr_ >= 0) {
    dup2(real_stderr_, STDERR_FILENO);
    close(real_stderr_);
  }
  wait_for_pager();
  sigaction(SIGINT, &earlier_interrupt_action, nullptr);
  pager_input = -1;
}

Pager::Pager(const Display& display)
    : color_(display.is_html ? display.color != ColorMode::never : use_color(display.color, STDOUT_FILENO)),
      process_(display.pager && is_terminal(STDOUT_FILENO)), out_(process_.input(), "standard output") {
  if (!display.is_html) return;
  out_.write(HtmlText::start);
  out_.set_filter([&html = html_.emplace()](std::string_view text) { return html.convert(text); });
}

void Pager::finish() {
  if (html_) {
    out_.set_filter({});
    out_.write(html_->end());
  }
  out_.flush();
  process_.wait();
}

} // namespace tracer
