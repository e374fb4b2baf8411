#include "recorder/system/launch.h"

#include "abi/injection.h"
#include "abi/sanitizers.h"
#include "utils/error.h"
#include "utils/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <iterator>
#include <sstream>

namespace tracer::recorder {
namespace {

std::string variable_with_prefix(const char* name, const std::string& first) {
  const char* rest = getenv(name);
  return fmt::format("{}={}{}{}", name, first, rest && *rest ? ":" : "", rest ? rest : "");
}

void set_variable(std::vector<std::string>& environment, const std::string& assignment) {
  const std::string_view name = std::string_view(assignment).substr(0, assignment.find('=') + 1);
  std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(name); });
  environment.push_back(assignment);
}

/// Orphans go to the main thread. Nothing if the kernel lacks CONFIG_PROC_CHILDREN.
std::optional<std::set<int>> own_children() {
  const auto list = try_read_file(fmt::format("/proc/self/task/{}/children", getpid()));
  if (!list) return std::nullopt;
  std::istringstream pids(*list);
  return std::set<int>(std::istream_iterator<int>(pids), {});
}

} // namespace

Invocation plan_invocation(const Program& program, const std::string& session_address) {
  Invocation invocation{program.path, program.words, own_environment(), {}};

  std::string runtime = program.runtime;
  // The dynamic linker splits at spaces and colons and expands dollars, and qemu splits at commas.
  if (runtime.find_first_of(" :$,") != std::string::npos) {
    invocation.runtime_alias = open_file(runtime, O_RDONLY);
    runtime = fmt::format("/proc/{}/fd/{}", getpid(), invocation.runtime_alias.get());
  }
  set_variable(invocation.environment, fmt::format("{}={}", abi::session_variable, session_address));
  // The runtime's own default for this is lost if the program has a function for its defaults.
  if (program.needs_asan)
    for (const char* name : {"ASAN_OPTIONS", "LSAN_OPTIONS"})
      set_variable(invocation.environment, variable_with_prefix(name, abi::sanitizer_options));
  const std::string preload = variable_with_prefix("LD_PRELOAD", runtime);
  if (program.emulator.empty()) {
    set_variable(invocation.environment, preload);
    return invocation;
  }
  invocation.path = program.emulator;
  set_variable(invocation.environment, "QEMU_LD_PREFIX=" + program.sysroot); // For those that it starts too.
  invocation.arguments.front() = program.path.starts_with('-') ? "./" + program.path : program.path;
  if (program.is_static) {
    set_variable(invocation.environment, fmt::format("{}={}", abi::program_variable,
                                                     std::filesystem::canonical(program.path).string()));
    invocation.arguments.front() = program.injected_runtime;
  }
  invocation.arguments.insert(invocation.arguments.begin(), {program.emulator, "-L", program.sysroot, "-E",
                                                             preload, "-0", program.words.front()});
  return invocation;
}

std::vector<std::string> own_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable; variable++) variables.emplace_back(*variable);
  return variables;
}

std::vector<std::string> settings_for_shell(const Invocation& invocation) {
  const std::vector<std::string> ours = own_environment();
  std::vector<std::string> settings;
  for (const std::string& variable : invocation.environment) {
    const size_t value_start = variable.find('=') + 1;
    if (std::ranges::find(ours, variable) != ours.end()) continue;
    std::string value = variable.substr(value_start);
    // Every user can read a command line, so the socket's key stays out of it.
    if (variable.starts_with(fmt::format("{}=", abi::session_variable))) value.resize(value.rfind(':'));
    settings.push_back(variable.substr(0, value_start) + shell_quoted({value}));
  }
  return settings;
}

int execute(const Invocation& invocation) {
  execvpe(invocation.path.c_str(), argument_vector(invocation.arguments).data(),
          argument_vector(invocation.environment).data());
  return errno;
}

void await_exec(int socket, const std::string& path) {
  int error = 0;
  if (read_fully(socket, {reinterpret_cast<uint8_t*>(&error), sizeof error}, path) == 0) return;
  if (error == ENOENT)
    throw Error(fmt::format("{0} can't be run: its interpreter is missing. `file {0}` names it", path),
                not_found_status);
  throw Error(fmt::format("{} can't be run: {}", path, errno_text(error)), cannot_run_status);
}

