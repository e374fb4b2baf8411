// The stages of a recording, and the loop that runs them. It runs where the program does: in `tracer record`,
// or in the relay on a board.
#pragma once

#include "recorder/control/control_socket.h"
#include "recorder/drain/collector.h"
#include "recorder/session/recording.h"

namespace tracer::recorder {

/// Call the members in the order in which they stand, down to `outcome`.
class Recorder {
public:
  Recorder(const Program& program, const RecordOptions& options, Host& host, Target& target, Plan& plan,
           select::Selection& selection, trace::Writer& writer, trace::Omissions& omissions);

  /// Begins the trace, and has the target prepare the program. Returns its pid.
  uint32_t prepare();
  void watch_schedule();
  /// Once the target has started. For a running process, --delay and --duration count only from the
  /// attaching.
  void begin() {
    if (!program_.pid) controller_.start();
  }
  /// `attend` does the caller's own work, at least every 20 ms.
  ExitStatus wait_for_program(const std::function<void()>& attend);
  /// Here `attend` returns whether the user has had enough. It is told whether the user knows of the wait.
  void wait_for_descendants(const std::function<bool(bool is_announced)>& attend);
  /// Lets any process that is left run free, and writes all that was held back.
  void stop();
  void write_end(ExitStatus status);
  /// Without what only the planner knows.
  Outcome outcome(ExitStatus status);

  /// One round of the part of `wait_for_program` that needn't be done by the program's parent. It sleeps
  /// while the doorbell reads the same.
  void serve_processes(uint32_t doorbell);
  /// Ends the recording early, and tells the user why, unless there is no reason. The program runs on.
  void stop_because(const std::string& reason);
  /// As for `tracer on` and the like.
  void take_command(abi::Request request);
  /// While the trace has nowhere to go, events stay in the rings. The program then waits, or drops calls.
  void hold_events(bool holds) { holds_events_ = holds; }

  /// Until then the program may yet fail to start, as for want of a library.
  bool has_traced_a_thread() const { return collector_.tasks().threads_seen() > 0; }
  std::vector<uint32_t> live_pids() const { return collector_.tasks().live_pids(); }
  Controller& controller() { return controller_; }

private:
  abi::Clock choose_clock() const;
  void watch_kernel();
  void write_figures(bool is_parent);
  void work_until(const std::function<bool()>& is_done);
  void end_round(uint32_t doorbell);
  void announce_waiting() const;

  const Program& program_;
  const RecordOptions& options_;
  Host& host_;
  Target& target_;
  Plan& plan_;
  trace::Writer& writer_;
  trace::Omissions& omissions_;
  SharedMemory& memory_ = host_.memory();
  HostFacts facts_ = host_.facts();
  Clock clock_{host_, choose_clock(), options_.system_clock};
  Controller controller_;
  uint64_t start_time_ = host_.now();
  Collector collector_;
  std::optional<KernelWatch> kernel_;
  ControlSocket control_socket_;

  uint32_t pid_ = 0;
  bool holds_events_ = false;
  bool has_stopped_ = false;
  bool has_attached_ = false;
  uint64_t pseudo_calls_ = 0;
};

} // namespace tracer::recorder
