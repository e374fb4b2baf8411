#include "recorder/system/target.h"

#include "recorder/system/procfs.h"
#include "utils/error.h"

#include <unistd.h>

#include <csignal>

namespace tracer::recorder {

uint32_t LocalTarget::prepare(const Program& program) {
  return prepare_invocation(plan_invocation(program, session_address_));
}

uint32_t LocalTarget::prepare_invocation(Invocation invocation) {
  invocation_ = std::move(invocation);
  child_ = std::make_unique<Child>(invocation_, before_exec_);
  return pid_ = child_->pid();
}

void LocalTarget::pass_signal(int signal, bool went_to_group) {
  const auto pid = static_cast<pid_t>(pid_);
  const bool has_reached_it = went_to_group && getpgid(pid) == getpgrp();
  if (!has_reached_it) kill(pid, signal);
}

bool LocalTarget::descendant_may_join() {
  return younger_process_may_have(pid_, fmt::format("{}={}", abi::session_variable, session_address_));
}

std::vector<ContextSwitch> LocalTarget::collect_switches() {
  return schedule_ ? schedule_->collect() : std::vector<ContextSwitch>();
}

} // namespace tracer::recorder
