#include "recorder/inject/exec_follower.h"

#include "recorder/inject/injected_runtime.h"
#include "recorder/inject/refusals.h"

#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace tracer::recorder {
namespace {

using namespace std::chrono_literals;
using StopKind = ThreadStop::Kind;

bool gives_privileges(const std::string& path) {
  struct stat status = {};
  return (stat(path.c_str(), &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
         getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
}

bool seize_for_exec(uint32_t tid) {
  // posix_spawn calls exec in a child of vfork.
  return ptrace(PTRACE_SEIZE, tid, nullptr,
                PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEVFORK) == 0;
}

ThreadStop wait_for_stop(uint32_t tid) {
  for (;;)
    if (const std::optional<ThreadStop> stop = await_stop(tid, 1s)) return *stop;
}

void let_go(uint32_t tid) {
  if (ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr) == 0)
    ptrace(PTRACE_DETACH, tid, nullptr, wait_for_stop(tid).signal);
}

} // namespace

/// Under ptrace a program gets no new privileges, unless root is the tracer.
bool ExecFollower::is_needed_at_start() const {
  return program_.is_static && program_.emulator.empty() &&
         (geteuid() == 0 || !gives_privileges(program_.path));
}

void ExecFollower::follow_start(uint32_t pid, const std::function<void()>& release,
                                const std::function<bool()>& has_failed) {
  if (!seize_for_exec(pid))
    fail("{} is statically linked, so it gets the runtime by ptrace, but {}", program_.path,
         explain_refusal(pid, errno));
  release();
  try {
    follow(pid, pid, has_failed);
  } catch (const Error& error) {
    kill(static_cast<pid_t>(pid), SIGKILL);
    fail("{} can't get the runtime: {}", program_.path, error.what());
  }
}

void ExecFollower::serve() {
  using State = abi::ExecRequest::State;
  abi::ExecRequest& request = memory_.session().exec_request;
  const auto become = [&](uint32_t from, State to) {
    return __atomic_compare_exchange_n(&request.state, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  };
  if (!become(State::asked, State::taken)) return;
  // Any process of the recording can write these, and must not have us seize another.
  const uint32_t pid = request.pid;
  const uint32_t tid = request.tid;
  const bool is_ours =
      thread_exists(pid, tid) && std::ranges::any_of(read_mappings(pid), [&](const Mapping& mapping) {
        return memory_.is_session(mapping);
      });
  const bool is_seized = is_ours && seize_for_exec(tid);
  become(State::taken, State::answered);
  wake(request.state);
  const auto end = std::chrono::steady_clock::now() + 5s;
  const auto has_failed = [&] {
    return load_acquire(request.state) != State::answered || std::chrono::steady_clock::now() > end;
  };
  try {
    if (is_seized) follow(pid, tid, has_failed);
  } catch (const Error&) { // It runs untraced, and the summary names it.
  }
  store_release<uint32_t>(request.state, State::idle);
  wake(request.state);
}

void ExecFollower::follow(uint32_t pid, uint32_t tid, const std::function<bool()>& has_failed) {
  for (bool is_child = false; is_child || !has_failed();) {
    const std::optional<ThreadStop> stop = await_stop(tid, 1ms);
    if (!stop) continue;
    // A thread takes its process's id when it calls exec.
    if (stop->kind == StopKind::gone && std::exchange(tid, pid) == pid) return;
    if (stop->kind == StopKind::exec) return inject(pid);
    if (stop->kind == StopKind::vfork) {
      unsigned long child = 0;
      ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &child);
      ptrace(PTRACE_DETACH, tid, nullptr, 0);
      pid = tid = static_cast<uint32_t>(child);
      is_child = true;
    } else if (stop->kind == StopKind::job_control) {
      break;
    } else if (stop->kind != StopKind::gone) {
      ptrace(PTRACE_CONT, tid, nullptr, stop->signal);
    }
  }
  let_go(tid);
}

void ExecFollower::inject(uint32_t pid) {
  // Out of the system call, whose result would go into a register.
  ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr);
  ptrace(PTRACE_CONT, pid, nullptr, 0);
  const ThreadStop stop = wait_for_stop(pid);
  const std::optional<Registers> registers = Registers::of(pid);
  if (!registers) return;
  const std::unique_ptr<const ThreadStop, std::function<void(const ThreadStop*)>> detach(
      &stop, [&](const ThreadStop*) { ptrace(PTRACE_DETACH, pid, nullptr, stop.signal); });
  StoppedThread thread{pid, stop, *registers};
  check_attachable(thread, true);
  if (!file_) file_.emplace(program_.injected_runtime);
  if (registers->machine != file_->machine()) fail("it is for another machine");

  const ProcessMemory memory(pid);
  const InjectedRuntime runtime = [&] {
    BorrowedThread borrowed(thread, memory, read_all_mappings(pid), *file_);
    return InjectedRuntime::load(*file_, memory, borrowed);
  }();
  runtime.prepare(memory, abi::Injection::Way::at_exec, memory_.address());
  thread.registers.jump_to(runtime.entry());
  thread.registers.give_to(pid);
}

} // namespace tracer::recorder
