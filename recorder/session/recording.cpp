#include "recorder/session/recording.h"

#include "recorder/control/control_socket.h"
#include "recorder/drain/collector.h"
#include "recorder/session/placement.h"
#include "recorder/session/untraced_programs.h"
#include "recorder/system/descriptors.h"
#include "recorder/system/signals.h"
#include "trace/select/description.h"
#include "trace/version.h"
#include "utils/error.h"
#include "utils/terminal.h"
#include "utils/text.h"
#include "utils/units.h"

namespace tracer::recorder {
namespace {

using namespace std::chrono_literals;

PlanOptions plan_options(const RecordOptions& options) {
  return {{options.filters.library_calls, options.nested_library_calls},
          options.patches,
          options.values,
          options.symbol_search(),
          options.control.cull};
}

ControlOptions control_options(const RecordOptions& options, const Program& program) {
  ControlOptions control = options.control;
  control.shares_memory = !program.remote;
  return control;
}

/// Builds the stages of the pipeline, and runs them until the program has ended.
class Recording {
public:
  Recording(const Program& program, const RecordOptions& options, TraceFile& file)
      : program_(program), options_(options), file_(file), selection_(filters_for_recorder(options.filters)) {
    memory_.session().clock = clock_.kind();
  }

  Outcome run() {
    write_session();
    const uint32_t pid = target_.prepare(program_);
    const SignalRelay signals(group_probe_, memory_, target_);
    if (options_.filters.events && options_.filters.schedule_events && clock_.kind() != abi::Clock::none)
      collector_.watch_schedule();
    file_.claim();
    const uint32_t local_pid = program_.remote ? 0 : pid;
    file_.expect_end_with(local_pid);
    start_program();
    controller_.start();
    if (!file_.has_earlier_trace()) file_.commit();

    std::optional<ExitStatus> status;
    work_until([&] {
      signals.pass_on();
      signals.follow_stop();
      watch_error_stream(pid);
      return (status = target_.try_reap()).has_value();
    });
    if (status) collector_.program_has_ended(pid, static_cast<uint32_t>(status->signal));
    SignalRelay::program_has_ended();
    wait_for_descendants(pid);
    file_.expect_end_with(local_pid);
    stop_recording();
    target_.finish();
    write_end(status);
    if (has_traced_a_thread() || (status && status->number() == 0)) file_.commit();
    file_.finish();
    return outcome(status.value_or(ExitStatus()));
  }

private:
  abi::Clock choose_clock() const {
    const bool has_counter = program_.emulator.empty() && !facts_.counter.empty();
    return options_.clock == abi::Clock::counter && !has_counter ? abi::Clock::monotonic : options_.clock;
  }

  /// Until then the program may yet fail to start, as for want of a library, and the earlier trace stays.
  bool has_traced_a_thread() const { return collector_.tasks().threads_seen() > 0; }

  void start_program() {
    const bool start_needs_streams = options_.debugger.is_wanted || program_.remote;
    if (start_needs_streams) target_.start();
    release_inherited_descriptors(options_.keeps_output);
    if (!start_needs_streams) target_.start();
  }

  /// Not for a board: ssh holds the stream to the end.
  void watch_error_stream(uint32_t program_pid) {
    if (program_.remote || !error_stream_.is_due()) return;
    std::vector<uint32_t> pids{program_pid};
    std::ranges::copy(collector_.tasks().live_pids(), std::back_inserter(pids));
    error_stream_.check(pids);
  }

  void write_session() {
    writer_.write(trace::Session{program_.words, std::string(machine_name(program_.machine)),
                                 facts_.host_name, facts_.kernel, std::string(clock_.name()),
                                 facts_.wall_time, start_time_, std::string(version)});
    if (!program_.emulator.empty()) writer_.write(trace::Property{"emulator", program_.emulator});
    const std::string filters = select::describe_filters(options_.filters);
    writer_.write(trace::Property{select::filters_property, filters.empty() ? "none" : filters});
  }

  /// With no status the program's machine was lost, and the trace stays one that was cut short.
  void write_end(const std::optional<ExitStatus>& status) {
    if (const std::string summary = planner_.patch_summary(); !summary.empty())
      writer_.write(trace::Property{"patches", summary});
    for (const std::string& warning : selection_.warnings())
      writer_.write(trace::Property{select::unmatched_property, warning});
    if (!status)
      writer_.flush();
    else if (options_.keeps_pid || options_.debugger.is_wanted)
      writer_.finish({trace::SessionEnd::unknown_status, 0, host_.now()});
    else
      writer_.finish(
          {static_cast<uint32_t>(status->code), static_cast<uint32_t>(status->signal), host_.now()});
  }

