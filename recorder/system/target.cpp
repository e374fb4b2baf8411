#include "recorder/system/target.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace tracer::recorder {

void Signal::send_to(int pid) const {
  sigval data = {};
  data.sival_ptr = reinterpret_cast<void*>(static_cast<uintptr_t>(value));
  if (has_value)
    sigqueue(pid, number, data);
  else
    kill(pid, number);
}

uint32_t LocalTarget::prepare(const Program& program) {
  return prepare_invocation(plan_invocation(program, session_address()));
}

uint32_t LocalTarget::prepare_invocation(Invocation invocation) {
  invocation_ = std::move(invocation);
  parent_pid_ = getppid();
  child_ = std::make_unique<Child>(invocation_, before_exec_);
  subreaper_.emplace().exclude_current_children();
  return session_.program_pid = pid_ = child_->pid();
}

void LocalTarget::pass_signal(const Signal& signal) {
  const auto pid = static_cast<pid_t>(pid_);
  if (signal.sender == pid) {
    // It takes us for the parent that started it, as when a server says that it is ready.
    if (!signal.went_to_group && getppid() == parent_pid_ && parent_pid_ != 0) signal.send_to(parent_pid_);
  } else if (!signal.went_to_group || getpgid(pid) != getpgrp()) {
    signal.send_to(pid);
  }
}

std::optional<Stop> LocalTarget::take_stop() {
  const int signal = child_->take_stop_signal();
  return signal ? std::optional(Stop{signal, pid_}) : std::nullopt;
}

void LocalTarget::answer_orphans() {
  if (!load_acquire(session_.wants_reaper) || session_.reaper_pid) return;
  store_release(session_.reaper_pid, Subreaper::find_next_reaper());
  wake(session_.reaper_pid);
}

std::optional<ExitStatus> LocalTarget::try_reap() {
  answer_orphans();
  const std::optional<ExitStatus> status = child_->try_reap();
  if (!status) subreaper_->reap_ended();
  return status;
}

bool LocalTarget::has_descendants() {
  answer_orphans();
  return subreaper_->has_orphans();
}

std::vector<abi::Signalled> LocalTarget::collect_signalled() {
  std::vector<abi::Signalled> all = subreaper_ ? subreaper_->take_signalled() : std::vector<abi::Signalled>();
  std::ranges::copy(exit_watch_.collect(pid_), std::back_inserter(all));
  for (abi::Signalled& place : session_.signalled) {
    abi::Signalled found{};
    __atomic_load(&place, &found, __ATOMIC_ACQUIRE);
    if (!found.signal) continue;
    all.push_back(found);
    abi::Signalled empty{};
    __atomic_store(&place, &empty, __ATOMIC_RELEASE);
  }
  return all;
}

std::vector<ContextSwitch> LocalTarget::collect_switches() {
  return schedule_ ? schedule_->collect() : std::vector<ContextSwitch>();
}

} // namespace tracer::recorder
