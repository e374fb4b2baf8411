#pragma once

#include "recorder/system/system.h"

namespace tracer::recorder {

/// This machine, with the program as our child.
class LocalSystem : public System {
public:
  /// `before_exec` runs in the child.
  explicit LocalSystem(std::function<void()> before_exec = {}) : before_exec_(std::move(before_exec)) {}

  SystemFacts facts() override;
  SharedMemory& memory() override { return memory_; }

  uint64_t now() override { return monotonic_now(); }
  ClockReading read_clocks(abi::Clock kind) override { return recorder::read_clocks(kind); }

  uint32_t prepare_program(const Program& program) override;
  /// The same for an invocation that has been changed.
  uint32_t prepare(Invocation invocation);
  void start_program() override { child_->start(); }
  std::optional<ExitStatus> try_reap_program() override { return child_->try_reap(); }
  void pass_signal(int signal, bool went_to_group) override;
  bool guest_may_come() override;

  void watch_schedule() override { schedule_.emplace(pid_); }
  std::vector<ContextSwitch> collect_switches() override;
  uint64_t lost_switches() override { return schedule_ ? schedule_->lost() : 0; }

  std::vector<Mapping> read_mappings(uint32_t pid) override { return recorder::read_mappings(pid); }
  std::string path_to_open(uint32_t pid, const Mapping& mapping) override {
    return recorder::path_to_open(pid, mapping);
  }
  bool thread_exists(uint32_t pid, uint32_t tid) override { return recorder::thread_exists(pid, tid); }
  std::optional<std::string> read_thread_name(uint32_t pid, uint32_t tid) override {
    return recorder::read_thread_name(pid, tid);
  }

protected:
  Invocation invocation_;
  uint32_t pid_ = 0;

private:
  std::function<void()> before_exec_;
  SharedMemory memory_;
  std::unique_ptr<Child> child_;
  std::optional<ScheduleWatch> schedule_;
};

} // namespace tracer::recorder