  /// Ends the recording early if it can't go on, but keeps waiting.
  void work_until(const std::function<bool()>& is_done) {
    for (uint32_t doorbell = memory_.doorbell(); host_.failure().empty() && !is_done();
         doorbell = memory_.doorbell()) {
      if (!has_stopped_) collector_.work();
      if (has_traced_a_thread()) file_.commit();
      control_socket_.serve([this](abi::Request request) { take_command(request); });
      const std::string reason = file_.failure().empty() ? controller_.reason_to_stop() : file_.failure();
      if (!has_stopped_ && !reason.empty()) {
        stop_recording();
        note("recording has stopped, and the program runs on: {}", reason);
      }
      memory_.sleep(doorbell, 20ms);
    }
  }

  void take_command(abi::Request request) {
    if (has_stopped_) fail("that recording has ended, and the program is running on untraced");
    request == abi::Request::snapshot ? controller_.prepare_for_snapshot() : controller_.drain_soon();
    collector_.work();
    controller_.take_command(request);
  }

  void stop_recording() {
    if (std::exchange(has_stopped_, true)) return;
    pseudo_calls_ = collector_.finish();
    report_untraced_programs(program_, memory_.session(), omissions_);
    writer_.flush();
  }

  void wait_for_descendants(uint32_t pid) {
    constexpr uint64_t time_to_announce = 200'000'000;
    const uint64_t start = host_.now();
    bool has_announced = false;
    work_until([&] {
      if (has_stopped_ || was_asked_to_stop()) return true;
      if (!target_.has_descendants() && !memory_.is_in_use()) return true;
      if (host_.now() - start > time_to_announce && !std::exchange(has_announced, true)) announce_waiting();
      if (options_.keeps_pid) watch_error_stream(pid); // Otherwise our caller waits for us anyway.
      return false;
    });
  }

  void announce_waiting() const {
    file_.expect_end_with(0);
    std::vector<std::string> pids;
    for (const uint32_t pid : collector_.tasks().live_pids()) pids.push_back(std::to_string(pid));
    note("{} has ended; waiting for the processes that it left running{}. Ctrl-C stops recording",
         program_.path, pids.empty() ? "" : fmt::format(" (pid {})", join(pids, ", ")));
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = selection_.warnings();
    std::ranges::move(planner_.warnings(), std::back_inserter(all));
    return all;
  }

  Outcome outcome(ExitStatus status) {
    const CullPolicy* cull_policy = planner_.cull_policy();
    return {.status = status,
            .calls = writer_.calls_written() - pseudo_calls_,
            .threads = collector_.tasks().threads_seen(),
            .processes = collector_.tasks().processes_seen(),
            .functions = planner_.functions().function_count(),
            .has_loaded_runtime = memory_.session().next_serial > 0,
            .bytes = writer_.bytes_written(),
            .left_out = omissions_.totals(),
            .warnings = warnings(),
            .deaths = collector_.deaths(),
            .failure = host_.failure(),
            .patch_summary = planner_.patch_summary(),
            .culled_functions = cull_policy ? cull_policy->culled_count() : 0,
            .waits = controller_.waits()};
  }

  const Program& program_;
  const RecordOptions& options_;
  TraceFile& file_;
  select::Selection selection_;
  PlacementMaker make_placement_ = choose_placement(program_, options_, file_);
  GroupSignalProbe group_probe_;
  Placement placement_ = make_placement_();
  Host& host_ = *placement_.host;
  Target& target_ = *placement_.target;
  SharedMemory& memory_ = host_.memory();
  HostFacts facts_ = host_.facts();
  Clock clock_{host_, choose_clock()};
  trace::Writer writer_{[this](std::string_view bytes) { file_.write(bytes); }};
  trace::Omissions omissions_{writer_};
  Planner planner_{program_, plan_options(options_), host_, selection_, writer_, omissions_};
  Controller controller_{control_options(options_, program_),
                         options_.filters,
                         host_,
                         clock_.kind(),
                         planner_,
                         selection_,
                         writer_,
                         omissions_};
  uint64_t start_time_ = host_.now();
  Collector collector_{host_,      target_, clock_,     planner_,   controller_,
                       selection_, writer_, omissions_, start_time_};
  ControlSocket control_socket_;
  ErrorStreamWatch error_stream_;

  bool has_stopped_ = false;
  uint64_t pseudo_calls_ = 0;
};

} // namespace

Outcome record(const Program& program, const RecordOptions& options, TraceFile& file) {
  return Recording(program, options, file).run();
}

} // namespace tracer::recorder
