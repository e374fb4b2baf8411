// Serves every traced process and thread, and turns their events into the trace.
#pragma once

#include "recorder/drain/process_ends.h"
#include "recorder/drain/task_table.h"
#include "recorder/kernel/kernel_watch.h"
#include "recorder/system/target.h"

namespace tracer::recorder {

class Collector {
public:
  Collector(Host& host, Target& target, Clock& clock, Plan& plan, Controller& controller,
            select::Selection& selection, trace::Writer& writer, trace::Omissions& omissions,
            uint64_t start_time);
  Collector(const Collector&) = delete;

  /// Call this before the program's exec. If the kernel refuses, the trace says so.
  void watch_schedule();
  /// `kernel` must last until `finish`.
  void watch_kernel(KernelWatch& kernel) { kernel_ = &kernel; }

  /// Deals with everything that has happened so far, or with all but the events, which stay in the rings.
  void work(bool holds_events = false);
  /// The program's own process has ended, which need not be a child of ours.
  void program_has_ended(uint32_t pid, uint32_t signal);
  /// Lets any process that is left run free, takes the last events, and closes the calls that are still open.
  /// Returns how many of the calls in the trace are of pseudo functions.
  uint64_t finish();

  /// After attaching, a board has to ask the desk which calls were open.
  bool awaits_open_calls() const { return !new_stacks_.empty(); }
  const TaskTable& tasks() const { return tasks_; }
  const Deaths& deaths() const { return process_ends_.deaths(); }
  bool has_blocked_threads() const { return lock_monitor_.has_blocked_threads(); }

private:
  void serve();
  void drain(const std::vector<Thread*>& threads, uint64_t horizon);
  void flush(uint64_t time);
  uint32_t batch_size(const std::vector<Thread*>& threads);
  void route_switches(const std::vector<Thread*>& threads, uint64_t horizon);
  void route_kernel_steps(const std::vector<Thread*>& threads, uint64_t horizon);
  bool check_exits(bool slot_is_wanted);
  void end_thread(const EndedThread& ended);
  void offer_slots();
  void report_losses();

  Host& host_;
  SharedMemory& memory_ = host_.memory();
  Target& target_;
  Clock& clock_;
  Plan& plan_;
  Controller& controller_;
  trace::Writer& writer_;
  trace::Omissions& omissions_;
  const OutputStages stages_;
  ForkPoints fork_points_;
  LockMonitor lock_monitor_{stages_, controller_};
  TaskTable tasks_;
  ProcessEnds process_ends_{writer_, stages_.functions};
  KernelWatch* kernel_ = nullptr;
  bool has_perf_ = false;
  uint32_t doorbell_served_ = 0;
  uint32_t program_pid_ = 0;
  uint64_t program_end_ = 0;   ///< Zero while its own process runs.
  uint64_t recording_end_ = 0; ///< Zero unless some process outlives the recording.
  uint64_t next_exit_check_ = 0;
  uint64_t next_flush_ = 0;
  std::string why_no_slots_ = "their process can't map more of the recorder's shared memory";
  bool can_add_slots_ = true;
  std::vector<ContextSwitch> early_switches_; ///< Since the last horizon.
  std::vector<StackCopy> new_stacks_;         ///< Until the plan is ready for them.
  ThreadTotals totals_;
  std::map<uint32_t, uint32_t> fiber_runners_; ///< By pid: how many of the ended threads ever ran a fiber.
};

} // namespace tracer::recorder
