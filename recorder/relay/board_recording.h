// One recording on a board: a `Recorder`, with the desk in place of the planner and the user.
#pragma once

#include "recorder/relay/board_plan.h"
#include "recorder/relay/outlet.h"
#include "recorder/relay/program_streams.h"
#include "recorder/session/recorder.h"

namespace tracer::recorder::remote {

class BoardRecording {
public:
  /// Creates the program's process. `streams` is null if it is to have none of the desk's.
  BoardRecording(Launch launch, Link& link, Outlet& outlet, ProgramStreams* streams, Status& status);

  uint32_t pid() const { return pid_; }
  SharedMemory& memory() { return host_.memory(); }
  BoardPlan& plan() { return plan_; }

  void start();
  /// Records until the last process has ended, and keeps the status up to date. `serve_desk` may call the
  /// rest.
  Ending run(const std::function<void()>& serve_desk);

  void pass_signal(const Signal& signal) const;
  void take_command(abi::Request request) { recorder_.take_command(request); }
  void stop_because(const std::string& reason) { recorder_.stop_because(reason); }
  void stop_waiting() { is_asked_to_stop_ = true; }
  void add_properties(const std::vector<trace::Property>& properties);

private:
  void attend();
  void tend_kept_file(KeptFile& kept);
  void lose_link();

  Launch launch_;
  Link& link_;
  Outlet& outlet_;
  Status& status_;
  LocalHost host_;
  std::unique_ptr<Target> target_;
  select::Selection selection_{filters_for_recorder(launch_.options.filters)};
  trace::Writer writer_{[this](std::string_view bytes) { outlet_.write(bytes); }, launch_.options.numbering};
  trace::Omissions omissions_{writer_};
  BoardPlan plan_{link_, launch_, host_, selection_, writer_, omissions_};
  Recorder recorder_{launch_.program, launch_.options, host_,   *target_,
                     plan_,           selection_,      writer_, omissions_};
  uint32_t pid_ = 0;
  uint64_t next_mending_ = 0;
  bool is_asked_to_stop_ = false;
  bool has_lost_link_ = false;
};

} // namespace tracer::recorder::remote
