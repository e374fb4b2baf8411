#include "recorder/system/local_system.h"

#include "utils/error.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>

namespace tracer::recorder {

SystemFacts LocalSystem::facts() {
  utsname system = {};
  uname(&system);
  const std::chrono::nanoseconds wall_time = std::chrono::system_clock::now().time_since_epoch();
  return {system.nodename, system.release, static_cast<uint64_t>(wall_time.count()), counter_is_usable()};
}

uint32_t LocalSystem::prepare_program(const Program& program) {
  return prepare(plan_invocation(program, memory_.address()));
}

uint32_t LocalSystem::prepare(Invocation invocation) {
  invocation_ = std::move(invocation);
  child_ = std::make_unique<Child>(invocation_, before_exec_);
  return pid_ = child_->pid();
}

void LocalSystem::pass_signal(int signal, bool went_to_group) {
  const auto pid = static_cast<pid_t>(pid_);
  const bool has_reached_it = went_to_group && getpgid(pid) == getpgrp();
  if (!has_reached_it) kill(pid, signal);
}

bool LocalSystem::guest_may_come() {
  return younger_process_may_have(pid_, fmt::format("{}={}", abi::session_variable, memory_.address()));
}

std::vector<ContextSwitch> LocalSystem::collect_switches() {
  return schedule_ ? schedule_->collect() : std::vector<ContextSwitch>();
}

} // namespace tracer::recorder
