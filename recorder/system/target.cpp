#include "recorder/system/target.h"

#include <unistd.h>

#include <csignal>

namespace tracer::recorder {

uint32_t LocalTarget::prepare(const Program& program) {
  return prepare_invocation(plan_invocation(program, session_address_));
}

uint32_t LocalTarget::prepare_invocation(Invocation invocation) {
  invocation_ = std::move(invocation);
  child_ = std::make_unique<Child>(invocation_, before_exec_);
  subreaper_.emplace().exclude_current_children();
  return pid_ = child_->pid();
}

void LocalTarget::pass_signal(int signal, bool went_to_group) {
  const auto pid = static_cast<pid_t>(pid_);
  const bool has_reached_it = went_to_group && getpgid(pid) == getpgrp();
  if (!has_reached_it) kill(pid, signal);
}

std::optional<ExitStatus> LocalTarget::try_reap() {
  const std::optional<ExitStatus> status = child_->try_reap();
  if (!status) subreaper_->reap_ended();
  return status;
}

bool LocalTarget::has_descendants() { return subreaper_->has_orphans(); }

std::vector<ContextSwitch> LocalTarget::collect_switches() {
  return schedule_ ? schedule_->collect() : std::vector<ContextSwitch>();
}

} // namespace tracer::recorder