Child::Child(const Invocation& invocation, const std::function<void()>& before_exec)
    : path_(invocation.path) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (pid_ = fork()) < 0)
    fail("{} can't be started: {}", path_, errno_text(errno));
  if (pid_ == 0) {
    close(ends[0]);
    if (before_exec) before_exec();
    char go = 0;
    const int error = read(ends[1], &go, 1) == 1 ? execute(invocation) : 0;
    send(ends[1], &error, sizeof error, MSG_NOSIGNAL);
    _exit(not_found_status);
  }
  socket_.reset(ends[0]);
  close(ends[1]);
}

void Child::release() const { send(socket_.get(), "", 1, MSG_NOSIGNAL); }

void Child::await_exec() {
  const Fd socket = std::move(socket_);
  recorder::await_exec(socket.get(), path_);
}

void Child::start() {
  release();
  await_exec();
}

std::optional<ExitStatus> Child::try_reap() const {
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
  return WIFSIGNALED(status) ? ExitStatus{0, WTERMSIG(status)} : ExitStatus{WEXITSTATUS(status), 0};
}

int Child::take_stop_signal() const {
  siginfo_t stopped = {};
  return waitid(P_PID, pid_, &stopped, WSTOPPED | WNOHANG) == 0 && stopped.si_pid ? stopped.si_status : 0;
}

/// Orphans that we couldn't list would never be reaped.
Subreaper::Subreaper() {
  if (own_children()) prctl(PR_SET_CHILD_SUBREAPER, 1UL);
}

Subreaper::~Subreaper() { prctl(PR_SET_CHILD_SUBREAPER, 0UL); }

void Subreaper::exclude_current_children() { excluded_ = own_children().value_or(std::set<int>()); }

void Subreaper::reap_ended() {
  siginfo_t ended = {};
  if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0) has_orphans();
}

bool Subreaper::try_reap(int pid) {
  int status = 0;
  if (waitpid(pid, &status, WNOHANG) != pid) return false;
  if (WIFSIGNALED(status))
    signalled_.push_back({static_cast<uint32_t>(pid), static_cast<uint32_t>(WTERMSIG(status)), false});
  return true;
}

bool Subreaper::has_orphans() {
  // An orphan that ends may leave orphans of its own, after we have read the list.
  for (;;) {
    const std::set<int> children = own_children().value_or(std::set<int>());
    std::erase_if(excluded_, [&](int pid) { return !children.contains(pid); }); // Pids are reused.
    size_t reaped = 0;
    for (const int pid : children)
      if (!excluded_.contains(pid) && try_reap(pid)) reaped++;
    const bool is_any_left = children.size() > excluded_.size() + reaped;
    if (is_any_left || reaped == 0) return is_any_left;
  }
}

uint32_t Subreaper::find_next_reaper() {
  constexpr pid_t init = 1;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return init;
  const Fd ours(ends[0]);
  pid_t answer = init;
  const pid_t parent = fork();
  if (parent == 0) {
    close(ends[0]);
    const pid_t orphan = fork();
    if (orphan > 0) raise(SIGSTOP);
    if (orphan == 0 && read(ends[1], &answer, 1) == 1) answer = getppid();
    if (orphan == 0) send(ends[1], &answer, sizeof answer, MSG_NOSIGNAL);
    _exit(0);
  }
  close(ends[1]);
  int status = 0;
  if (parent < 0 || waitpid(parent, &status, WUNTRACED) != parent || !WIFSTOPPED(status)) return init;
  // For as short a time as can be, since we would miss a real orphan too.
  prctl(PR_SET_CHILD_SUBREAPER, 0UL);
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1UL);
  send(ours.get(), "", 1, MSG_NOSIGNAL);
  return recv(ours.get(), &answer, sizeof answer, MSG_WAITALL) == sizeof answer && answer > 0 ? answer : init;
}

} // namespace tracer::recorder
